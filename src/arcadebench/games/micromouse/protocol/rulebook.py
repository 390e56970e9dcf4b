"""Micro Mouse's modes, and the code that each version selects. Released entries of these tables never change."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Prompt
from arcadebench.contract.records import Origin, Versions
from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.tape import Drive, Snapshot, TracedDrive
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.protocol import prompt, system
from arcadebench.games.micromouse.protocol.old_reply import read_1, read_2
from arcadebench.games.micromouse.protocol.reading.line import REAL_TIME
from arcadebench.games.micromouse.protocol.reply import read_answer
from arcadebench.games.micromouse.protocol.turns import Reader, RealTime, Turns, latency_steps

MAX_LATENCY_S = 600
Driving = Turns | RealTime
Wording = tuple[Callable[[], str], Callable[[Any], str]]  # gives the system text, and a run's next prompt

ENGINES = {1: (Drive, TracedDrive)}
READERS: dict[int, Reader] = {1: read_1, 2: read_2, 3: read_answer}
REAL_TIME_READERS: dict[int, Reader] = {2: partial(read_2, limits=REAL_TIME), 3: partial(read_answer, limits=REAL_TIME)}
WORDINGS: dict[tuple[str, bool], dict[int, Wording]] = {  # by view, and whether the clock runs
    ("text", False): {1: (system.system_text, prompt.prompt_text)},
    ("pixels", False): {1: (partial(system.system_text, pixels=True), prompt.paused_pixels_prompt)},
    ("text", True): {1: (partial(system.real_time_system_text, pixels=False), prompt.real_time_text_prompt)},
    ("pixels", True): {1: (partial(system.real_time_system_text, pixels=True), prompt.real_time_pixels_prompt)},
}


def _mode(view: str, timing: Mapping[str, str], leaderboard: str, unranked: str | None) -> Mode:
    timed, described = timing.get("clock") != "paused", {"view": view, **timing}
    charged = f" at {timing['latency']} s a reply" if "latency" in timing else ""
    time = f"real time{charged}" if timed else "paused time"
    return Mode(
        settings=described if leaderboard else {},
        implied={} if leaderboard else described,
        title=f"{time}, from {'text' if view == 'text' else 'screenshots'}",
        timed=timed,
        images=view == "pixels",
        leaderboard=leaderboard,
        unranked=unranked,
        rules=ENGINES,
        prompts=WORDINGS[view, timed],
        readers=REAL_TIME_READERS if timed else READERS,
    )


MODES = {
    (view, clock): _mode(view, {"clock": clock}, leaderboard, unranked)
    for view, clock, leaderboard, unranked in (
        ("text", "paused", "", None),
        ("pixels", "paused", "paused-pixels", "tests sight alone"),
        ("text", "wall", "real-time-text", "tests time alone"),
        ("pixels", "wall", "real-time", None),
    )
}
PAUSED_TEXT, REAL_TIME_PIXELS = MODES["text", "paused"], MODES["pixels", "wall"]


def find_mode(options: Mapping[str, Any]) -> Mode:
    view, clock = str(options.get("view", "text")), str(options.get("clock", "paused"))
    if (view, "paused") not in MODES:
        raise BadInput(f"There is no view {view!r:.40}. --view takes text or pixels.")
    if (view, clock) not in MODES:
        raise BadInput(f"Micro Mouse has no clock {clock!r:.40}. --clock takes paused or wall.")
    if "latency" not in options:
        return MODES[view, clock]
    if "clock" in options:
        raise BadInput("--latency takes the place of --clock. Give one of them.")
    try:
        seconds = float(options["latency"])
    except (TypeError, ValueError):
        seconds = math.nan
    if not 0 <= seconds <= MAX_LATENCY_S:
        raise BadInput(f"--latency must be 0 to {MAX_LATENCY_S} seconds, not {options['latency']!r:.40}.")
    written = f"{seconds:z.4f}".rstrip("0").removesuffix(".")
    return _mode(view, {"latency": written}, f"latency-{written.replace('.', '-')}s-{view}", "a fixed latency")


class Rulebook:
    """The physics, request text and reader of one run. Without versions, the newest."""

    def __init__(self, versions: Versions | None = None, mode: Mode = PAUSED_TEXT) -> None:
        rules, wording, reader = versions or mode.newest()
        self.mode = mode
        self.fixed_latency = latency_steps(float(mode.settings["latency"])) if "latency" in mode.settings else None
        self._plain, self._traced = ENGINES[rules]
        system_text, self.prompt = WORDINGS[mode.described["view"], mode.timed][wording]
        self.read = (REAL_TIME_READERS if mode.timed else READERS)[reader]
        self.system = system_text()

    @classmethod
    def of(cls, origin: Origin) -> "Rulebook":
        return cls(origin.versions, find_mode(origin.identity.settings))

    def start(self, track: Track) -> Driving:
        return self.start_real_time(track) if self.mode.timed else self.start_paused(track)

    def start_paused(self, track: Track) -> Turns:
        return Turns(track, (self._traced if self.mode.images else self._plain)(track.maze), self.read)

    def start_real_time(self, track: Track) -> RealTime:
        return RealTime(track, self._traced(track.maze), self.read)

    def charged(self, answer: Answer) -> int | None:
        """The steps that pass before this reply arrives. In paused time, None."""
        if not self.mode.timed:
            return None
        return latency_steps(answer.latency_ms / 1000) if self.fixed_latency is None else self.fixed_latency

    def snapshot(self, run: Driving) -> Snapshot | None:
        """What the request's screenshot shows, if it has one."""
        return run.drive.snapshot() if self.mode.images and isinstance(run.drive, TracedDrive) else None

    def request(self, run: Driving) -> Prompt:
        return Prompt(self.system, self.prompt(run), screenshots(run.drive.maze, self.snapshot(run)))


def screenshots(maze: Maze, snapshot: Snapshot | None) -> tuple[bytes, ...]:
    if snapshot is None:
        return ()
    from arcadebench.games.micromouse.film import draw_frame

    return (draw_frame(maze, snapshot),)
