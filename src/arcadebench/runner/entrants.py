"""From the players that a command names to their runs: who they are, their boards and their folders."""

import dataclasses
import hashlib
import hmac
import itertools
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from arcadebench.contract.game import AnyGame, Workload, check_options
from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Player
from arcadebench.contract.records import MAX_GAMES, REFERENCE_PREFIX, Identity, Slot, Suite
from arcadebench.errors import BadInput
from arcadebench.options import FOR_MODELS, RunOptions, typed
from arcadebench.options.instructions import read_instructions
from arcadebench.players.python.player import Function
from arcadebench.players.registry import make_player
from arcadebench.store.discovery import SET_ASIDE
from arcadebench.store.manifest import checked_name, default_folder
from arcadebench.util.text import count, flag

SAMPLING_SEED = (
    """To seed a model's sampling, give --extra-body '{"seed": 42}', or in a plan extra_body = { seed = 42 }."""
)
# Slow on purpose: the fingerprint and the boards are stored, and must not make the phrase cheap to guess.
_KEY_ROUNDS = 200_000


@dataclass(frozen=True)
class Entrant:
    """All that is to be played by one player of a command, checked. A reference player has no `player`."""

    game: AnyGame
    given: str | Function  # as the user named it
    options: RunOptions
    identity: Identity
    mode: Mode
    player: Player | None
    boards: list[Any]
    has_own_folder: bool  # the user named it, and not only its parent
    is_planned: bool
    notices: list[str]

    @property
    def folder(self) -> Path:
        usual, out = default_folder(self.identity), self.options.out
        return out / usual.name if out and not self.has_own_folder else out or usual

    @cached_property
    def slots(self) -> list[Slot]:
        """The games that were asked for, in the order of play."""
        return [Slot(repeat + 1, place) for repeat in range(self.options.repeats) for place in range(len(self.boards))]

    @cached_property
    def workloads(self) -> list[Workload]:
        return [self.game.workload_in(self.mode, board) for board in self.boards]


def is_reference(spec: object) -> bool:
    return isinstance(spec, str) and spec.startswith(REFERENCE_PREFIX)


def entrants_of(game: AnyGame, specs: Sequence[str | Function], options: RunOptions) -> list[Entrant]:
    """The players of `run`, which share their options. Beside a model, a reference player overlooks the model's."""
    if options.name is not None and len(specs) > 1:
        raise BadInput("--name names one player, and several were given. `arcadebench sweep` can name each.")
    unset: dict[str, Any] = {} if all(map(is_reference, specs)) else dict.fromkeys(FOR_MODELS)
    bare, entrants = dataclasses.replace(options, **unset), list[Entrant]()
    for spec in specs:
        entrants.append(enter(game, spec, bare if is_reference(spec) else options, entrants, out_is_own=not specs[1:]))
    return entrants


def enter(
    game: AnyGame,
    spec: str | Function,
    options: RunOptions,
    others: Sequence[Entrant],
    *,
    out_is_own: bool,
    is_planned: bool = False,
) -> Entrant:
    """Makes every refusal that needs no request and no stored run. `others` are the command's players so far."""
    if "seed" in options.game and all(option.name != "seed" for option in game.options):
        raise BadInput(f"--seed is not an option of {game.title}. {SAMPLING_SEED}")
    check_options(game, options.game)
    for option in (option for option in game.options if option.name in options.game):
        typed(flag(option.name), options.game[option.name], [option.type], strict=False)  # the game reads the value
    mode = game.mode(options.game)
    named = _player(game, mode, spec, options)
    player = named if isinstance(named, Player) else None
    if mode.images and player and player.traits.advice.no_images:
        raise BadInput(player.traits.advice.no_images)
    asked = game, options.game, options.games, options.suite
    # Drawing a private suite or timing a maze file is slow, so players on the same boards share them.
    alike = (each for each in others if (each.game, each.options.game, each.options.games, each.options.suite) == asked)
    suite, boards = next(((each.identity.suite, each.boards) for each in alike), None) or plan_boards(*asked)
    if len(boards) * options.repeats > MAX_GAMES:
        raise BadInput(f"A run has at most {MAX_GAMES:,} games, so --repeats cannot be {options.repeats} here.")
    identity, is_own = _identity(game, named, suite, mode, options), out_is_own and options.out is not None
    entrant = Entrant(game, spec, options, identity, mode, player, boards, is_own, is_planned, [])
    if SET_ASIDE.search(entrant.folder.name) and not entrant.folder.exists():
        raise BadInput(
            f"{entrant.folder}: a name that ends like that marks a run that no longer counts. Choose another."
        )
    for other in others:
        _refuse_clash(entrant, other)
    is_short = (options.games or 0) > len(boards)
    if "seed" in options.game and (is_short or (is_planned and identity.adapted)):
        entrant.notices.append(
            f"This plays {count(len(boards), 'board')}, since `seed` picks the board. {SAMPLING_SEED}"
        )
    elif is_short:
        entrant.notices.append(f"This plays only the {count(len(boards), 'board')} that you named.")
    return entrant


def _refuse_clash(entrant: Entrant, other: Entrant) -> None:
    """Two functions may have one name, as partials do. Only their answers tell their runs apart."""
    is_twin = entrant.identity == other.identity
    if is_twin and (isinstance(entrant.given, str) or entrant.given == other.given):
        raise BadInput(f"{entrant.identity.player} is named twice.")
    could_share = is_twin and not (entrant.has_own_folder or entrant.options.resume)
    if entrant.folder.resolve() == other.folder.resolve() and not could_share:
        raise BadInput(f"{entrant.folder} is also the folder of {other.identity.label}. Each player needs its own.")


def labels(entrants: Sequence[Entrant]) -> list[str]:
    """What to call each in messages. Players of one name, which differ in some option, go by their folders."""
    names = [entrant.identity.label for entrant in entrants]
    return [name if names.count(name) == 1 else each.folder.name for name, each in zip(names, entrants, strict=True)]


def _player(game: AnyGame, mode: Mode, spec: str | Function, options: RunOptions) -> Player | str:
    if not isinstance(spec, str) or not is_reference(spec):
        return make_player(spec, options, game.call)
    if spec.removeprefix(REFERENCE_PREFIX) in mode.without_references:
        raise BadInput(f"{spec} cannot play {game.heading(mode)}.")
    if spec.removeprefix(REFERENCE_PREFIX) not in game.references:
        known = ", ".join(REFERENCE_PREFIX + name for name in game.references) or "none"
        raise BadInput(f"{game.title} has no {spec}. Its reference players are: {known}.")
    options.allow_only("a reference player", ())
    return spec


def _identity(game: AnyGame, player: Player | str, suite: Suite, mode: Mode, options: RunOptions) -> Identity:
    reached: dict[str, Any] = {"player": player}
    if isinstance(player, Player):
        traits = player.traits
        reached = {
            "player": traits.spec,
            "base_url": traits.base_url,
            "player_hash": traits.fingerprint,
            "route": traits.route,
            "adapted": traits.adapted,
            "method": traits.method,
        }
    return Identity(
        game=game.name,
        rules_version=mode.newest().rules,
        prompt_version=mode.newest().prompt,
        suite=suite,
        name=None if options.name is None else checked_name("--name", options.name),
        settings=dict(mode.settings),
        effort=options.effort,
        max_tokens=options.max_tokens,
        sampling=options.sampling,
        instructions=read_instructions(options.instructions) if options.instructions else None,
        history=options.history or 0,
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
