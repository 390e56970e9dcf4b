"""From the players that a command names to their runs: who they are, their boards and their folders."""

import dataclasses
import hashlib
import hmac
import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.game import AnyGame, check_options
from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Player
from arcadebench.contract.records import MAX_GAMES, REFERENCE_PREFIX, Identity, Slot, Suite
from arcadebench.errors import BadInput
from arcadebench.options import MODEL_OPTIONS, RunOptions, typed
from arcadebench.players.python.player import Function
from arcadebench.players.registry import make_player
from arcadebench.store.manifest import (
    MANIFEST,
    Manifest,
    checked_name,
    default_folder,
    earlier_identities,
    holds_play,
    read_manifest,
)
from arcadebench.util.text import flag

# Slow on purpose: the fingerprint and the boards are stored, and must not make the phrase cheap to guess.
_KEY_ROUNDS = 200_000


@dataclass(frozen=True)
class Entrant:
    """One player of a command, with the options that apply to it."""

    game: AnyGame
    spec: str | Function
    options: RunOptions
    out_is_parent: bool = False  # of its folder, and not that folder itself
    source: str | None = None  # where a plan names it

    def folder_of(self, identity: Identity) -> Path:
        out, folder = self.options.out, default_folder(identity)
        return out / folder.name if out and self.out_is_parent else out or folder


@dataclass(frozen=True)
class PlannedRun:
    """A player, checked and ready to be opened. A reference player has no `player`."""

    game: AnyGame
    options: RunOptions
    identity: Identity
    folder: Path
    mode: Mode
    player: Player | None
    boards: list[Any]

    @cached_property
    def slots(self) -> list[Slot]:
        """The games that were asked for, in the order of play."""
        return [Slot(repeat + 1, place) for repeat in range(self.options.repeats) for place in range(len(self.boards))]


def is_reference(spec: object) -> bool:
    return isinstance(spec, str) and spec.startswith(REFERENCE_PREFIX)


def entrants_of(game: AnyGame, specs: Sequence[str | Function], options: RunOptions) -> list[Entrant]:
    """The players of `run`, which share their options. Beside a model, a reference player overlooks the model's."""
    if options.name is not None and len(specs) > 1:
        raise BadInput("--name names one player, and several were given. `arcadebench sweep` can name each.")
    unset: dict[str, Any] = {} if all(map(is_reference, specs)) else dict.fromkeys(MODEL_OPTIONS)
    bare = dataclasses.replace(options, **unset)
    return [Entrant(game, spec, bare if is_reference(spec) else options, len(specs) > 1) for spec in specs]


def prepare(entrants: Sequence[Entrant]) -> list[PlannedRun]:
    """Every refusal that needs no request and writes no file."""
    wanted: list[PlannedRun] = []
    for entrant in entrants:
        try:
            wanted.append(_planned(entrant, wanted))
        except BadInput as error:
            raise BadInput(f"{entrant.source}: {error}") if entrant.source else error from None

    planned_runs: list[PlannedRun] = []
    for entrant, planned in zip(entrants, wanted, strict=True):
        identity = planned.identity
        if not planned.options.fresh:
            taken = [other.identity for other in (*wanted, *planned_runs)]
            earlier_hashes = planned.player.earlier_fingerprints if planned.player else ()
            identity = _stored_identity(identity, earlier_hashes, entrant.folder_of, taken)
        planned_runs.append(dataclasses.replace(planned, identity=identity, folder=entrant.folder_of(identity)))
    return planned_runs


def _planned(entrant: Entrant, others: Sequence[PlannedRun]) -> PlannedRun:
    game, options = entrant.game, entrant.options
    check_options(game, options.game)
    for option in (option for option in game.options if option.name in options.game):
        typed(flag(option.name), options.game[option.name], [option.type], strict=False)  # the game reads the value
    player = _player(game, entrant.spec, options)
    mode = game.mode(options.game)
    if mode.images and isinstance(player, Player) and player.advice.no_images:
        raise BadInput(player.advice.no_images)
    asked = game, options.game, options.games, options.suite
    # Drawing a private suite or timing a maze file is slow, so players on the same boards share them.
    alike = (each for each in others if (each.game, each.options.game, each.options.games, each.options.suite) == asked)
    suite, boards = next(((each.identity.suite, each.boards) for each in alike), None) or plan_boards(*asked)
    if len(boards) * options.repeats > MAX_GAMES:
        raise BadInput(f"A run has at most {MAX_GAMES:,} games, so --repeats cannot be {options.repeats} here.")
    identity = _identity(game, player, suite, mode, options)
    folder = entrant.folder_of(identity)
    for other in others:
        if other.identity == identity:
            raise BadInput(f"{identity.player} is named twice.")
        if other.folder.resolve() == folder.resolve():
            raise BadInput(f"{folder} is also the folder of {other.identity.label}. Each player needs its own.")
    return PlannedRun(game, options, identity, folder, mode, player if isinstance(player, Player) else None, boards)


