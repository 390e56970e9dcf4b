"""Which baseline a game plays like, and whether it follows a simple rule."""

from arcadebench.contract.likeness import Likeness, sketch
from arcadebench.games.snake.baselines import BASELINES, leaves_room
from arcadebench.games.snake.engine import MAX_STEPS, MOVES, State, distance
from arcadebench.games.snake.recording import SnakeRecording, Step
from arcadebench.games.snake.verification import walk

_STRETCH = 12  # cells
_FEWEST_SAMPLES = 60
_MISS_SHARE = 0.03
_LEARNABLE = "hints"  # the options spell its rule out
PLAIN_APPLES = 10  # blind players get this far


def likeness(recording: SnakeRecording) -> Likeness:
    """Looks at evenly spread steps, and drops a baseline once it has missed too many of them."""
    ended = recording.result
    stride = max(1, ended.steps // _FEWEST_SAMPLES)
    most_misses = _MISS_SHARE * ended.steps / stride
    misses, heads, detours = dict.fromkeys(BASELINES, 0), [], 0
    for state, step in walk(recording):
        heads.append(state.body[0])
        if not len(heads) % stride:
            misses = {name: n + (next(BASELINES[name](state)) != step.move) for name, n in misses.items()}
            misses = {name: n for name, n in misses.items() if n <= most_misses}
            detours += not step.late and not _is_greedy(state, step)
    learned = () if misses.pop(_LEARNABLE, None) is None else (_LEARNABLE,)
    follows = tuple(name for name in misses if misses[name] == min(misses.values()))
    if follows == ("planner",):
        plain = ended.steps < 0.9 * MAX_STEPS  # any shortest-path player moves like it, until it is trapped
    elif follows:
        plain = follows != ("random",)
    else:
        plain = detours <= most_misses or ended.score <= PLAIN_APPLES
    return Likeness(sketch(heads, _STRETCH), follows, plain, learned)


def _is_greedy(state: State, step: Step) -> bool:
    """Whether no move that leaves room for the snake comes nearer to the apple, however ties are broken."""
    after = distance(state.target(step.move), state.apple)
    return after < distance(state.body[0], state.apple) or not any(
        distance(state.target(move), state.apple) < after and leaves_room(state, move) for move in MOVES
    )
