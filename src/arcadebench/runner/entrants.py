"""From the players that a command names to their runs: who they are, their boards and their folders."""

import dataclasses
import hashlib
import hmac
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from arcadebench.contract.game import AnyGame, check_options
from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Player
from arcadebench.contract.records import MAX_GAMES, REFERENCE_PREFIX, Identity, Slot, Suite
from arcadebench.errors import BadInput
from arcadebench.options import NOT_FOR_REFERENCES, RunOptions, typed
from arcadebench.options.extra_body import unread_wrapper
from arcadebench.options.instructions import read_instructions
from arcadebench.players.python.player import Function
from arcadebench.players.registry import make_player
from arcadebench.runner.folders import Place, find_stored, nearly_the_same
from arcadebench.store.manifest import checked_name
from arcadebench.util.text import count, flag

SAMPLING_SEED = (
    """To seed a model's sampling, give --extra-body '{"seed": 42}', or in a plan extra_body = { seed = 42 }."""
)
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
    notices: Sequence[str] = ()

    @property
    def place(self) -> Place:
        return Place(self.options.out, self.out_is_parent)

    def for_estimate(self) -> "Entrant":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, estimating=True))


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
    is_stored: bool = False  # its folder holds play
    notices: Sequence[str] = ()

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
    unset: dict[str, Any] = {} if all(map(is_reference, specs)) else dict.fromkeys(NOT_FOR_REFERENCES)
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
        if not planned.options.fresh:
            others = [other for other in (*wanted, *planned_runs) if other is not planned]
            earlier_hashes = planned.player.earlier_fingerprints if planned.player else ()
            taken = [(other.identity, other.folder) for other in others]
            if found := find_stored(planned.identity, earlier_hashes, entrant.place, taken):
                planned = dataclasses.replace(planned, identity=found[0], folder=found[1], is_stored=True)
        planned_runs.append(dataclasses.replace(planned, notices=[*entrant.notices, *_notices(entrant, planned)]))
    return planned_runs


def _notices(entrant: Entrant, planned: PlannedRun) -> Iterator[str]:
    """What was probably meant otherwise."""
    options, boards = planned.options, len(planned.boards)
    if planned.folder != entrant.place.of(planned.identity):
        yield f"Found this run in {planned.folder}. To start another, use --fresh or another --name."
    if not (planned.is_stored or options.fresh or entrant.source or entrant.place.is_chosen):
        yield from nearly_the_same(planned.identity, planned.folder.parent)
    is_short = (options.games or 0) > boards
    if "seed" in options.game and (is_short or (entrant.source and planned.identity.adapted)):
        yield f"This plays {count(boards, 'board')}, since `seed` picks the board. {SAMPLING_SEED}"
    elif is_short:
        yield f"This plays only the {count(boards, 'board')} that you named."
    if wrapped := unread_wrapper(options.sampling.get("extra_body", {})):
        if not planned.is_stored:
            raise BadInput(f"{entrant.source}: {wrapped}" if entrant.source else wrapped)
        yield wrapped


def _planned(entrant: Entrant, others: Sequence[PlannedRun]) -> PlannedRun:
    game, options = entrant.game, entrant.options
    if "seed" in options.game and all(option.name != "seed" for option in game.options):
        raise BadInput(f"--seed is not an option of {game.title}. {SAMPLING_SEED}")
    check_options(game, options.game)
    for option in (option for option in game.options if option.name in options.game):
        typed(flag(option.name), options.game[option.name], [option.type], strict=False)  # the game reads the value
    mode = game.mode(options.game)
    player = _player(game, mode, entrant.spec, options)
    if mode.images and isinstance(player, Player) and player.advice.no_images:
        raise BadInput(player.advice.no_images)
    asked = game, options.game, options.games, options.suite
    # Drawing a private suite or timing a maze file is slow, so players on the same boards share them.
    alike = (each for each in others if (each.game, each.options.game, each.options.games, each.options.suite) == asked)
    suite, boards = next(((each.identity.suite, each.boards) for each in alike), None) or plan_boards(*asked)
    if len(boards) * options.repeats > MAX_GAMES:
        raise BadInput(f"A run has at most {MAX_GAMES:,} games, so --repeats cannot be {options.repeats} here.")
    identity = _identity(game, player, suite, mode, options)
    folder = entrant.place.of(identity)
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


def _player(game: AnyGame, mode: Mode, spec: str | Function, options: RunOptions) -> Player | str:
    if not isinstance(spec, str) or not is_reference(spec):
        player = make_player(spec, options, game.call)
        if not player.takes_instructions:
            options.refuse(f"{player.spec}, which is sent only the options", "instructions")
        if options.history and not player.takes_history:
            options.refuse(f"{player.spec}, which takes no earlier messages", "history")
        return player
    if spec.removeprefix(REFERENCE_PREFIX) in mode.without_references:
        raise BadInput(f"{spec} cannot play {game.heading(mode)}.")
    if spec.removeprefix(REFERENCE_PREFIX) not in game.references:
        known = ", ".join(REFERENCE_PREFIX + name for name in game.references) or "none"
        raise BadInput(f"{game.title} has no {spec}. Its reference players are: {known}.")
    options.refuse("a reference player", *NOT_FOR_REFERENCES)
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
            "instructions": options.instructions and read_instructions(options.instructions),
            "history": options.history or 0,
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
