"""Gives every leaderboard its reference rows, by playing whatever games the runs at hand lack."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from arcadebench.contract.game import AnyGame, find_game, optional_part, references_in
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import REFERENCE_PREFIX, Identity, Origin, Suite, Versions
from arcadebench.contract.scorer import Scorer
from arcadebench.site.replays import Spool, replay_script, script_key
from arcadebench.site.workers import Workers
from arcadebench.store.cache import Cache, replay_again
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.manifest import now
from arcadebench.store.medians import PUBLIC, Scorers
from arcadebench.store.recordings import Played, check_recording, played_game, sha256
from arcadebench.store.run import Run

_MANY_GAMES = 30  # enough to pay for starting processes and loading compiled code


class _Fixture(NamedTuple):
    """One game for a reference player to play."""

    game: str
    suite: Suite
    position: int
    player: str
    settings: tuple[tuple[str, str], ...]
    versions: Versions


class _Task(NamedTuple):
    fixture: _Fixture
    example: Played | None  # a model's game on the board, since only its recordings tell a private suite's boards

    @property
    def key(self) -> str:
        """For the cache. A reference player always plays a board alike."""
        return f"reference {self.fixture!r} {self.example and self.example.result.board!r}"


def with_references(
    game: AnyGame, mode: Mode, runs: Sequence[Run], scorers: Scorers, spool: Spool, cache: Cache, workers: Workers
) -> list[Run]:
    """The runs on that mode's leaderboard, with one for each reference player and suite on every board that counts."""
    runs = distinct_runs([run for run in runs if run.game is game and run.mode.family == mode.family])
    examples = {
        (run.identity.suite, played.origin.position): played
        for run in runs
        if run.identity.suite.kind == "private" and optional_part(game, "pages")
        for played in run.played
    }
    lacking: list[tuple[Run, list[_Task]]] = []
    for suite in [PUBLIC, *dict.fromkeys(suite for suite, _ in examples)]:
        wanted = _positions(game, suite, runs)
        for player in references_in(game, mode):
            given = [run for run in runs if _can_stand_for(run, player, suite)]
            runs = [run for run in runs if not _can_stand_for(run, player, suite)]
            first = _Fixture(game.name, suite, 0, player, tuple(mode.settings.items()), mode.newest())
            run = (
                max(given, key=lambda run: len(run.played))
                if given
                else _empty_run(first, scorers.of(game, mode, suite))
            )
            missing = wanted - {played.origin.position for played in run.played if played.origin.repeat == 1}
            lacking.append((run, [_Task(first._replace(position=at), examples.get((suite, at))) for at in missing]))

    games = _games([task for _, tasks in lacking for task in tasks], spool, cache, workers)
    for run, tasks in lacking:
        whole = [*run.played, *(games[task.fixture] for task in tasks)]
        runs.append(replace(run, played=sorted(whole, key=lambda played: played.origin.slot)))
    return runs


def _games(tasks: Sequence[_Task], spool: Spool, cache: Cache, workers: Workers) -> dict[_Fixture, Played]:
    """Plays those that the cache lacks. All their scripts go to the spool."""
    games: dict[_Fixture, Played] = {}
    for task in tasks:
        if (played := cache.get_played(task.key, Path())) and (script := cache.get(script_key(played))) is not None:
            spool.keep(played.sha256, script)
            games[task.fixture] = played
    unplayed = [task for task in tasks if task.fixture not in games]
    play = partial(_play, len(unplayed) >= _MANY_GAMES)
    for task, (played, script) in zip(unplayed, workers.map(play, unplayed, fewest=_MANY_GAMES), strict=True):
        cache.put(script_key(played), script)
        cache.put_played(task.key, played)
        spool.keep(played.sha256, script)
        games[task.fixture] = played
    return games


def _positions(game: AnyGame, suite: Suite, runs: Sequence[Run]) -> set[int]:
    positions = set(range(game.ranking_games if suite == PUBLIC else 0))
    for run in runs:
        if run.identity.suite == suite and not run.identity.reference:
            positions.update(played.origin.position for played in run.counted)
    return positions


def _can_stand_for(run: Run, player: str, suite: Suite) -> bool:
    """A replay does not prove who played, so a stranger's run is never the yardstick."""
    identity = run.identity
    is_same = (identity.reference, identity.suite, identity.rules_version) == (player, suite, run.mode.newest().rules)
    return is_same and run.standing != "self-reported"


def _origin(fixture: _Fixture) -> Origin:
    game, suite, position, player, settings, (rules, prompt, reader) = fixture
    identity = Identity(
        game=game,
        rules_version=rules,
        prompt_version=prompt,
        suite=suite,
        player=REFERENCE_PREFIX + player,
        settings=dict(settings),
    )
    run_id = f"{game} {player} {suite} {find_game(game).mode_of(identity).leaderboard}".strip()
    return Origin(run_id, identity, position, now(), reader)


def _empty_run(fixture: _Fixture, scorer: Scorer[Any]) -> Run:
    origin = _origin(fixture)
    return Run(Path(), find_game(fixture.game), scorer, origin.identity, origin.run_id, origin.identity.label, [])


def _play(is_one_of_many: bool, task: _Task) -> tuple[Played, bytes]:
    fixture, example = task
    game = find_game(fixture.game)
    if is_one_of_many:
        game.expect_many_replays()
    pages = optional_part(game, "pages")
    board = pages.board(replay_again(example)) if example and pages else game.public_board(fixture.position)
    replay = check_recording(game, game.play_reference(fixture.player, board, _origin(fixture)))
    script = replay_script(game, replay)
    return played_game(game, replay, Path(), sha256(script)), script
