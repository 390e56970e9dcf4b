"""Checks that a game keeps the contract: it is deterministic, its recordings round-trip, and tampering is refused."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from arcadebench import api
from arcadebench.contract.game import AnyGame, find_game
from arcadebench.contract.records import REFERENCE_PREFIX
from arcadebench.contract.replay import AnyReplay
from arcadebench.errors import ArcadeError, Refused
from arcadebench.leaderboard.ranking import build_leaderboard
from arcadebench.store.load import load_run
from arcadebench.store.recordings import verify_content, verify_recording
from arcadebench.store.run import Run

__all__ = ["check_game"]
# What a replay must prove. The rest of a recording's origin, such as who played, is as reported.
_PROVEN = re.compile(r"\.result|\.origin\.(position|reader_version|identity\.(game|settings|\w+_version))")


def check_game(name: str, player: Callable[[dict[str, Any]], Any], **options: Any) -> None:
    """Raises `ArcadeError`, saying what is wrong, unless the installed game conforms.

    `player` is a deterministic function from a request body to a usable answer. `options` are the game's own.
    """
    game = find_game(name)
    asked: list[dict[str, Any]] = []

    async def listening(body: dict[str, Any]) -> Any:
        asked.append(body)
        return player(body)

    with tempfile.TemporaryDirectory() as scratch:
        players: list[Any] = [*(REFERENCE_PREFIX + name for name in game.references), listening]
        for number, spec in enumerate(players):
            play = partial(api.run, name, spec, quiet=True, **{"games": 2, "parallel": 1} | options)
            first, second = (play(out=Path(scratch, f"{number}-{turn}")) for turn in (1, 2))
            _require(_course(first) == _course(second), f"{first.name} played the same boards differently twice")
            _check_stored(game, first)
        replays = _replays(first)
    told = [decision.request.body() for replay in replays for decision in replay.decisions()]
    _require(
        bool(told) and all(body in asked for body in told), "`decisions` does not give the requests that were sent"
    )
    for replay in replays:
        _check_tampering(game, replay)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise Refused(f"The game does not conform: {fault}.")


def _replays(run: Run) -> list[AnyReplay]:
    return [verify_recording(played.path).replay for played in run.played]


def _course(run: Run) -> list[object]:
    """All that happened, but for timing."""
    steps = [(step.request, step.played, step.outcome) for each in _replays(run) for step in each.decisions()]
    return [[(result.board, result.score) for result in run.results], steps]


def _check_stored(game: AnyGame, run: Run) -> None:
    _require(load_run(run.path).games == run.games, "a stored run replays to other results than it had")
    for replay in _replays(run):
        recording = replay.recording
        again = msgspec.json.decode(msgspec.json.encode(recording), type=game.recording_type)
        _require(again == recording, "a recording changes when it is stored and read again")
        _require(any(replay.show()), "`show` gives nothing")
    (row,) = build_leaderboard(game, [run], run.mode)
    missing = [column.key for column in run.scorer.columns() if column.key not in row.summary]
    _require(not missing, f"the summary lacks the columns {missing}")
    _require("games" in run.summarize([]), "there is no summary of no games")


def _check_tampering(game: AnyGame, replay: AnyReplay) -> None:
    """No small edit may give a recording that still verifies, with another score or on another board."""
    honest, refused = replay.result, 0
    document = json.loads(msgspec.json.encode(replay.recording))
    document["origin"]["identity"].setdefault("settings", {})
    for where, edited in _edits(document, ""):
        try:
            result = verify_content(Path("edited"), json.dumps(edited).encode()).replay.result
        except ArcadeError:
            refused += not where.startswith((".origin", ".format"))
        except Exception as error:
            raise Refused(f"The game does not conform: changing {where} crashes `verify` with {error!r}.") from error
        else:
            _require((result.board, result.score) == (honest.board, honest.score), f"changing {where} is not refused")
            _require(not _PROVEN.match(where), f"the claim in {where} is not checked")
    _require(refused > 0, "no edit at all is refused")


def _edits(value: Any, where: str) -> Iterator[tuple[str, Any]]:
    """Copies that each differ in one place. Of a list, only the ends are tried."""
    if isinstance(value, dict):
        if where.endswith(".settings"):
            yield f"{where} (with a new key)", {**value, "score": "140"}
        for key, part in value.items():
            yield from ((place, {**value, key: edit}) for place, edit in _edits(part, f"{where}.{key}"))
    elif isinstance(value, list) and value:
        yield f"{where} (shortened)", value[:-1]
        yield f"{where} (lengthened)", [*value, value[-1]]
        for index in {0, len(value) - 1}:
            edits = _edits(value[index], f"{where}[{index}]")
            yield from ((place, [*value[:index], edit, *value[index + 1 :]]) for place, edit in edits)
    elif isinstance(value, bool):
        yield where, not value
    elif isinstance(value, int | float | str):
        yield where, value + "x" if isinstance(value, str) else value + 1
