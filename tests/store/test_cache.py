import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arcadebench.errors import Refused
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.tape import Drive
from arcadebench.games.micromouse.game import MicroMouse
from arcadebench.games.snake.game import Snake
from arcadebench.site.builder import build_site
from arcadebench.store import cache
from arcadebench.store.cache import Cache, code_version
from arcadebench.store.recordings import sha256
from examples.micromouse_endpoint import reply
from tests.games.snake.test_opper import submission
from tests.mocks import crash, editing, recordings
from tests.simulated import Scripted, simulate
from tests.site.pages import files

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def replayed(here, own_cache, few_references, monkeypatch):
    """Who played each game that is replayed in this process. Two games rank, so the references are quick."""
    players = []
    monkeypatch.setattr("arcadebench.site.workers.WORKERS", 1)
    for game in (Snake, MicroMouse):

        def counting(self, recording, replay=game.replay):
            players.append(recording.origin.identity.player)
            return replay(self, recording)

        monkeypatch.setattr(game, "replay", counting)
        monkeypatch.setattr(game, "ranking_games", 2)
    return players


def crashing(out="runs/one", games=2, **options):
    simulate(
        "snake", Scripted(lambda body, _: (0.1, crash(body)), "scripted:one"), out=Path(out), games=games, **options
    )


def built(*paths):
    site = build_site([Path(path) for path in paths or ["runs"]], Path("site"))
    assert site.errors == []
    return files(site.index.parent)


def test_a_rebuild_replays_only_new_games_and_gives_the_same_site(here, replayed):
    crashing()
    crashing("runs/private", suite="a phrase")
    simulate("micromouse", Scripted(lambda *_: (1, "t=0.05")), out=here / "runs/mouse", games=1)
    submission(here / "runs/acme", 2)
    cold = built("runs", "runs/private")
    assert {"scripted:one", "baseline/greedy", "baseline/bot"} < set(replayed)
    replayed.clear()
    assert built("runs", "runs/private") == cold and replayed == []
    crashing(games=3)
    replayed.clear()
    assert len(built("runs", "runs/private")) == len(cold) + 2
    assert replayed == ["scripted:one", "baseline/greedy"]


def test_board_uses_the_cache_and_what_proves_a_run_never_does(succeed, replayed):
    crashing()
    first = succeed("board", "snake", "--json").out
    replayed.clear()
    assert succeed("board", "snake", "--json").out == first and replayed == []
    replays = [name for name in built() if "snake/runs/" in name and name.endswith(".js")]
    assert len(replays) == 2 + 2 * 2  # the model's, and the reference player's with hints and without
    for command in (
        ["verify", "runs"],
        ["submit", "runs/one", "--name", "One", "--by", "me"],
        ["verify", "leaderboard"],
    ):
        succeed("board", "snake")
        replayed.clear()
        succeed(*command)
        assert replayed.count("scripted:one") >= 2


@pytest.mark.parametrize("name", ["recording", "manifest"])
def test_a_change_is_seen_whatever_the_size_and_time_stamps_say(cli, name):
    crashing()
    path = recordings("runs/one")[0] if name == "recording" else Path("runs/one/run.json")
    assert cli("board", "snake").status == 0
    before, content = path.stat(), bytearray(path.read_bytes())
    at = len(content) // 2 if name == "recording" else content.index(b'"sha256"') + 20
    content[at] = ord("1" if content[at] == ord("0") else "0")
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    printed = cli("board", "snake")
    assert printed.status != 0 and "Refused" in printed.err


def test_a_recording_that_changes_while_it_is_read_is_not_taken_for_the_other(monkeypatch):
    crashing()
    path, other = recordings("runs/one")
    original, verify = path.read_bytes(), cache.verify_recording
    with monkeypatch.context() as patch:
        patch.setattr(cache, "verify_recording", lambda path: verify(shutil.copy(other, path)))
        with pytest.raises(Refused, match="changed while"):
            Cache().read(path)
    path.write_bytes(original)
    assert Cache().read(path).played.origin.position == 0
    recalled = Cache().read(path)
    with editing(path) as game:
        game["elapsed_ms"] += 1
    for replay in (recalled.get_replay, recalled.played.replay):
        with pytest.raises(Refused, match="changed while"):
            replay()


@pytest.mark.parametrize("harm", ["cut", "flipped", "swapped", "folders", "a file"])
def test_a_damaged_or_unwritable_cache_only_costs_time(own_cache, harm):
    crashing()
    whole = built()
    entries = sorted(Cache().folder.iterdir())
    contents = [entry.read_bytes() for entry in entries]
    for entry, content, other in zip(entries, contents, [*contents[1:], contents[0]], strict=True):
        entry.write_bytes({"flipped": content.replace(b"1", b"2"), "swapped": other}.get(harm, content[:-9]))
        if harm == "folders":
            entry.unlink()
            entry.mkdir()
    if harm == "a file":
        shutil.rmtree(own_cache)
        own_cache.touch()
    assert built() == whole


def test_a_full_disk_leaves_nothing_behind(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    assert [Cache().remember("key", make) for make in (list, dict)] == [[], {}] and list(Cache().folder.iterdir()) == []


def test_writers_at_once_never_show_half_an_entry():
    contents = [bytes([number]) * 100_000 for number in range(4)]

    def write_and_read(content):
        with Cache() as own:
            return [own.remember(str(key), lambda: content) for key in range(20)]

    with ThreadPoolExecutor(4) as pool:
        assert set().union(*pool.map(write_and_read, contents * 2)) <= set(contents)


def test_it_is_bounded_and_only_the_user_can_read_it(monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 300)
    with Cache() as own:
        for number in range(4):
            own.remember(str(number), lambda: b"x" * 100)
            os.utime(own.folder / sha256(b"%d" % number), (number, number))
        for name in ("0" * 32, "not ours"):
            own.folder.with_name(name).mkdir()
    assert [bool(own.remember(str(number), bytes)) for number in range(4)] == [False, False, True, True]
    assert {path.name for path in own.folder.parent.iterdir()} == {own.folder.name, "not ours"}
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in [own.folder, *own.folder.iterdir()]} == {0o700, 0o600}


def test_the_version_follows_a_plug_ins_source_and_the_libraries(here, guess, monkeypatch):
    versions = [Cache().folder]
    source = Path(shutil.copy(guess.__file__, here))
    monkeypatch.setattr(guess, "__file__", str(source))
    monkeypatch.setattr(sys, "path", [str(here), *sys.path])
    for change in (lambda: source.write_text("# edited"), (here / "numpy-99.dist-info").mkdir):
        change()
        code_version.cache_clear()
        versions.append(Cache().folder)
    code_version.cache_clear()
    assert len(set(versions)) == 3


def test_a_build_of_many_runs_drives_by_the_compiled_physics_to_the_same_site(here, own_cache, monkeypatch):
    simulate("micromouse", Scripted(lambda body, _: (1, reply(**body))), out=here / "runs/mouse", games=1)
    simulate("micromouse", Scripted(lambda *_: (1, "t=1 throttle=1 steer=0.2")), out=here / "runs/wild", games=1)
    monkeypatch.setattr(Drive, "play", staticmethod(physics.play))
    monkeypatch.setattr("arcadebench.site.workers._MUCH_WORK_S", float("inf"))
    plain = built()
    assert Drive.play is physics.play
    shutil.rmtree(own_cache)
    monkeypatch.setattr("arcadebench.site.workers._MUCH_WORK_S", 0)
    assert built() == plain and Drive.play is not physics.play
