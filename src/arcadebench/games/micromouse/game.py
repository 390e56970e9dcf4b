"""Micro Mouse, as the harness sees it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from arcadebench.contract.game import Game, Option, Saved, Workload, repeated
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import RefereeContext
from arcadebench.games.micromouse import verification
from arcadebench.games.micromouse.coach import MouseCoach
from arcadebench.games.micromouse.drivers.baselines import BASELINES
from arcadebench.games.micromouse.engine.tape import Drive
from arcadebench.games.micromouse.mazes.catalog import RANKING_SIZE, Track, find_track, fresh_track, load_set, set_track
from arcadebench.games.micromouse.protocol.referee import MouseReferee, WallClockReferee, play_baseline, reply_range
from arcadebench.games.micromouse.protocol.rulebook import REAL_TIME_PIXELS, Rulebook, find_mode
from arcadebench.games.micromouse.protocol.system import LONGEST_GAME_S
from arcadebench.games.micromouse.recording import MouseRecording
from arcadebench.games.micromouse.review import MouseReplay
from arcadebench.games.micromouse.scoring import MouseResult, MouseScorer, RealTimeScorer

if TYPE_CHECKING:
    import typer

    from arcadebench.games.micromouse.arena import MouseArena
    from arcadebench.games.micromouse.pages import MousePages

_CHARS_PER_TOKEN = 3


def _is_on_wall_clock(mode: Mode) -> bool:
    """A mode with a fixed latency is timed too, but never waits."""
    return mode.described.get("clock") == "wall"


class MicroMouse(Game[Track, MouseRecording, MouseResult]):
    name = "micromouse"
    title = "Micro Mouse"
    order = 2
    call = "reply"
    recording_type = MouseRecording
    ranking_games = RANKING_SIZE
    public_games = 166
    references = BASELINES
    more_leaderboards = (REAL_TIME_PIXELS,)
    options = (
        Option("maze", list[str], "Drive this maze instead of the fixed ones. Repeatable.", "ID_OR_FILE"),
        Option("view", str, "text (the default) or pixels, a screenshot.", "VIEW", picks_mode=True),
        Option(
            "clock", str, "paused (the default) or wall, which runs while the model thinks.", "CLOCK", picks_mode=True
        ),
        Option(
            "latency",
            float,
            "In place of --clock: real time, with each reply charged this long.",
            "SECONDS",
            picks_mode=True,
        ),
    )

    def public_board(self, position: int) -> Track:
        return load_set()[position]

    def fresh_board(self, position: int, seed: int) -> Track:
        return fresh_track(self.public_board(position % self.public_games).tier, seed)

    def custom_boards(self, options: Mapping[str, Any]) -> list[Track]:
        return [find_track(str(name)) for name in repeated(options, "maze")]

    def board_id(self, board: Track) -> str:
        return board.id

    def stored_board(self, board: Track) -> object:
        return board.id if set_track(board.id) else board

    def mode(self, options: Mapping[str, Any]) -> Mode:
        return find_mode(options)

    def referee(self, context: RefereeContext) -> MouseReferee:
        return (WallClockReferee if _is_on_wall_clock(context.mode) else MouseReferee)(context)

    def play_reference(self, name: str, board: Track, origin: Origin) -> MouseRecording:
        return play_baseline(name, board, origin)

    def workload_in(self, mode: Mode, board: Track) -> Workload:
        rulebook = Rulebook(mode=mode)
        input_tokens = len(rulebook.system + rulebook.prompt(rulebook.start(board))) // _CHARS_PER_TOKEN
        system_tokens = len(rulebook.system) // _CHARS_PER_TOKEN
        tries = 1 if mode.timed else 2
        longest_s = LONGEST_GAME_S if _is_on_wall_clock(mode) else math.inf
        calls = reply_range(mode, board)
        return Workload(calls, input_tokens, (50, 4000), mode.images, system_tokens, tries, longest_s)

    def replay(self, recording: MouseRecording) -> MouseReplay:
        return verification.verify(recording)

    def replay_so_far(self, origin: Origin, saved: Saved) -> MouseReplay:
        return verification.replay_so_far(origin, saved)

    def expect_many_replays(self) -> None:
        Drive.compile()

    def scorer(self, mode: Mode) -> MouseScorer:
        return RealTimeScorer() if mode.timed else MouseScorer()

    def commands(self) -> Mapping[str, "typer.Typer"]:
        from arcadebench.games.micromouse.commands import app

        return {"maze": app}

    def coach(self) -> MouseCoach:
        return MouseCoach()

    def pages(self) -> "MousePages":
        from arcadebench.games.micromouse.pages import MousePages

        return MousePages()

    def arena(self) -> "MouseArena":
        from arcadebench.games.micromouse.arena import MouseArena

        return MouseArena()
