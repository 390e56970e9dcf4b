"""Snake's three clocks with and without hints, their leaderboards, and the code that each version selects."""

from collections.abc import Callable, Mapping

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Question
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_bare_question, build_question

ENGINES = {1: State}  # by rules version
QUESTIONS, BARE_QUESTIONS = {1: build_question}, {1: build_bare_question}  # by prompt version
CLOCKS = {"wall": "real time", "fast": "fast time", "paused": "paused time"}
HINTS = ("all", "none")


def _mode(clock: str, hints: str) -> Mode:
    is_bare, is_paused = hints == "none", clock == "paused"
    main = "no-hints" * is_bare
    return Mode(
        settings={"clock": clock} | ({"hints": hints} if is_bare else {}),
        implied={"hints": hints},
        title=CLOCKS[clock] + ", without hints" * is_bare,
        timed=not is_paused,
        leaderboard=f"paused-{main}".rstrip("-") if is_paused else main,
        unranked="fast clock" if clock == "fast" else None,
        unranked_on_main="paused clock" if is_paused else None,
        main=main,
        without_references=("hints",) * is_bare,
        rules=ENGINES,
        prompts=BARE_QUESTIONS if is_bare else QUESTIONS,
    )


MODES = {(clock, hints): _mode(clock, hints) for clock in CLOCKS for hints in HINTS}


def has_hints(settings: Mapping[str, str]) -> bool:
    return settings.get("hints") != "none"


def wording(settings: Mapping[str, str], version: int) -> Callable[[State], Question]:
    return (QUESTIONS if has_hints(settings) else BARE_QUESTIONS)[version]
