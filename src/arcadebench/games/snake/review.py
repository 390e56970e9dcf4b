"""A recorded game, step by step: what was asked and what was answered."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from arcadebench.contract.explanation import Explanation
from arcadebench.contract.framing import framed_text
from arcadebench.contract.likeness import Likeness
from arcadebench.contract.player import Answer, Prompt, Question
from arcadebench.contract.replay import Decision, Film, Replay
from arcadebench.games.snake.coach import BEST, judge
from arcadebench.games.snake.engine import MOVES, State
from arcadebench.games.snake.explain import explain
from arcadebench.games.snake.likeness import likeness
from arcadebench.games.snake.modes import ENGINES, wording
from arcadebench.games.snake.opper import OpperRecording
from arcadebench.games.snake.question import board_rows
from arcadebench.games.snake.recording import SnakeRecording, Step
from arcadebench.games.snake.scoring import SnakeResult
from arcadebench.games.snake.verification import walk
from arcadebench.util.text import count, excerpt, figure


@dataclass
class SnakeReplay(Replay[SnakeRecording, SnakeResult]):
    """It keeps no states: they are quick to play again, and most views need none."""

    @property
    def _wording(self) -> Callable[[State], Question]:
        return wording(self.recording.origin.identity.settings, self.recording.origin.versions.prompt)

    def decisions(self) -> Iterator[Decision]:
        ask, end = self._wording, self.result.end
        for state, step in walk(self.recording):
            direction, ate = state.direction(step.move), state.target(step.move) == state.apple
            outcome = {
                "step": state.steps,
                "direction": direction,
                "move": step.move,
                "late": step.late,
                "ate": ate,
                "score": state.score + ate,
                "end": end if state.steps == self.result.steps - 1 else None,
            }
            yield Decision(ask(state), step, None if step.late else direction, outcome)

    def step_numbers(self) -> range:
        return range(self.result.steps)

    def show(self) -> Iterator[str]:
        instructions = self._wording(next(walk(self.recording))[0]).instructions
        yield f"Instructions: {framed_text(instructions, self.recording.origin.identity)}"
        yield from self.show_steps(self.step_numbers())

    def show_steps(self, steps: range) -> Iterator[str]:
        ask = self._wording
        for state, step in walk(self.recording):
            if state.steps in steps:
                heading = f"Step {state.steps}, {count(state.score, 'apple')}"
                answer = _answer_line(step, state.direction(step.move), self._option_names(state))
                yield "\n".join([heading, *board_rows(state), *ask(state).options.values(), answer])
        if steps.stop == state.steps:
            ending = self.progress_text() + (f", ended by {state.end}" if state.end else " so far")
            yield "\n".join([*board_rows(state), f"Seed {self.recording.seed}: {ending}."])

    def film(self, steps: range) -> Film:
        from arcadebench.games.snake.film import film

        return film(self.recording, steps)

    def progress_text(self) -> str:
        return f"{count(int(self.result.score), 'apple')} in {count(self.result.steps, 'step')}"

    def last_exchange(self) -> tuple[Prompt, str | None]:
        recording, reply = self.recording, None
        state = ENGINES[recording.origin.versions.rules](recording.seed)
        for step in recording.steps[:-1]:
            state.step(step.move)
        for step in recording.steps[-1:]:
            public = replace(step, error=None, choice=None, text="") if step.error else step
            reply = _answer_line(public, state.direction(step.move), {})
        return Prompt("", "\n".join([*self._wording(state).options.values(), *board_rows(state)])), reply

    def explain(self) -> Explanation:
        return explain(self.recording)

    def confidences(self) -> Iterator[tuple[float, bool]]:
        for state, step in walk(self.recording):
            name = step.move if isinstance(self.recording, OpperRecording) else state.direction(step.move)
            if step.probabilities and not step.late and 0 <= (given := step.probabilities.get(name, 0.0)) <= 1.001:
                yield given, judge(state, step.move) == BEST

    def _option_names(self, state: State) -> dict[str, str]:
        """Opper's files name an option by its move, whose left and right are the snake's own."""
        return {move: state.direction(move) for move in MOVES} if isinstance(self.recording, OpperRecording) else {}

    def answers(self) -> list[Answer]:
        return [step for step in self.recording.steps if step.billed]

    def likeness(self) -> Likeness:
        return likeness(self.recording)

    def trace(self) -> list[tuple[str | None, float]]:
        # A timeout's latency is the clock's and not the player's.
        return [(step.move, 0.0 if step.late else step.latency_ms) for step in self.recording.steps]


def _answer_line(step: Step, direction: str, names: dict[str, str]) -> str:
    if step.late:
        came = excerpt(step.error or step.choice or step.text)
        return f"Late ({step.late}{': ' + came if came else ''}), so the fallback went {direction}."
    given = (step.probabilities or {}).items()
    shares = ", ".join(f"{excerpt(names.get(option, option), 20)} {share:.0%}" for option, share in given)
    return f"Answered {direction} in {figure(step.latency_ms)} ms{f' ({shares})' if shares else ''}."
