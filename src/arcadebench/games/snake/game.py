"""Snake, as the harness sees it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcadebench.contract.game import Game, Option, Published, Saved, Workload, repeated
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import RefereeContext
from arcadebench.errors import BadInput
from arcadebench.games.snake import opper
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.games.snake.coach import SnakeCoach
from arcadebench.games.snake.engine import MAX_STEPS, STARVE_STEPS, WORD, public_seed
from arcadebench.games.snake.modes import CLOCKS, HINTS, MODES
from arcadebench.games.snake.recording import SnakeRecording
from arcadebench.games.snake.referee import SnakeReferee, play_baseline
from arcadebench.games.snake.review import SnakeReplay
from arcadebench.games.snake.scoring import RANKING_GAMES, SnakeResult, SnakeScorer
from arcadebench.games.snake.verification import recording_so_far, result_of, verify

if TYPE_CHECKING:
    from arcadebench.games.snake.arena import SnakeArena
    from arcadebench.games.snake.pages import SnakePages


class Snake(Game[int, SnakeRecording, SnakeResult]):
    name = "snake"
    title = "Snake"
    order = 1
    call = "choose"
    recording_type = SnakeRecording
    ranking_games = RANKING_GAMES
    references = tuple(BASELINES)
    more_leaderboards = MODES["paused", "all"], MODES["wall", "none"]
    foreign_manifest = opper.MANIFEST
    foreign_mark = "played with Opper's wording"
    options = (
        Option(
            "clock",
            str,
            "wall (the default), paused (no deadline, and ranked apart) or fast (skips idle time, and unranked).",
            "CLOCK",
            picks_mode=True,
        ),
        Option("hints", str, "all (the default), or none: the model must read the board.", "HINTS", picks_mode=True),
        Option("seed", list[int], "Play this seed instead of the fixed ones. Repeatable.", "S"),
    )

    def public_board(self, position: int) -> int:
        return public_seed(position)

    def fresh_board(self, position: int, seed: int) -> int:
        return seed

    def custom_boards(self, options: Mapping[str, Any]) -> list[int]:
        seeds = repeated(options, "seed")
        for seed in seeds:
            if type(seed) is not int or not 0 <= seed <= WORD:
                raise BadInput(f"--seed {seed!r:.40} is out of range: a seed is a whole number from 0 to {WORD}.")
        return seeds

    def mode(self, options: Mapping[str, Any]) -> Mode:
        clock, hints = str(options.get("clock", "wall")), str(options.get("hints", "all"))
        if hints not in HINTS:
            raise BadInput(f"--hints takes {' or '.join(HINTS)}, not {hints!r:.40}.")
        if clock not in CLOCKS:
            raise BadInput(f"There is no clock {clock!r:.40}. --clock takes {', '.join(CLOCKS)}.")
        return MODES[clock, hints]

    def referee(self, context: RefereeContext) -> SnakeReferee:
        return SnakeReferee(context)

    def play_reference(self, name: str, board: int, origin: Origin) -> SnakeRecording:
        return play_baseline(name, board, origin)

    def workload_in(self, mode: Mode, board: int) -> Workload:
        return Workload(calls=(STARVE_STEPS, MAX_STEPS), input_tokens=600, output_tokens=(1, 20), system_tokens=250)

    def replay(self, recording: SnakeRecording) -> SnakeReplay:
        return SnakeReplay(recording, verify(recording))

    def replay_so_far(self, origin: Origin, saved: Saved) -> SnakeReplay:
        recording = recording_so_far(origin, saved)
        return SnakeReplay(recording, result_of(recording))

    def read_foreign(self, path: Path, content: bytes) -> SnakeRecording | None:
        return opper.read_recording(path, content)

    def read_foreign_folder(self, folder: Path) -> Published:
        return opper.read_submission(folder)

    def scorer(self, mode: Mode) -> SnakeScorer:
        return SnakeScorer()

    def coach(self) -> SnakeCoach:
        return SnakeCoach()

    def pages(self) -> "SnakePages":
        from arcadebench.games.snake.pages import SnakePages

        return SnakePages()

    def arena(self) -> "SnakeArena":
        from arcadebench.games.snake.arena import SnakeArena

        return SnakeArena()
