"""People play Snake at the models' pace, beside an AI on the same seed. Their inputs are each move's first letter."""

import datetime
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from arcadebench.contract.arena import Arena, Course, Mark, Model, Racer, Verdict, copy_of
from arcadebench.contract.records import REFERENCE_PREFIX
from arcadebench.errors import Refused
from arcadebench.games.snake.baselines import BASELINES, play_out
from arcadebench.games.snake.engine import MAX_STEPS, MOVES, TICK_MS, State
from arcadebench.games.snake.likeness import PLAIN_APPLES
from arcadebench.games.snake.recording import SnakeRecording

_COURSE = Course("classic", "Snake", "Race an AI", "Play Snake")
_MOVES = {move[0]: move for move in MOVES}
_FIRST_OPPONENT = "greedy"  # the one that a newcomer can beat, and must try to


class SnakeArena(Arena):
    web = Path(__file__).with_name("web")
    accent = "green"
    blurb = f"A step every {TICK_MS} ms, as the models get, side by side with an AI on the same board."
    inputs_type = Annotated[str, Meta(max_length=MAX_STEPS, pattern=r"\A[lsr]*\Z")]
    longest_s = MAX_STEPS * TICK_MS / 1000
    score_heading = "Apples"
    marks_note = "Yours is one game. Each AI's is its mean over all of its games."

    def recorded_inputs(self, recording: SnakeRecording) -> str:
        return "".join(step.move[0] for step in recording.steps)

    def courses(self, today: datetime.date) -> Sequence[Course]:
        return [_COURSE]

    def opponents(self, course: Course) -> Mapping[str, str]:
        baselines = {name: f"{REFERENCE_PREFIX}{name}, on a fresh seed" for name in (_FIRST_OPPONENT, *BASELINES)}
        return baselines | {key: f"{model.name}, a recorded game" for key, model in self._recorded().items()}

    def draw(self, course: Course, opponent: str) -> str:
        if opponent in BASELINES:
            return str(secrets.randbits(31))
        return secrets.choice(list(self._recorded()[opponent].results))

    def scene(self, course: Course, board: str | None) -> dict[str, Any]:
        return {"seed": int(board or 0)}

    def racer(self, course: Course, board: str, opponent: str) -> Racer | None:
        if opponent in BASELINES:
            state = State(int(board))
            moves = "".join(move[0] for move in play_out(opponent, state))
            return Racer(opponent, REFERENCE_PREFIX + opponent, state.score, moves)
        model = self._recorded().get(opponent)
        recorded = model and model.inputs(board)
        return Racer(opponent, model.name, model.results[board].score, recorded) if model and recorded else None

    def marks(self, course: Course) -> Sequence[Mark]:
        return [Mark(model.name, model.summary["mean"], model.caveat or "") for model in self.models]

    def judge(self, course: Course, board: str, inputs: str) -> Verdict:
        state = State(int(board))
        for letter in inputs:
            if state.end:
                raise Refused(f"The moves go on after the game ended, at step {state.steps}.")
            state.step(_MOVES[letter])
        if not state.end:
            raise Refused(f"The moves stop at step {state.steps}, before the game is over.")
        if state.score > PLAIN_APPLES:  # anybody may play a shorter game alike by chance
            self._refuse_copy(board, inputs, state)
        return Verdict(state.score, state.steps * TICK_MS / 1000, inputs)

    def _refuse_copy(self, board: str, inputs: str, end: State) -> None:
        self.refuse_models_game(board, inputs, lambda theirs: (theirs.score, theirs.steps) == (end.score, end.steps))
        for name in BASELINES:
            # This stops at the first move that differs, so an honest game costs a few of the baseline's steps.
            if all(map(str.startswith, play_out(name, State(int(board))), inputs)):
                raise copy_of(REFERENCE_PREFIX + name)

    def score_text(self, score: float) -> str:
        return f"{round(score, 1):g}"

    def _recorded(self) -> dict[str, Model]:
        return {model.id: model for model in self.models if not model.reference}
