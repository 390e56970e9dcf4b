"""The examples for other frameworks, against the real packages."""

import re
import zlib

import pytest

from examples.micromouse_endpoint import reply as drive
from tests.players.apis import completion


def _reply(system, prompt):
    """Plays fairly well, and now and then writes something unreadable."""
    if zlib.crc32(prompt.encode()) % 11 == 0:
        return "Hm."
    if "MAZE" in prompt:
        return drive(system, prompt)
    distances = re.findall(r"^- (\w+):.*after the move: (\d+)", prompt, re.MULTILINE)
    return f'{{"choice": "{min(distances, key=lambda each: int(each[1]), default=["up"])[0]}"}}'


@pytest.fixture
def model():
    return _reply


@pytest.fixture(params=["snake", "micromouse"])
def benchmarked(request, succeed, endpoint):
    """A game's name, and the scores that `run` gives that model, by board."""
    server = endpoint(lambda body: completion(_reply(*(message["content"] for message in body["messages"]))))
    options = "--base-url", server.url, "--clock", "paused", "--games", 2, "--json"
    games = succeed("run", request.param, "chat:m", *options).json["games"]
    assert all(game["score"] > 0 for game in games)
    return request.param, {game.get("seed", game["board"]): game["score"] for game in games}
