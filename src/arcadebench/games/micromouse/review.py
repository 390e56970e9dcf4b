"""A recorded run, turn by turn: what was asked and what was answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from arcadebench.contract.explanation import Explanation
from arcadebench.contract.framing import framed_text
from arcadebench.contract.likeness import Likeness
from arcadebench.contract.player import Answer, Prompt
from arcadebench.contract.records import UNFINISHED
from arcadebench.contract.replay import Decision, Film, Replay
from arcadebench.games.micromouse.engine.tape import Snapshot, as_seconds
from arcadebench.games.micromouse.explain import explain
from arcadebench.games.micromouse.likeness import likeness
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.micromouse.protocol.rulebook import Rulebook, screenshots
from arcadebench.games.micromouse.protocol.turns import TimedTurn, Turn, write_timed_segment
from arcadebench.games.micromouse.recording import Exchange, MouseRecording
from arcadebench.games.micromouse.scoring import MouseResult
from arcadebench.util.text import count, dollars, figure, shortened

_MOST_SHOWN_CHARS = 4000
_RAN_OUT = {"clock": "clock", "replies": "replies", "driving": "its driving allowance"}


def driven_text(turn: Turn | TimedTurn) -> str | None:
    """The reply as the game read it, in a form that reads back the same."""
    reading = turn.reading
    if isinstance(turn, Turn) or not reading.segments:
        return "\n".join(map(write_segment, reading.segments)) or None
    lines = list(map(write_timed_segment, reading.segments))
    if reading.look is not None:
        lines.insert(reading.look, "look")
    return "\n".join(lines if reading.note is None else [*lines, f"note: {reading.note}"])


def state_text(prompt: str) -> str:
    """A prompt without the map that opens it in the text view."""
    return prompt.partition("\n\n")[2] if prompt.startswith("MAZE") else prompt


@dataclass
class MouseReplay(Replay[MouseRecording, MouseResult]):
    turns: Sequence[Turn | TimedTurn]
    snapshots: Sequence[Snapshot | None]  # what each request's screenshot showed

    @property
    def system(self) -> str | None:
        """As it was sent."""
        return self.recording.system and framed_text(self.recording.system, self.recording.origin.identity)

    def exchanges(self) -> Iterator[tuple[Exchange, Turn | TimedTurn]]:
        return zip(self.recording.replies, self.turns, strict=True)

    def decisions(self) -> Iterator[Decision]:
        system, maze = self.recording.system or "", self.recording.track.maze
        for (exchange, turn), snapshot in zip(self.exchanges(), self.snapshots, strict=True):
            outcome = {
                "reply": turn.number,
                "retry": isinstance(turn, Turn) and turn.retry,
                "step": turn.step,
                "steps": turn.steps,
                "wall_hits": turn.wall_hits,
                "cells_gained": turn.cells_gained,
                "clamped": len(turn.reading.clamped),
                "cut": len(turn.reading.cut),
                "skipped": len(turn.reading.skipped),
                "end": self.result.end if turn is self.turns[-1] else None,
            }
            if isinstance(turn, TimedTurn):
                outcome |= {"latency_steps": turn.latency, "waited_steps": turn.waited}
            yield Decision(
                Prompt(system, exchange.prompt, screenshots(maze, snapshot)), exchange, driven_text(turn), outcome
            )

    def answers(self) -> list[Answer]:
        return list(self.recording.replies)

    def trace(self) -> list[tuple[str | None, float]]:
        return [(driven_text(turn), exchange.latency_ms) for exchange, turn in self.exchanges()]

    def step_numbers(self) -> range:
        """A step is a reply, with its retry. The bot and the pilot have none."""
        return range(1, self.turns[-1].number + 1 if self.turns else 1)

    def show(self) -> Iterator[str]:
        if self.system:
            yield self.system
        yield from self.show_steps(self.step_numbers())

    def show_steps(self, steps: range) -> Iterator[str]:
        track, result = self.recording.track, self.result
        yield f"{track.name}\n{draw_maze(track.maze, coordinates=True)}"
        for exchange, turn in (pair for pair in self.exchanges() if pair[1].number in steps):
            came = (
                f"ANSWERED ({turn.stop}, {figure(exchange.latency_ms / 1000, 1)} s, cost {dollars(exchange.cost_usd)})"
            )
            reply = shortened(exchange.text, _MOST_SHOWN_CHARS)
            yield f"{_heading(turn)}\n{state_text(exchange.prompt)}\n\n{came}\n{reply}"
        if steps.stop < self.step_numbers().stop:
            return
        if result.end == UNFINISHED:
            yield f"{track.id}: {self.progress_text()} so far, with {count(result.wall_hits, 'wall hit')}."
            return
        ending = f"reached the dock in {result.time_s:.2f} s" if result.time_s else f"ran out of {_RAN_OUT[result.end]}"
        yield (
            f"{track.id}: {ending}, with {count(result.wall_hits, 'wall hit')}. "
            f"Score against the bot ({track.bot_time_s:.2f} s): {result.score:.0f}."
        )

    def progress_text(self) -> str:
        return f"{as_seconds(self.recording.result.steps)} in {count(self.result.replies, 'reply', 'replies')}"

    def last_exchange(self) -> tuple[Prompt, str | None]:
        recording, rulebook = self.recording, Rulebook.of(self.recording.origin)
        if not recording.replies:
            first = rulebook.request(rulebook.start(recording.track))
            return replace(first, prompt=state_text(first.prompt)), None
        last, pictures = recording.replies[-1], screenshots(recording.track.maze, self.snapshots[-1])
        reply = "" if last.error else shortened(last.text, _MOST_SHOWN_CHARS)
        return Prompt("", state_text(last.prompt), pictures), reply or "(The model wrote nothing.)"

    def film(self, steps: range) -> Film:
        """From the first of these requests until a later reply takes over."""
        from arcadebench.games.micromouse.film import film

        first = next((turn.step for turn in self.turns if turn.number in steps), 0)
        later = (
            turn.step if isinstance(turn, Turn) else turn.started for turn in self.turns if turn.number >= steps.stop
        )
        last = next((step for step in later if step is not None), self.recording.result.steps)
        return film(self.recording.track.maze, self.recording.tape, first, last)

    def explain(self) -> Explanation:
        return explain(self.recording, self.turns)

    def likeness(self) -> Likeness:
        if self.recording.origin.identity.reference:
            return Likeness()
        return likeness(self.recording.track, self.recording.tape, reached=self.result.reached)

    def is_read_differently_by(self, reader_version: int) -> bool:
        origin = self.recording.origin
        read = Rulebook.of(replace(origin, reader_version=reader_version)).read
        readings = ((read(exchange.text), turn.reading) for exchange, turn in self.exchanges() if turn.stop == "ok")
        return any((new.segments, new.look, new.note) != (old.segments, old.look, old.note) for new, old in readings)


def _heading(turn: Turn | TimedTurn) -> str:
    if isinstance(turn, Turn):
        return f"--- Reply {turn.number}{' (retry)' * turn.retry}, at {as_seconds(turn.step)}"
    looked, arrived, waited = map(as_seconds, (turn.step, turn.arrived, turn.waited))
    return f"--- Reply {turn.number}: looked at {looked}, arrived at {arrived}, waited {waited}"
