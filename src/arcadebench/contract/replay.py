"""A verified recording. Showing, exporting, the site's pages and the copy check are all views of it."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic

from arcadebench.contract.adapter import read_option
from arcadebench.contract.explanation import Explanation
from arcadebench.contract.framing import exchanged, framed
from arcadebench.contract.likeness import Likeness, sketch
from arcadebench.contract.player import Answer, Exchanged, Prompt, Question, Request
from arcadebench.contract.records import R, S

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_FILM_MS = 20_000


@dataclass(frozen=True)
class Decision:
    """One request of a recorded game, what came back, and what followed from it."""

    request: Request
    answer: Answer
    played: str | None  # the answer as the game used it; None if it could not
    outcome: dict[str, Any]


@dataclass(frozen=True)
class Film:
    """A game in pictures of one size and palette. One that took longer than `LONGEST_FILM_MS` is sped up to fit."""

    pictures: Iterable["Image"]
    picture_ms: float


@dataclass
class Replay(ABC, Generic[R, S]):
    """A game adds whatever it worked out while verifying, so that no view has to play the recording again."""

    recording: R
    result: S

    @abstractmethod
    def decisions(self) -> Iterator[Decision]:
        """Every request, exactly as the game asked it."""

    def as_sent(self) -> Iterator[Decision]:
        """The decisions, with the run's own instructions and history in their requests."""
        identity, earlier = self.recording.origin.identity, list[Exchanged | None]()
        for decision in self.decisions():
            yield replace(decision, request=framed(decision.request, identity, earlier))
            if identity.history:
                earlier.append(exchanged(decision.request, decision.answer))

    def confidences(self) -> Iterator[tuple[float, bool]]:
        """For each move that came with probabilities: the one that it was given, and whether it was a good move."""
        return iter(())

    @abstractmethod
    def show(self) -> Iterator[str]:
        """Text for the terminal, one block for each step and one for the end."""

    def step_numbers(self) -> range | None:
        """The numbers that `show` gives its steps. A game that has them also has `show_steps`."""
        return None

    def show_steps(self, steps: range) -> Iterator[str]:
        """The blocks of these steps, with what is needed to read them, and the end if they reach it."""
        return self.show()

    def film(self, steps: range) -> Film | None:
        """These steps in pictures, if the game draws any."""
        return None

    def progress_text(self) -> str:
        """How far the game has come, in a few words."""
        return ""

    def last_exchange(self) -> tuple[Prompt, str | None]:
        """The latest request and reply, as they may be published. Until a reply has come: the first request."""
        return Prompt("", ""), None

    def explain(self) -> Explanation | None:
        """Where the points went, if the game can tell."""
        return None

    def answers(self) -> list[Answer]:
        """One for each call that was charged."""
        return [decision.answer for decision in self.decisions()]

    def likeness(self) -> Likeness:
        """How it was played, whatever the wording and timing. Unless a game knows better, any match may be honest."""
        return Likeness(sketch([zlib.crc32(str(move).encode()) for move, _ in self.trace()], stretch=8))

    def trace(self) -> list[tuple[str | None, float]]:
        """Each move with its latency. Two honest players may move alike, but only a copy has the same latencies."""
        return [(decision.played, decision.answer.latency_ms) for decision in self.decisions()]

    def is_read_differently_by(self, reader_version: int) -> bool:
        """Whether that reader would have played any reply in another way. A game with its own readers overrides it."""
        versions = self.recording.origin.reader_version, reader_version
        return any(
            len({read_option(decision.request.options, decision.answer, version) for version in versions}) > 1
            for decision in self.decisions()
            if isinstance(decision.request, Question)
        )


AnyReplay = Replay[Any, Any]
