"""Micro Mouse on the site."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from arcadebench.contract.mode import Mode
from arcadebench.contract.pages import Pages
from arcadebench.games.micromouse.engine import constants
from arcadebench.games.micromouse.explain import takes_over
from arcadebench.games.micromouse.mazes.catalog import RANKING_SIZE, Track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from arcadebench.games.micromouse.protocol.rulebook import PAUSED_TEXT, REAL_TIME_PIXELS, Rulebook
from arcadebench.games.micromouse.protocol.system import CLOCK_FACTOR
from arcadebench.games.micromouse.protocol.turns import TimedTurn, Turn, total_steps, write_timed_segment
from arcadebench.games.micromouse.recording import Exchange
from arcadebench.games.micromouse.review import MouseReplay, driven_text, state_text
from arcadebench.games.micromouse.scoring import ENDINGS, TIER_NAMES, MouseResult
from arcadebench.util.text import figure, printable, shortened

MAX_PUBLISHED_CHARS = 20_000  # of one reply, and of its reasoning
_TAGLINES = {  # by view, and whether the clock runs
    "text": (
        "Paused time. The model reads a maze as text and drives a robot through it, one second for each reply.",
        "The model reads the maze as text, and the clock runs while it thinks. This tests time alone.",
    ),
    "pixels": (
        "The model drives from screenshots, and the clock stands still while it thinks. This tests sight alone.",
        "The model drives from screenshots, and the clock runs while it thinks. With nothing to drive, it waits.",
    ),
}


class MousePages(Pages[Track, MouseReplay]):
    web = Path(__file__).with_name("web")
    accent = "orange"
    trade_offs: Mapping[str, str] = {
        "cost_per_game_usd": "Cost per maze, in dollars",
        "seconds_per_reply": "Seconds per reply",
    }
    compared_within: Mapping[str, str] = {"seconds_per_reply": "route"}
    more_pages: Mapping[str, str] = {"mazes.html": "Mazes"}

    def __init__(self, mode: Mode = PAUSED_TEXT) -> None:
        self.tagline = _TAGLINES[mode.described["view"]][mode.timed]
        if latency := mode.settings.get("latency"):
            self.tagline += f" Here every reply is charged {latency}\u00a0s, whatever it took."

    def in_mode(self, mode: Mode) -> "MousePages":
        return MousePages(mode)

    def screen_data(self, replay: MouseReplay) -> dict[str, Any]:
        track, tape = replay.recording.track, replay.recording.tape
        ghost = None if tape == track.bot_tape else track.bot_tape
        return {"constants": constants.table(), "maze": track.maze, "tape": tape, "botTape": ghost, "turns": []}

    def viewer_data(self, replay: MouseReplay) -> dict[str, Any]:
        recording = replay.recording
        first = recording.replies[0].prompt if recording.replies else ""
        return self.screen_data(replay) | {
            "ending": ENDINGS[recording.result.end],
            "system": replay.system,
            "map": first.removesuffix(state_text(first)).strip(),  # every prompt of the text view starts with it
            "turns": [_turn(*pair) for pair in replay.exchanges()],
            "screenshots": _screenshots(replay),
        }

    def board(self, replay: MouseReplay) -> Track:
        return replay.recording.track

    def facts(self) -> dict[str, Any]:
        by_tier = {tier: [track for track in load_set() if track.tier == tier] for tier in TIERS}
        return {
            "tiers": TIERS,
            "tier_names": TIER_NAMES,
            "floors": {tier: _floors(tier) for tier in TIERS},
            "driven": _mazes_driven,
            "tracks": by_tier,
            "bot_times": {tier: fmean(track.bot_time_s for track in tracks) for tier, tracks in by_tier.items()},
            "ranking_set": {track.id for track in load_set()[:RANKING_SIZE]},
            "mazes": {track.id: msgspec.json.encode(track.maze).decode() for track in load_set()},
            "clock_factor": CLOCK_FACTOR,
            "system": Rulebook().system,
            "real_time_system": Rulebook(mode=REAL_TIME_PIXELS).system,
            "endings": ENDINGS,
        }


def _screenshots(replay: MouseReplay) -> object:
    """A reference player is sent none."""
    snapshots = list(filter(None, replay.snapshots))
    if not snapshots or replay.recording.origin.identity.reference:
        return None
    from arcadebench.games.micromouse.film import packed_screenshots

    return packed_screenshots(replay.recording.track.maze, snapshots)


def _floors(tier: str) -> str:
    spec = TIERS[tier]
    most = {"ice": spec.ice_patches[1], "mud": spec.mud_cells[1], "boost pads": spec.pads[1]}
    return ", ".join(floor for floor in most if most[floor]) or "plain"


def _mazes_driven(runs: Iterable[Sequence[MouseResult]]) -> dict[str, list[str]]:
    """By tier, in the order in which they were met."""
    tiers = {result.maze: result.tier for results in sorted(runs, key=len, reverse=True) for result in results}
    return {tier: [maze for maze in tiers if tiers[maze] == tier] for tier in TIER_NAMES if tier in tiers.values()}


def _turn(exchange: Exchange, turn: Turn | TimedTurn) -> dict[str, Any]:
    shown = {
        "number": turn.number,
        "retry": isinstance(turn, Turn) and turn.retry,
        "step": turn.step,
        "from": takes_over(turn),  # null for never
        "request": state_text(exchange.prompt),
        "reply": _published(exchange.text),
        "reasoning": _published(exchange.reasoning or ""),
        "driven": printable(driven_text(turn) or "") or None,
        "stop": turn.stop,
        "seconds": exchange.latency_ms and figure(exchange.latency_ms / 1000, 1),
    }
    if isinstance(turn, Turn):
        return shown
    return shown | {
        "arrived": turn.arrived,
        "started": turn.started,
        "queue": "\n".join(map(write_timed_segment, turn.queue)),
        "queuedSteps": total_steps(turn.queue),
        "waits": [(steps.start, steps.stop) for steps in turn.waits],
    }


def _published(text: str) -> str:
    return printable(shortened(text, MAX_PUBLISHED_CHARS).replace("\r\n", "\n"))
