"""Snake's wall clock under load: a busy machine, a function that hangs, and a thousand games at once."""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.figure import Figure, arcadebench

# It costs next to nothing, so that the harness is what is measured. Its snake circles until it starves, at step 150.
INSTANT_ENDPOINT = r"""
import asyncio, re

STEP = re.compile(rb'"step":(\d+)')

class Circling(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.heard = transport, b""

    def data_received(self, data):
        self.heard += data
        if self.heard.endswith(b"}}}}"):
            way = (b"down", b"left", b"up", b"right")[int(STEP.search(self.heard)[1]) // 2 % 4]
            way = way if b'"%s":' % way in self.heard else b"up" if b'"up":' in self.heard else b"down"
            body, self.heard = b'{"answers":{"snake":{"choice":"%s"}}}' % way, b""
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

async def main():
    server = await asyncio.get_running_loop().create_server(Circling, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

asyncio.run(main())
"""
_HANG_TICKS, _HANGING_GAMES = 11, 10
_HANGING_FUNCTION = f"""
import threading, time
one_at_a_time, hung = threading.Lock(), []

def choose(body):
    step, options = body["state"]["step"], body["questions"]["snake"]["criteria"]
    with one_at_a_time:
        if step == 30 and not hung:
            hung.append(time.sleep({_HANG_TICKS} * 0.275))
        time.sleep(0.6 * 0.275 / {_HANGING_GAMES})
    return min(options, key=lambda way: ("ends" in options[way]) != (step > 80))
"""


def measure() -> Iterator[Figure]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    yield from (_thousand_games(), _busy_machine(), _hang())


@contextmanager
def running(source: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def play(player: str, games: int) -> tuple[list[dict], float, float]:
    """The games, and the run's seconds on the wall and of CPU."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as scratch:
        done = arcadebench("run", "snake", player, "--games", games, "--parallel", games, "--out", scratch, "--json")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(done.stdout)["games"], done.seconds, sum(after[:2]) - sum(before[:2])


def totals(games: list[dict]) -> list[int]:
    return [sum(game[key] for game in games) for key in ("late", "held", "steps")]


def _thousand_games() -> Figure:
    with running(INSTANT_ENDPOINT) as server:
        games, seconds, cpu_s = play(f"http://127.0.0.1:{int(server.stdout.readline())}", 1000)
    late, held, steps = totals(games)
    stretch = seconds / (max(game["steps"] for game in games) * 0.275)
    return Figure(
        "1,000 wall-clock games at once, instant endpoint",
        f"{late} late and {held} held of {steps:,} steps, in {stretch:.1f} times the longest game's time; "
        f"{cpu_s / steps * 1000:.2f} ms of the harness's CPU per step",
        "under 0.1% late or held",
        late + held < steps / 1000,
    )


def _busy_machine() -> Figure:
    with ExitStack() as stack:
        port = int(stack.enter_context(running(INSTANT_ENDPOINT)).stdout.readline())
        for _ in range(8):
            stack.enter_context(running("while True: pass"))
        games, _, _ = play(f"http://127.0.0.1:{port}", 100)
    late, _, steps = totals(games)
    return Figure(
        "100 wall-clock games beside eight busy processes",
        f"{len(games)} finished, {late} of {steps:,} steps late",
        "all, and under 0.5% late",
        len(games) == 100 and late < steps / 200,
    )


def _hang() -> Figure:
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "hanging.py")).write_text(_HANGING_FUNCTION)
        games, _, _ = play(f"python:{file}:choose", _HANGING_GAMES)
    most = max(game["late"] for game in games)
    return Figure(
        f"A `python:` player at 60% load, after a hang of {_HANG_TICKS} ticks",
        f"at most {most} late steps in a game",
        f"{_HANG_TICKS + 3} or fewer",
        most <= _HANG_TICKS + 3,
    )
