"""Gives every board its reference rows, by playing whatever games the runs at hand lack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from arcadebench.game import AnyGame
from arcadebench.records import REFERENCE_PREFIX, Identity, Origin, Suite
from arcadebench.runs.discovery import distinct_runs
from arcadebench.runs.manifest import now
from arcadebench.runs.recordings import Played, check_recording, sha256
from arcadebench.runs.run import Run
from arcadebench.site.replays import Spool, replay_script

PUBLIC = Suite("public")

# Only its recordings tell a private suite's boards.
PrivateBoards = Mapping[tuple[str, Suite, int], Any]


def with_references(game: AnyGame, runs: Sequence[Run], private_boards: PrivateBoards, spool: Spool) -> list[Run]:
    """One run for each reference player and suite, on every board that counts for some model there."""
    runs = distinct_runs([run for run in runs if run.game is game])
    private = {suite for name, suite, _ in private_boards if name == game.name}
    for suite in [PUBLIC, *private.intersection(run.identity.suite for run in runs)]:
        positions = _positions(game, suite, runs)
        for name in game.references:
            given = [run for run in runs if _can_stand_for(run, name, suite)]
            run = max(given, key=lambda run: len(run.played)) if given else _empty_run(game, name, suite)
            games = {played.origin.position: played for played in run.played}
            for position in sorted(positions - games.keys()):
                games[position], script = (
                    _play_public(game, name, position)
                    if suite == PUBLIC
                    else _play(game, name, suite, position, private_boards[game.name, suite, position])
                )
                spool.keep(games[position].sha256, script)
            runs = [other for other in runs if not _can_stand_for(other, name, suite)]
            runs.append(replace(run, played=[games[position] for position in sorted(games)]))
    return runs


def _positions(game: AnyGame, suite: Suite, runs: Sequence[Run]) -> set[int]:
    positions = set(range(game.ranking_games if suite == PUBLIC else 0))
    for run in runs:
        if run.identity.suite == suite and not run.identity.reference:
            counted = {result.board for result in game.counted(run.results)}
            positions.update(played.origin.position for played in run.played if played.result.board in counted)
    return positions


def _can_stand_for(run: Run, name: str, suite: Suite) -> bool:
    """A replay does not prove who played, so a stranger's run is never the yardstick."""
    identity = run.identity
    is_same = (identity.reference, identity.suite, identity.rules_version) == (name, suite, run.game.rules_version)
    return is_same and run.standing != "self-reported"


def _empty_run(game: AnyGame, name: str, suite: Suite) -> Run:
    identity = Identity(
        game=game.name,
        rules_version=game.rules_version,
        prompt_version=game.prompt_version,
        suite=suite,
        player=REFERENCE_PREFIX + name,
        settings=game.settings({}),
    )
    return Run(Path(), game, identity, run_id=f"{game.name} {name} {suite}", name=identity.label, played=[])


@lru_cache(maxsize=2048)  # for a process that builds more than once
def _play_public(game: AnyGame, name: str, position: int) -> tuple[Played, bytes]:
    return _play(game, name, PUBLIC, position, game.public_board(position))


def _play(game: AnyGame, name: str, suite: Suite, position: int, board: Any) -> tuple[Played, bytes]:
    run = _empty_run(game, name, suite)
    recording = game.play_reference(name, board, Origin(run.run_id, run.identity, position, now()))
    script = replay_script(game, recording)
    return Played(run.path, recording.origin, check_recording(game, recording), sha256(script)), script
