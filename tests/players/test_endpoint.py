"""Endpoints over real sockets, well behaved and not."""

import asyncio
import itertools
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from arcadebench.contract.player import Prompt, Transient
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question
from arcadebench.options import RunOptions
from arcadebench.players import endpoint as endpoint_module
from arcadebench.players.http.parsing import parse_json, read_answer
from arcadebench.players.registry import make_player
from tests.mocks import Raw, choice, crash, example, read, recordings

QUESTION = build_question(State(1))


def everything_under(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "".join(str(path) + (json.dumps(read(path)) if path.suffix == ".gz" else path.read_text()) for path in files)


def test_a_game_on_the_wall_clock(cli, endpoint):
    server = endpoint(lambda body: choice(crash(body), usage={"input_tokens": 5}, costUsd=0.001, model="m1"))
    printed = cli("run", "snake", f"{server.url}/decide?x=1", "--games", 2, "--parallel", 2, "--out", "run", "--json")
    assert (printed.status, [game["end"] for game in printed.json["games"]]) == (0, ["wall", "wall"])
    assert {path for path, _ in server.heard} == {"/decide?x=1"}
    game = read(recordings("run")[0])
    assert game["elapsed_ms"] >= game["steps"][7]["sent_ms"] >= 6 * 275
    assert printed.json["summary"]["spent_usd"] > printed.json["summary"]["cost_usd"] == pytest.approx(0.016)
    assert "\x1b" not in printed.err and "takes about" in printed.err
    assert cli("verify", "run").status == 0


def test_the_example_endpoint_plays(cli):
    with example("snake_endpoint.py") as url:
        printed = cli("run", "snake", url, "--games", 1, "--clock", "paused", "--json")
    assert printed.json["summary"]["mean"] > 20


def endless():
    return itertools.repeat(b" " * 65536)


@pytest.mark.parametrize("game", ["snake", "micromouse"])
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: Raw(404, b"Not Found"), "HTTP 404"),
        (lambda: Raw(401, b"who?"), "BENCH_ENDPOINT_TOKEN"),
        (lambda: Raw(500, b"boom"), "HTTP 500: boom"),
        (lambda: Raw(307, headers={"Location": "/elsewhere"}), "Redirects are not followed"),
        (lambda: Raw(body=b"<!DOCTYPE html><title>Log in</title>"), "HTML"),
        (lambda: Raw(body=b'"' + b"x" * 5_000_000 + b'"'), "too large"),
        (lambda: Raw(body=endless()), "too large"),
        (lambda: {"move": "\x1b[2Jup"}, '"move"'),
    ],
)
@pytest.mark.slow
def test_a_broken_endpoint_gets_a_clear_message_and_no_score(cli, endpoint, quick_retries, game, answer, words):
    printed = cli("run", game, endpoint(lambda _: answer()).url, "--json")
    assert (printed.status, printed.json["games"]) == (1, [])
    assert words in printed.err and "\x1b" not in printed.err and len(printed.err) < 1000
    assert cli("board", game, "--json").json["rows"] == []


def test_an_answer_that_drips_for_ever(cli, endpoint, monkeypatch):
    monkeypatch.setattr(endpoint_module, "CHOICE_BODY_S", 0.05)
    server = endpoint(lambda _: Raw(body=(time.sleep(0.01) or b" " for _ in range(1000))))
    assert "did not end it" in cli("run", "snake", server.url).err


def test_a_dead_endpoint_does_not_block_the_corrected_command(cli, endpoint):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        printed = cli("run", "snake", f"http://127.0.0.1:{unheard.getsockname()[1]}", "--out", "run")
    assert (printed.status, printed.out) == (1, "")
    assert "Is the server running" in printed.err
    live = endpoint(lambda body: choice(crash(body)))
    assert cli("run", "snake", live.url, "--out", "run", "--games", 1, "--clock", "paused").status == 0


@pytest.mark.parametrize("url", ["http://", "http://localhost:port", "localhost:8787", "ftp://localhost"])
def test_a_malformed_url(cli, url):
    printed = cli("run", "snake", url)
    assert printed.status == 2 and "http" in printed.err


def test_a_server_that_dies_mid_run(cli, endpoint, quick_retries):
    def behave(body):
        server.dead = len(server.requests) >= 6 + 8 + 3
        return choice(crash(body))

    server = endpoint(behave)
    command = ("run", "snake", server.url, "--games", 3, "--parallel", 1, "--clock", "fast")
    printed = cli(*command)
    assert printed.status == 1 and "UNFINISHED: 1 of 3 games" in printed.out and "same command" in printed.err
    server.behave, server.dead = lambda body: choice(crash(body)), False
    summary = cli(*command, "--json").json["summary"]
    assert (summary["games"], summary["reused"], summary["aborted"]) == (3, 1, 0)


