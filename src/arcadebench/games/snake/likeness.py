"""Notes, while a game is verified, which baseline it plays like and whether it follows a simple rule."""

from collections.abc import Iterator

from arcadebench.contract.likeness import Likeness, sketch
from arcadebench.games.snake.baselines import BASELINES, leaves_room
from arcadebench.games.snake.engine import MAX_STEPS, MOVES, State, distance
from arcadebench.games.snake.recording import Claim, Step

_STRETCH = 12  # cells
_FEWEST_SAMPLES = 60
_MISS_SHARE = 0.03
_LEARNABLE = "hints"  # the options spell its rule out
_PLAIN_APPLES = 10  # blind players get this far


class Watcher:
    """Looks at evenly spread steps, and drops a baseline once it has missed too many of them."""

    def __init__(self, steps: int) -> None:
        self._stride = max(1, steps // _FEWEST_SAMPLES)
        self._most_misses = _MISS_SHARE * steps / self._stride
        self._misses = dict.fromkeys(BASELINES, 0)
        self._heads: list[int] = []
        self._detours = 0

    def watch(self, walked: Iterator[tuple[State, Step]]) -> Iterator[tuple[State, Step]]:
        """Passes each step on, and looks at it once the caller has found it sound."""
        for pair in walked:
            yield pair
            self._heads.append(pair[0].body[0])
            if not len(self._heads) % self._stride:
                self._sample(*pair)

    def _sample(self, state: State, step: Step) -> None:
        for name in list(self._misses):
            self._misses[name] += next(BASELINES[name](state)) != step.move
            if self._misses[name] > self._most_misses:
                del self._misses[name]
        self._detours += not step.late and not _is_greedy(state, step)

    def likeness(self, ended: Claim) -> Likeness:
        others = {name: misses for name, misses in self._misses.items() if name != _LEARNABLE}
        follows = tuple(name for name, misses in others.items() if misses == min(others.values()))
        if follows == ("planner",):
            plain = ended.steps < 0.9 * MAX_STEPS  # any shortest-path player moves like it, until it is trapped
        elif follows:
            plain = follows != ("random",)
        else:
            plain = self._detours <= self._most_misses or ended.score <= _PLAIN_APPLES
        return Likeness(sketch(self._heads, _STRETCH), follows, plain, (_LEARNABLE,) * (_LEARNABLE in self._misses))


def _is_greedy(state: State, step: Step) -> bool:
    """Whether no move that leaves room for the snake comes nearer to the apple, however ties are broken."""
    after = distance(state.target(step.move), state.apple)
    return after < distance(state.body[0], state.apple) or not any(
        distance(state.target(move), state.apple) < after and leaves_room(state, move) for move in MOVES
    )
