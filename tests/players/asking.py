"""Asks a player one thing, in this process or through the command line."""

import base64
from contextlib import asynccontextmanager

from arcadebench.contract.player import Prompt, Question
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player
from arcadebench.runner.calls import call

QUESTION = Question(
    "snake", {"board": ["#H#"], "step": 3}, "Which way?", {"up": "free", "left": "wall", "down": "apple"}
)
PROMPT = Prompt("You drive.", "Go on: é → 迷路")
PNG = base64.b64decode(  # 2 x 2 pixels
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAFklEQVR4nGP4/+83A8N/ht//GRiZmAE2kQX44eM0zwAAAABJRU5ErkJggg=="
)
PICTURE = Prompt("You drive.", "What now?", (PNG,))
RATES = {"input_per_million": 2, "output_per_million": 10, "cache_read_per_million": 0.1}
COST_AT_RATES = 0.00079  # of the mocks' usage: 100 x $2 + 900 x $0.10 + 50 x $10, over a million


@asynccontextmanager
async def opened(spec, call="reply", **options):
    player = make_player(spec, RunOptions(**options), call)
    try:
        await player.open(print, {})
        yield player
    finally:
        await player.close()


async def ask(player, request=PROMPT, paused=False):
    return await call(player, request, reader_version=1, paused=paused)


async def reply(spec, **options):
    async with opened(spec, **options) as player:
        return await ask(player)


async def choose(spec, **options):
    async with opened(spec, "choose", **options) as player:
        return await ask(player, QUESTION)


def corridor(folder):
    """A maze that ends within a few replies."""
    file = folder / "corridor.txt"
    file.write_text("+---+---+\n| S   G |\n+---+---+\n", encoding="utf-8")
    return file


def run_and_verify(cli, game, spec, *options):
    """Plays one game into the folder `run`, and returns what `--json` printed."""
    played = cli("run", game, spec, "--games", 1, "--out", "run", "--json", *options)
    assert played.status == 0, played.err
    verified = cli("verify", "run")
    assert verified.status == 0, verified
    return played.json
