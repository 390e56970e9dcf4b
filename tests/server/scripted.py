"""Scripted people, and a server on a clock that the test moves. They belong in temporary databases only."""

import asyncio
import datetime
import http.client
import json
import secrets
import socket
import sys
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from arcadebench.games.micromouse.drivers.pilot import Pilot
from arcadebench.games.micromouse.engine.tape import Drive, Hold, join
from arcadebench.games.micromouse.mazes.catalog import DAILY, find_track, load_set
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.games.snake.engine import State
from arcadebench.server.app import create_app
from arcadebench.server.context import Context
from arcadebench.server.db.database import Database
from arcadebench.server.rebuilding import Snapshot, Sources, snapshot_of
from arcadebench.server.security import Access

NOON = datetime.datetime(2027, 3, 14, 12, tzinfo=datetime.UTC).timestamp()
TODAY = "daily-2027-03-14"
BENCHMARK = [track.id for track in load_set() if track.tier == DAILY]
MAZE = BENCHMARK[0]
LEVEL = "workbench-01"
GLANCE_STEPS = 6  # 50 ms
BARE_SITE = Snapshot(Path())


@cache
def keyboard_tape(maze):
    """The pilot's keys, pressed only every 50 ms, so it is no copy of the pilot's own run."""
    track = find_track(maze)
    drive, pilot = Drive(track.maze), Pilot(track.maze)
    while not drive.docked:
        keys = pilot.controls(drive.state)
        assert drive.steps < 30_000, "the scripted driver is stuck"
        drive.hold(replace(keys, throttle=0) if keys.brake else keys, GLANCE_STEPS)
    return drive.tape


def tape_of(maze, wait=0):
    """Waiting at the start adds exactly that many steps to a time."""
    return join((Hold(wait, 0, 0, 0), *keyboard_tape(maze)))


def snake_game(seed, apples=2, baseline="flood"):
    """Follows a baseline to that many apples, then goes straight to its end. Gives the moves and the score."""
    state, moves = State(seed), ""
    advice = BASELINES[baseline](state)
    while not state.end:
        state.step(move := next(advice) if state.score < apples else "straight")
        moves += move[0]
    return moves, state.score


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Visitor:
    """A browser with no pages: it keeps its cookie, and posts what they would."""

    def __init__(self, port, server=None):
        self.port, self.server, self.cookie = port, server, None

    def request(self, method, path, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, ({"Cookie": self.cookie} if self.cookie else {}) | (headers or {}))
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", "").partition(";")[0] or self.cookie
            return Reply(response.status, response.headers, response.read().decode(errors="replace"))

    def get(self, path, **headers):
        return self.request("GET", path, headers={"Accept": "text/html", **headers})

    def post(self, path, document, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.request("POST", f"/play/api/{path}", json.dumps(document), headers)

    def join(self, nickname):
        reply = self.post("join", {"nickname": nickname})
        assert reply.status == 200, reply.text
        return self

    def deal(self, course=MAZE, *, ranked=True, opponent="", request=None, game="micromouse"):
        order = {"request": request or secrets.token_hex(8), "ranked": ranked, "opponent": opponent}
        return self.post(f"{game}/deal/{course}", order)

    def start(self, deal, game="micromouse"):
        return self.post(f"{game}/start/{deal}", {})

    def deal_snake(self, opponent="greedy"):
        return self.deal("classic", opponent=opponent, game="snake")

    def finish(self, deal, inputs, game="micromouse"):
        return self.post(f"{game}/finish/{deal}", {"inputs": inputs})

    def race(self, maze=MAZE, wait=0, *, ranked=True):
        deal = self.deal(maze, ranked=ranked).json["deal"]
        self.server.now += 200
        reply = self.finish(deal, tape_of(maze, wait))
        assert reply.status == 200, reply.text
        return reply.json

    def spend_tries(self, maze=MAZE, tries=5):
        for _ in range(tries):
            assert self.post(f"micromouse/give-up/{self.deal(maze).json['deal']}", {}).status == 200


class Server:
    """The real application on a loopback socket, in a thread. Without a `site`, it has only the play pages."""

    def __init__(self, data, site=None, access=None, clock=None, starting=False, port=0):
        self.data, self.now, self._stack = data, NOON, ExitStack()
        self.database = self._stack.enter_context(Database(data, create=True))
        self.context = Context(
            self.database, access or Access(), clock or (lambda: self.now), Sources(None, None, data / "site")
        )
        self._stack.callback(self.context.close)
        self.app = create_app(self.context)
        self._runner = web.AppRunner(self.app)
        if not starting:
            self.context.hear(snapshot_of(site) if site else BARE_SITE)
        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait_for(self._runner.setup())
        self._wait_for(web.SockSite(self._runner, listener).start())

    def visitor(self, nickname=None):
        visitor = Visitor(self.port, self)
        return visitor.join(nickname) if nickname else visitor

    def invited(self, nickname):
        (person,) = self.context.people_store.invite([nickname], self.now)
        visitor = self.visitor()
        assert visitor.post("join", {"invitation": person.invitation}).status == 200
        return visitor

    def finish_starting(self):
        self._loop.call_soon_threadsafe(self.context.hear, BARE_SITE)

    def count(self, table):
        return self.database.value(f"SELECT count(*) FROM {table}")

    def close(self):
        if self._loop.is_closed():
            return
        self._wait_for(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._stack.close()

    def _wait_for(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result()


if __name__ == "__main__":  # a process to kill, whose clock runs fast from the moment that it is given
    started = float(sys.argv[2])
    print(Server(Path(sys.argv[1]), clock=lambda: NOON + 500 * (time.time() - started)).port, flush=True)
    sys.stdin.read()
