import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from arcadebench.contract.player import Answer
from arcadebench.site.builder import build_site
from examples.micromouse_endpoint import reply
from tests.browser import chromium, visit  # noqa: F401
from tests.games.snake.test_opper import submission
from tests.mocks import crash, editing, greedy, options
from tests.simulated import Scripted, simulate
from tests.site.pages import HOSTILE


def snake(apples, seconds, cost):
    """Eats some apples, and then runs straight on."""

    def script(body, _):
        way = greedy(body) if body["state"]["length"] < 3 + apples else crash(body)
        shares = {option: 0.8 if option == way else 0.1 for option in options(body)}
        return seconds, Answer(choice=way, probabilities=shares, cost_usd=cost, cost_source=cost and "reported")

    return Scripted(script)


def unruly_snake(body, _):
    return {1: (0.9, crash(body)), 2: (0.1, HOSTILE)}.get(body["state"]["step"], (0.1, crash(body)))


def unruly_mouse(body, call):
    """Its second turn needs a retry, and its third is unreadable twice."""
    text = HOSTILE if call in (1, 3, 4) else "t=0.5 throttle=1 steer=0.3 drift=1\nt=0.5 throttle=1"
    return 2, Answer(text=text, reasoning=HOSTILE)


def looker(_, call):
    """Each reply is half a second too late for its queue. The third times out, and the fourth cannot be read.

    Call 0 is the practice request.
    """
    text = "pardon?" if call == 4 else "t=1 throttle=1\nlook\nt=0.5 throttle=1"
    return 60 if call == 3 else 1, Answer(text=text, cost_usd=0.01, cost_source="reported")


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """A folder of scripted players' runs."""
    folder = tmp_path_factory.mktemp("field")
    for name, player in {"Zoë dear": snake(2, 0.2, 0.01), "cheap": snake(1, 0.02, 0.001)}.items():
        simulate("snake", player, out=folder / name[:2], name=name, parallel=50)
    simulate("snake", snake(0, 0.1, 0.1), out=folder / "beaten", name="beaten", parallel=50)
    simulate("snake", snake(1, 0.05, None), out=folder / "part", name="unpriced", games=3)
    simulate("snake", Scripted(unruly_snake), out=folder / "unruly-snake", name=HOSTILE, games=1)
    simulate("micromouse", Scripted(unruly_mouse), out=folder / "unruly-mouse", name=HOSTILE, games=1)
    driver = Scripted(lambda body, _: (3, Answer(text=reply(**body), cost_usd=0.01, cost_source="reported")))
    simulate("micromouse", driver, out=folder / "driver", name="driver", games=2)
    real_time = {"view": "pixels", "clock": "wall", "timeout": 5}
    simulate("micromouse", Scripted(looker), out=folder / "looker", name="driver", games=1, **real_time)
    submission(folder / "acme", 2)
    with editing(folder / "acme" / "game-01.json.gz") as game:
        game["steps"][0]["probabilities"] = {"left": 0.1, "straight": 0.2, "right": 0.7}
    return folder


@pytest.fixture(scope="session")
def built(field, tmp_path_factory) -> Path:
    site = build_site([field], tmp_path_factory.mktemp("www") / "some path" / "site")
    assert site.errors == []
    return site.index.parent


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(params=["from a file", "under a sub-path"])
def top(request, built):
    if request.param == "from a file":
        yield built.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=built.parents[1])) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some%20path/site"
        server.shutdown()
