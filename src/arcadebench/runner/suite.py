"""Which boards a run plays, in order."""

import hashlib
import hmac
import itertools
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

from arcadebench.contract.game import AnyGame
from arcadebench.contract.records import MAX_GAMES, Suite
from arcadebench.errors import BadInput

# Slow on purpose: the fingerprint and the boards are stored, and must not make the phrase cheap to guess.
_KEY_ROUNDS = 200_000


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
