"""The replays that a site shows. Those of the reference players are played here, unless a run has them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from arcadebench.contract.explanation import Explanation
from arcadebench.contract.game import AnyGame, find_game, optional_part, references_in
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import REFERENCE_PREFIX, Identity, Origin, Suite
from arcadebench.contract.replay import AnyReplay
from arcadebench.site.workers import Workers, speed_up_if_busy
from arcadebench.store.cache import Cache
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.manifest import new_manifest, now
from arcadebench.store.medians import PUBLIC, Scorers
from arcadebench.store.recordings import Played, check_recording, played_game, sha256
from arcadebench.store.run import Run


class View(NamedTuple):
    """What the site shows of one game."""

    script: bytes  # and not JSON, because a page that was opened from a file may not fetch
    explanation: Explanation | None


@dataclass(frozen=True, kw_only=True)
class Unrecorded(Played):
    """A reference player's game that was played for the site. No file holds it, so it carries its view."""

    view: View


def _view(game: AnyGame, replay: AnyReplay) -> View:
    if not (pages := optional_part(game, "pages")):
        return View(b"", None)
    return View(b"arcade.deliver(%b);\n" % msgspec.json.encode(pages.viewer_data(replay)), replay.explain())


def view_of(cache: Cache, played: Played, replay: Callable[[], AnyReplay] | None = None) -> View:
    """Views wait in the cache and not in memory. `replay` is a quicker way to its replay than reading it again."""
    if isinstance(played, Unrecorded):
        return played.view
    game = find_game(played.origin.identity.game)
    return cache.remember(f"view {played.sha256}", lambda: _view(game, (replay or played.replay)()))


def with_references(game: AnyGame, mode: Mode, runs: Sequence[Run], scorers: Scorers, workers: Workers) -> list[Run]:
    """The runs on that mode's leaderboard, with one for each reference player and suite on every board that counts."""
    runs = distinct_runs([run for run in runs if run.game is game and run.mode.family == mode.family])
    examples = {
        (run.identity.suite, played.origin.position): played
        for run in runs
        if run.identity.suite.kind == "private" and optional_part(game, "pages")
        for played in run.played
    }
    rules, prompt, reader = mode.newest()
    for suite in [PUBLIC, *dict.fromkeys(suite for suite, _ in examples)]:
        wanted = _positions(game, suite, runs)
        for player in references_in(game, mode):
            identity = Identity(
                game=game.name,
                rules_version=rules,
                prompt_version=prompt,
                suite=suite,
                player=REFERENCE_PREFIX + player,
                settings=dict(mode.settings),
            )
            run_id = f"{game.name} {player} {suite} {mode.leaderboard}".strip()
            empty = Run(Path(), new_manifest(run_id, identity), scorers.of(game, mode, suite), [])
            given = [run for run in runs if _can_stand_for(run, player, suite)]
            runs = [run for run in runs if not _can_stand_for(run, player, suite)]
            run = max(given, key=lambda run: len(run.played), default=empty)
            missing = wanted - {played.origin.position for played in run.played if played.origin.repeat == 1}
            tasks = [(Origin(run_id, identity, at, now(), reader), examples.get((suite, at))) for at in missing]
            whole = [*run.played, *workers.map(_play, tasks)]
            runs.append(replace(run, played=sorted(whole, key=lambda played: played.origin.slot)))
    return runs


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


def _play(cache: Cache, task: tuple[Origin, Played | None]) -> Played:
    """A reference player's game, which is cached. A private board is known only from a model's game on it."""
    origin, example = task
    game, player = find_game(origin.identity.game), origin.identity.player.removeprefix(REFERENCE_PREFIX)
    key = f"reference {origin.identity!r} {origin.position} {example and example.result.board!r}"

    def play() -> Played:
        speed_up_if_busy(cache, game)
        board = optional_part(game, "pages").board(example.replay()) if example else game.public_board(origin.position)
        replay = check_recording(game, game.play_reference(player, board, origin))
        return Unrecorded(**vars(played_game(game, replay, Path(), sha256(key.encode()))), view=_view(game, replay))

    return cache.remember(key, play)
