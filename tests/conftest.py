import asyncio
import gc
import importlib
import os
import signal
import sys
import tempfile
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from arcadebench.cli import main
from arcadebench.contract.game import find_game, installed_games
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.tape import Drive
from arcadebench.runner import retries
from tests.few_references import QUICKEST
from tests.mocks import CACHE_VARIABLES, ROOT, Endpoint, Printed

# In a background job Ctrl-C is ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test cuts the power, and with every SDK loaded a collection takes long.
os.fsync = lambda descriptor: None
gc.set_threshold(50_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs a browser, a whole field of runs or a run of every maze is slow."""
    for item in items:
        if {"chromium", "field", "driven"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_configure(config):
    """One cache for the session, which workers and commands inherit, so the reference players are played once."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="arcadebench-cache-", ignore_cleanup_errors=True)
        os.environ.update(dict.fromkeys(CACHE_VARIABLES, folder.name))
        config.add_cleanup(folder.cleanup)


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """An empty cache, for a test that is about it or that changes what a game's code does. Gives its folder."""
    folder = tmp_path_factory.mktemp("cache")
    for name in CACHE_VARIABLES:
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """Published recordings and contest mazes, which lie beside the checkout and not in it."""
    data = Path(__file__).parents[2] / "shared" / "data"
    if not data.is_dir():
        pytest.skip("the published data is not beside this checkout")
    return data


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_TOKEN", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="module")
def physics_in_use(request):
    """The compiled physics gives the same bits much sooner. The engine's tests and stored runs get the plain one."""
    Drive.play = staticmethod(physics.play)
    if not {"engine", "formats"} & set(request.path.parts[-2:]):
        Drive.compile()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here, monkeypatch, capfd):
    """The command line in this process, in an empty directory."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["arcadebench", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Printed(ended.value.code or 0, *capfd.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def succeed(cli):
    """Like `cli`, for a command that must end with status 0."""

    def run(*arguments):
        printed = cli(*arguments)
        assert printed.status == 0, printed.err
        return printed

    return run


@pytest.fixture
def few_references(monkeypatch):
    """Sites get one quick reference player for each game."""
    for name, references in QUICKEST.items():
        monkeypatch.setattr(type(find_game(name)), "references", references)


@pytest.fixture
def endpoint():
    """Starts loopback endpoints: see `Endpoint`."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Endpoint(*arguments, **options))


@pytest.fixture
def quick_retries(monkeypatch):
    """As many tries as ever, without the waits between them."""
    monkeypatch.setattr(retries, "sleep", lambda _: asyncio.sleep(0.01))


@pytest.fixture
def guess(tmp_path_factory, monkeypatch, own_cache):
    """The toy game, found through its entry point as an installed one is."""
    source, installed = ROOT / "examples" / "guess", tmp_path_factory.mktemp("plug-ins")
    points = tomllib.loads((source / "pyproject.toml").read_text())["project"]["entry-points"]["arcadebench.games"]
    (info := installed / "arcadebench_guess-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: arcadebench-guess\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[arcadebench.games]\nguess = {points['guess']}\n")
    monkeypatch.syspath_prepend(source)
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (source, installed))))
    installed_games.cache_clear()
    yield importlib.import_module("guess")
    installed_games.cache_clear()
