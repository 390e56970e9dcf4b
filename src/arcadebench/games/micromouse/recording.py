"""A recorded run through one maze."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from arcadebench.contract.player import Answer
from arcadebench.contract.records import UNFINISHED, Count, Label, Origin, Recording
from arcadebench.errors import Refused
from arcadebench.games.holds import TimedAnswer
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Tape
from arcadebench.games.micromouse.mazes.catalog import Track, set_track
from arcadebench.games.micromouse.protocol.rulebook import Driving, Rulebook
from arcadebench.games.micromouse.protocol.turns import RealTime

End = Literal["dock", "clock", "replies", "driving", "unfinished"]


class Exchange(TimedAnswer, kw_only=True, omit_defaults=True, gc=False):
    """One request and its reply. A retry is an exchange of its own."""

    prompt: str
    latency_steps: Count | None = None  # in real time: what the reply was charged
    timed_out: bool = False

    def play(self, run: Driving) -> None:
        if isinstance(run, RealTime):
            run.take(None if self.timed_out else self, self.latency_steps or 0)
        else:
            run.take(self)


class Claim(Struct, frozen=True):
    end: End
    steps: int
    time_s: float | None
    wall_hits: int

    @classmethod
    def of(cls, turns: Driving) -> "Claim":
        end, steps = turns.end or UNFINISHED, turns.drive.steps
        return cls(end, steps, steps / STEPS_PER_SECOND if end == "dock" else None, turns.drive.wall_hits)


class MouseRecording(Recording, kw_only=True):
    maze: Label
    embedded: Track | None  # for a maze outside the set
    system: str | None  # None for the bot and the pilot, which are asked nothing
    replies: list[Exchange]
    tape: Tape
    result: Claim

    @property
    def track(self) -> Track:
        track = set_track(self.maze) or self.embedded
        if track is None or track.id != self.maze:
            raise Refused(f"the maze {self.maze[:60]!r} is neither in the set nor in the recording")
        return track


def exchange_of(rulebook: Rulebook, prompt: str, answer: Answer) -> Exchange:
    return Exchange(**asdict(answer), prompt=prompt, latency_steps=rulebook.charged(answer))


def recording_of(track: Track, origin: Origin, exchanges: list[Exchange], run: Driving) -> MouseRecording:
    return MouseRecording(
        origin=origin,
        maze=track.id,
        embedded=None if set_track(track.id) else track,
        system=Rulebook.of(origin).system if exchanges else None,
        replies=exchanges,
        tape=run.drive.tape,
        result=Claim.of(run),
    )