def test_a_changed_model_stops_the_run(cli, endpoint):
    server = endpoint(lambda body: choice(crash(body), model="monday" if len(server.in_games) <= 10 else "tuesday"))
    command = ("run", "snake", server.url, "--clock", "paused", "--parallel", 1, "--games", 2, "--json")
    printed = cli(*command)
    assert (printed.status, len(printed.json["games"])) == (1, 1) and "from monday to tuesday" in printed.err
    again = cli(*command)
    assert (again.status, again.json["summary"]["reused"]) == (0, 0) and again.json["run"] != printed.json["run"]


def test_no_credential_reaches_a_file_or_a_message(cli, endpoint, here, monkeypatch):
    def behave(body):
        echo = f"{server.heard[-1][0]} {server.heard[-1][1]['Authorization']}"
        return (
            {"reply": f"t=0.5\n{echo}", "usage": {"note": echo}}
            if len(server.requests) % 3
            else Raw(401, echo.encode())
        )

    server = endpoint(behave)
    url = server.url.replace("//", "//me:canary-password@") + "/?api_key=canary-query"
    printed = [cli("run", "micromouse", url, "--json")]
    assert server.heard[0][1]["Authorization"].startswith("Basic ")
    monkeypatch.setenv("BENCH_ENDPOINT_TOKEN", "canary-token\n")
    printed.append(cli("run", "micromouse", url.replace("canary-query", "canary-rotated"), "--resume"))
    assert server.heard[-1][1]["Authorization"] == "Bearer canary-token"
    assert "2 saved answers" in printed[1].err
    assert "canary" not in str(printed) + everything_under(here)


@pytest.mark.parametrize(
    "extras",
    [
        '"usage": "lots", "costUsd": "free", "model": 5',
        '"usage": {"input_tokens": NaN}, "costUsd": NaN',
        '"usage": {"input_tokens": 1e999}, "costUsd": -1',
        '"usage": {"\\ud800": 1}, "costUsd": true',
    ],
)
def test_malformed_optional_fields_are_dropped(extras):
    body = '\ufeff{"answers": {"snake": {"choice": "up", "probabilities": {"up": "high"}}}, ' + extras + "}"
    answer = read_answer("it", QUESTION, parse_json("it", body.encode()))
    assert (answer.choice, answer.probabilities, answer.usage, answer.cost_usd, answer.model) == ("up", *[None] * 4)


def test_a_null_reply_is_the_models_and_a_missing_one_is_the_endpoints():
    assert read_answer("it", Prompt("", ""), {"reply": None}).text == ""
    with pytest.raises(Transient, match='without a "reply"'):
        read_answer("it", Prompt("", ""), {"text": "t=0.5"})


async def test_after_a_cancelled_request_the_next_finds_a_connection_already_accepted(endpoint):
    accepted, used, hold = [], [], threading.Event()

    def behave(_):
        used.append(threading.current_thread())
        if len(used) == 2:
            hold.wait()
        return choice("up")

    server = endpoint(behave)
    finish = server.finish_request
    server.finish_request = lambda *given: (accepted.append(threading.current_thread()), finish(*given))
    player = make_player(server.url, RunOptions(), "choose")
    await player.open(print, {})
    await player.choose(QUESTION)
    await player.keep_ready(1)
    late = asyncio.create_task(player.choose(QUESTION))
    while len(used) < 2 or len(accepted) < 3:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    ready = list(accepted)
    late.cancel()
    await asyncio.wait([late])
    await player.choose(QUESTION)
    hold.set()
    await player.close()
    assert used[2] is not used[1] and used[2] in ready


@pytest.mark.parametrize("version", ["HTTP/1.0", "HTTP/1.1"])
@pytest.mark.slow
def test_spare_connections_do_not_jam_a_single_threaded_server(cli, version):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = version

        def do_POST(self):
            body = json.dumps(choice(crash(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))))
            time.sleep(0.04)
            self.wfile.write(f"{version} 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        printed = cli(
            "run", "snake", f"http://127.0.0.1:{server.server_port}", "--games", 2, "--clock", "paused", "--timeout", 20
        )
        server.shutdown()
    assert printed.status == 0 and "Trying again" not in printed.err
