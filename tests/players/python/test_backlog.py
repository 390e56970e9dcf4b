"""A function that hangs does not work through expired requests afterwards."""

import asyncio

import pytest

from arcadebench.contract.player import Prompt
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player

SOURCE = """
import pathlib, threading, time
one_at_a_time, seen = threading.Lock(), []

def serial(body):
    with one_at_a_time:
        return parallel(body)

def parallel(body):
    seen.append(body["prompt"])
    while body["prompt"] == "hang" and not pathlib.Path("released").exists():
        time.sleep(0.01)
    return " ".join(seen)
"""


@pytest.fixture(params=["in a child", "in a thread"])
async def player_of(request, here):
    async def make(name):
        exec(SOURCE, functions := {"__name__": "model"})
        spec = f"python:model.py:{name}" if request.param == "in a child" else functions[name]
        made.append(player := make_player(spec, RunOptions(), "reply"))
        await player.open(print, {})
        return player

    made = []
    (here / "model.py").write_text(SOURCE)
    yield make
    (here / "released").touch()
    await made[0].close()


async def expire(player, prompt):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(player.reply(Prompt("", prompt)), 0.05)


async def test_requests_that_expire_during_a_hang_are_never_started(player_of, here):
    player = await player_of("serial")
    for prompt in ("hang", *["expired"] * 10):
        await expire(player, prompt)
    (here / "released").touch()
    seen = (await player.reply(Prompt("", "fresh"))).text.split()
    assert seen[-1] == "fresh" and seen.count("expired") <= 1


async def test_calls_that_hang_alone_hold_up_no_other(player_of):
    player = await player_of("parallel")
    for _ in range(3):
        await expire(player, "hang")
        assert (await asyncio.wait_for(player.reply(Prompt("", "fresh")), 5)).text.endswith("fresh")
