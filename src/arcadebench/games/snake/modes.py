"""Snake's three clocks, their leaderboards, and the code that each version selects."""

from functools import partial

from arcadebench.contract.mode import Mode
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question

ENGINES = {1: State}  # by rules version
QUESTIONS = {1: build_question}  # by prompt version

_mode = partial(Mode, rules=ENGINES, prompts=QUESTIONS)
MODES = {
    "wall": _mode(settings={"clock": "wall"}, title="real time", timed=True),
    "fast": _mode(settings={"clock": "fast"}, title="fast time", timed=True, unranked="fast clock"),
    "paused": _mode(
        settings={"clock": "paused"}, title="paused time", leaderboard="paused", unranked_on_main="paused clock"
    ),
}
