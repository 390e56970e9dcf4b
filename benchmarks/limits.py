"""Goes past the limits in docs/reference/limits.md, each in a process of its own with capped memory and time."""

import gzip
import http.client
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from arcadebench.server import limits
from benchmarks.figure import Figure
from tests.mocks import ROOT, Endpoint, Raw, editing, recordings
from tests.server.scripted import LEVEL, Visitor

MEMORY_BYTES = 1_000_000_000
SECONDS = 30
PINNED = ROOT / "tests/formats/v1"
NESTED = b'{"a":' * 100_000
COMMAND = [sys.executable, "-m", "arcadebench"]

Case = tuple[str, str]  # a command line, and words that its refusal must hold


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def option_cases() -> Iterator[Case]:
    yield "run snake baseline/greedy --games 10001", "10,000"
    yield "run micromouse baseline/bot --games 167", "166"
    yield "run snake baseline/greedy --parallel 1001", "1000"
    yield "run snake chat:m --max-tokens 10000001", "10,000,000"
    yield f"run snake baseline/greedy --name {'n' * 101}", "100 characters"
    yield f"run snake chat:{'m' * 1001}", "1000 characters"
    yield f"submit run --name n --by b --url https://example.com/{'p' * 300}", "300 characters"


def file_cases(here: Path) -> Iterator[Case]:
    def gigabyte(name: str) -> str:
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        with (here / name).open("wb") as file:
            file.truncate(10**9)
        return name

    (here / "bomb.json.gz").write_bytes(gzip.compress(b" " * 10**8) * 100)
    yield "verify bomb.json.gz", "256 MB"
    yield f"verify {gigabyte('large/run.json')}", "32 MB"
    yield f"board micromouse --people {gigabyte('people.json')}", "32 MB"
    yield f"run snake chat:m --base-url http://localhost --estimate --prices {gigabyte('prices.json')}", "1 MB"
    yield f"maze time {gigabyte('maze.txt')}", "0.1 MB"
    (here / "wide.txt").write_text(f"{'o---' * 33}o\n|{' ' * 129}G |\n{'o---' * 33}o\n")
    yield "maze time wide.txt", "32 cells"
    for name in ("nested.json", "nested/run.json"):
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_bytes(NESTED)
        yield f"verify {name}", "recursion"
    yield "run snake chat:m --base-url http://localhost --estimate --prices nested.json", "recursion"
    with editing(shutil.copy(recordings(PINNED / "micromouse-run")[0], here / "tape.json.gz")) as game:
        game["tape"] = [[10**15, 0, 0, 0]]
    yield "verify tape.json.gz", "tape is longer"

    yield f"verify {Path(gigabyte('a/self-reported/x/001.json.gz')).parts[0]}", "10 MB"
    for root in "bc":
        (here / root / "self-reported/x").mkdir(parents=True)
    shutil.copy(here / "bomb.json.gz", here / "b/self-reported/x/001.json.gz")
    yield "verify b", "over-compressed"
    for number in range(1002):
        (here / f"c/self-reported/x/{number}.json.gz").touch()
    yield "verify c", "1,001 files"


def answer_cases(here: Path) -> Iterator[Case]:
    def drip() -> Iterator[bytes]:
        for _ in range(SECONDS * 10):
            time.sleep(0.1)
            yield b" "

    with Endpoint(lambda _: Raw(body=itertools.repeat(b" " * 65536, 10**5))) as flood:
        yield f"run snake {flood.url}", "4 MB"
        yield f"run micromouse {flood.url}", "4 MB"
        yield f"run micromouse openai:m --parallel 1 --base-url {flood.url}", "limit"
    with Endpoint(lambda _: Raw(body=NESTED)) as nested:
        yield f"run snake {nested.url}", "not JSON"
    with Endpoint(lambda _: Raw(body=drip())) as dripping:
        yield f"run snake {dripping.url} --timeout 15", "did not end it"
    (here / "player.py").write_text("def play(body): return 'x' * 10**7")
    yield "run snake python:player.py:play", "4 MB"
    (here / "bin/claude").write_text("#!/bin/sh\nexec /usr/bin/yes")
    (here / "bin/claude").chmod(0o755)
    yield "run micromouse claude-code:opus --parallel 1", "limit"


def refused(what: str, cases: Iterator[Case], here: Path) -> Figure:
    seconds, missed = [], []
    environment = {"PATH": str(here / "bin"), "HOME": str(here)}  # so no real key or program can be found
    for line, words in cases:
        started = time.perf_counter()
        command = [*COMMAND, *line.split()]
        done = subprocess.run(
            command, cwd=here, env=environment, preexec_fn=cap_memory, timeout=SECONDS, capture_output=True, text=True
        )
        seconds.append(time.perf_counter() - started)
        if done.returncode not in (1, 2) or words not in done.stderr or "Traceback" in done.stderr:
            missed.append(line)
            print(f"{line[:200]}: {done.stderr[-500:]}", file=sys.stderr)
    return figure(what, seconds, len(missed))


def figure(what: str, seconds: list[float], missed: int) -> Figure:
    measured = f"{len(seconds) - missed} of {len(seconds)} refused, the slowest in {max(seconds):.1f} s"
    return Figure(
        f"Past the limits: {what}", measured, f"all, in 1 GB and {SECONDS} s", not missed and max(seconds) < SECONDS
    )


def ask_again(connection: http.client.HTTPConnection) -> http.client.HTTPResponse:
    """On one open connection, since a new one for each request is too slow to pass the limit."""
    connection.request("GET", "/nothing")
    response = connection.getresponse()
    response.read()
    return response


def server(here: Path) -> Figure:
    command = [*COMMAND, "serve", "--port", "0"]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command,
        cwd=here,
        env=environment,
        preexec_fn=cap_memory,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as serving:
        try:
            port = int(serving.stdout.readline().split(":")[-1].partition("/")[0])
            person, names = Visitor(port).join("scripted"), itertools.count()
            finish = f"/play/api/micromouse/finish/{person.deal(LEVEL).json['deal']}"
            connection = http.client.HTTPConnection("127.0.0.1", port)
            as_json = {"Content-Type": "application/json"}
            tries = [
                (1, (413,), lambda: person.request("POST", finish, b" " * (limits.MAX_BODY_BYTES + 1), as_json)),
                (1, (400, 422), lambda: person.request("POST", finish, NESTED[:200_000], as_json)),
                (
                    1,
                    (400, 422),
                    lambda: person.request("POST", finish, json.dumps({"inputs": [[10**15, 0, 0, 0]]}), as_json),
                ),
                (1, (400, 422), lambda: Visitor(port).post("join", {"nickname": "n" * 41})),
                (100, (429,), lambda: person.deal(LEVEL)),
                (100, (429,), lambda: person.finish("none", [])),
                (1000, (429,), lambda: Visitor(port).post("join", {"nickname": f"scripted {next(names)}"})),
                (25_000, (429,), lambda: ask_again(connection)),
            ]
            seconds, missed = [], 0
            for most, statuses, attempt in tries:
                started = time.perf_counter()
                missed += not any(attempt().status in statuses for _ in range(most))
                seconds.append(time.perf_counter() - started)
        finally:
            serving.terminate()
    return figure("posts and rates under `serve`", seconds, missed)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        (here / "bin").mkdir()
        yield server(here)
        yield refused("options", option_cases(), here)
        yield refused("files of up to 10 GB unpacked, and submissions", file_cases(here), here)
        yield refused("endless, huge and nested answers, retries included", answer_cases(here), here)
