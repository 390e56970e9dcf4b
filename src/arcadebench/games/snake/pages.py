"""Snake on the site."""

from collections.abc import Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from arcadebench.contract.mode import Mode
from arcadebench.contract.pages import Pages
from arcadebench.games.snake import engine
from arcadebench.games.snake.clock import deadline_ms
from arcadebench.games.snake.modes import MODES, has_hints
from arcadebench.games.snake.opper import OpperRecording
from arcadebench.games.snake.question import INSTRUCTIONS, RULES
from arcadebench.games.snake.recording import SnakeRecording, clock_of
from arcadebench.games.snake.review import SnakeReplay
from arcadebench.games.snake.scoring import ENDINGS
from arcadebench.util.text import excerpt

_TAGLINES = {
    True: f"Real time. A move is due every {engine.TICK_MS}\u00a0ms, whether or not the model has answered.",
    False: "The game waits for each answer, so this measures the decisions alone.",
}
_NO_HINTS = " Each option names only its direction, so the model has to read the board."


class SnakePages(Pages[int, SnakeReplay]):
    web = Path(__file__).with_name("web")
    accent = "green"
    trade_offs: Mapping[str, str] = {"cost_per_game_usd": "Cost per game, in dollars", "latency_ms": "Latency, in ms"}

    def __init__(self, mode: Mode = MODES["wall", "all"]) -> None:
        self.tagline = _TAGLINES[mode.timed] + ("" if has_hints(mode.settings) else _NO_HINTS)
        self.run_flags = "--parallel 100" if mode.timed else ""
        self._instructions = INSTRUCTIONS if has_hints(mode.settings) else RULES

    def viewer_data(self, replay: SnakeReplay) -> dict[str, Any]:
        """The browser's engine rebuilds each question, so only the answers are stored."""
        recording, steps = replay.recording, replay.recording.steps
        # Opper's files name an option by its move, and ours by its direction on the board.
        names = engine.MOVES if isinstance(recording, OpperRecording) else engine.DIRECTIONS
        latencies = [round(step.latency_ms) for step in steps]
        given = [step.probabilities or {} for step in steps]
        said = {number: step for number, step in enumerate(steps) if step.text or step.late == "invalid"}
        return {
            "seed": recording.seed,
            "hints": has_hints(recording.origin.identity.settings),
            "moves": "".join([step.move[0] for step in steps]),
            "latencies": latencies if any(latencies) else [],
            "deadlines": _deadlines(recording) if any(latencies) else [],
            "ending": ENDINGS[replay.result.end],
            "percents": {name: _percents(given, name) for name in names} if any(given) else {},
            "late": {number: step.late for number, step in enumerate(steps) if step.late},
            "said": {number: excerpt(step.text or step.choice or "") for number, step in said.items()},
        }

    def board(self, replay: SnakeReplay) -> int:
        return replay.recording.seed

    def in_mode(self, mode: Mode) -> "SnakePages":
        return SnakePages(mode)

    def facts(self) -> dict[str, Any]:
        return {"engine": engine, "instructions": self._instructions}


def _deadlines(recording: SnakeRecording) -> list[int]:
    """How long each answer could take. Opper's files do not say when a question went out."""
    if clock_of(recording.origin) == "paused" or isinstance(recording, OpperRecording):
        return []
    return [round(deadline_ms(number) - step.sent_ms) for number, step in enumerate(recording.steps)]


def _percents(given: list[dict[str, float]], name: str) -> Any:
    """For each step. It is -1 where none was given."""
    shares = np.fromiter(map(dict.get, given, repeat(name), repeat(-1.0)), float, len(given))
    return (np.where((shares >= 0) & (shares <= 1), shares, -0.01) * 100).round().astype(int).tolist()