def labels(planned_runs: Sequence[PlannedRun]) -> list[str]:
    """What to call each in messages. Players of one name, which differ in some option, go by their folders."""
    names = [planned.identity.label for planned in planned_runs]
    return [
        name if names.count(name) == 1 else each.folder.name for name, each in zip(names, planned_runs, strict=True)
    ]


def _stored_identity(
    wanted: Identity,
    earlier_hashes: Sequence[str | None],
    folder_of: Callable[[Identity], Path],
    taken: Sequence[Identity],
) -> Identity:
    """The identity under which this run is on the disk, so that nobody pays twice for an upgrade."""

    def stored(identity: Identity) -> Manifest | None:
        manifest = read_manifest(folder_of(identity)) if (folder_of(identity) / MANIFEST).exists() else None
        return manifest if manifest and manifest.identity == identity else None

    def is_anothers(manifest: Manifest) -> bool:
        """The first player to go on with a coarsely named run has it, until that player starts one of its own."""
        owner = manifest.exact_player
        if owner in (None, wanted.player_hash, *earlier_hashes[:-1]):
            return False
        return owner == manifest.identity.player_hash or not stored(replace(wanted, player_hash=owner))

    for identity in () if stored(wanted) else earlier_identities(wanted, earlier_hashes):
        manifest = None if identity in taken else stored(identity)
        if manifest and holds_play(folder_of(identity), manifest) and not is_anothers(manifest):
            return identity
    return wanted


def _player(game: AnyGame, spec: str | Function, options: RunOptions) -> Player | str:
    if not isinstance(spec, str) or not is_reference(spec):
        return make_player(spec, options, game.call)
    if spec.removeprefix(REFERENCE_PREFIX) not in game.references:
        known = ", ".join(REFERENCE_PREFIX + name for name in game.references) or "none"
        raise BadInput(f"{game.title} has no {spec}. Its reference players are: {known}.")
    options.refuse("a reference player", *MODEL_OPTIONS)
    return spec


def _identity(game: AnyGame, player: Player | str, suite: Suite, mode: Mode, options: RunOptions) -> Identity:
    reached: dict[str, Any] = {"player": player}
    if isinstance(player, Player):
        reached = {
            "player": player.spec,
            "base_url": player.base_url,
            "player_hash": player.fingerprint,
            "route": player.route,
            "adapted": player.adapted,
            "method": player.method,
            "effort": options.effort,
            "max_tokens": options.max_tokens,
            "sampling": options.sampling,
        }
    return Identity(
        game=game.name,
        rules_version=mode.newest().rules,
        prompt_version=mode.newest().prompt,
        suite=suite,
        name=None if options.name is None else checked_name("--name", options.name),
        settings=dict(mode.settings),
        **reached,
    )


def plan_boards(
    game: AnyGame, options: Mapping[str, Any], games: int | None, phrase: str | None
) -> tuple[Suite, list[Any]]:
    if custom := game.custom_boards(options):
        if phrase is not None:
            raise BadInput("--suite draws its own boards, so it cannot be used with boards that you name.")
        return _custom_suite(game, custom), custom[:games]
    games = games or game.ranking_games
    if phrase is not None:
        return _private_suite(game, phrase, games)
    if game.public_games is not None and games > game.public_games:
        raise BadInput(f"{game.title} has {game.public_games} public boards, so --games cannot be {games}.")
    return Suite("public"), [game.public_board(position) for position in range(games)]


def _custom_suite(game: AnyGame, boards: list[Any]) -> Suite:
    ids = tuple(game.board_id(board) for board in boards)
    board, times = Counter(ids).most_common(1)[0]
    if times > 1:
        raise BadInput(f"{board} is named {times} times. Name each board once, and use --repeats to play it again.")
    if len(ids) > MAX_GAMES:
        raise BadInput(f"A run plays at most {MAX_GAMES:,} boards.")
    return Suite("custom", hashlib.sha256(" ".join(ids).encode()).hexdigest()[:12], ids)


def _private_suite(game: AnyGame, phrase: str, games: int) -> tuple[Suite, list[Any]]:
    words = " ".join(unicodedata.normalize("NFC", phrase).split())
    if not words:
        raise BadInput("--suite needs a phrase, and this one is empty.")
    key = hashlib.pbkdf2_hmac("sha256", words.encode(errors="surrogateescape"), b"arcadebench suite", _KEY_ROUNDS)
    draws = (hmac.digest(key, f"{game.name} {number}".encode(), "sha256") for number in itertools.count())
    boards: dict[str, Any] = {}
    while len(boards) < games:
        board = game.fresh_board(len(boards), int.from_bytes(next(draws)[:4]) >> 1)
        boards.setdefault(game.board_id(board), board)
    return Suite("private", hmac.digest(key, b"fingerprint", "sha256").hex()[:12]), list(boards.values())
