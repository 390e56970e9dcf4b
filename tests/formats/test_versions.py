"""A release with a second prompt and a second reader, and what it does with the runs of the first."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from arcadebench import load
from arcadebench.contract.adapter import CHOICE_READERS
from arcadebench.games.micromouse.protocol.old_reply import read_1
from arcadebench.games.micromouse.protocol.rulebook import READERS, WORDINGS
from arcadebench.games.snake.modes import QUESTIONS
from arcadebench.store.manifest import default_folder
from tests.formats.test_runs import RUNS, V1, V1_MODEL, holds
from tests.mocks import crash, editing, read, recordings
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
NEW = " This sentence is new."
STILL = "t=0.5\nt=0.5"


@pytest.fixture
def new_prompts(monkeypatch):
    (system, prompt), question = WORDINGS["text", False][1], QUESTIONS[1]
    monkeypatch.setitem(WORDINGS["text", False], 2, (lambda: system() + NEW, lambda turns: prompt(turns) + NEW))
    monkeypatch.setitem(QUESTIONS, 2, lambda state: replace(question(state), instructions=NEW))


def add_reader(monkeypatch):
    """It reads `floor it` as full throttle, which no released reader does."""
    version = max(READERS) + 1
    monkeypatch.setitem(READERS, version, lambda text: read_1(text.replace("floor it", "throttle=1")))
    return version


def mouse(text=STILL):
    return Scripted(lambda *_: (1, text), model=V1_MODEL)


def snake():
    return Scripted(lambda body, _: (0.1, crash(body)), model=V1_MODEL)


def test_a_new_run_plays_under_the_newest_versions(new_prompts, monkeypatch):
    reader, player = add_reader(monkeypatch), mouse("t=0.5 floor it")
    simulate("micromouse", player, games=1)
    (recording,) = load("run").recordings()
    assert (recording["origin"]["identity"]["prompt_version"], recording["origin"]["reader_version"]) == (2, reader)
    assert all(body["system"].endswith(NEW) and body["prompt"].endswith(NEW) for _, body in player.calls)
    assert recording["tape"][0][1] == 100
    simulate("snake", player := snake(), games=1, out="snake")
    assert {body["questions"]["snake"]["instructions"] for _, body in player.calls} == {NEW}
    assert len(load("snake").games) == 1


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_verifies_shows_and_exports_in_its_own_words(name, cli, request, monkeypatch):
    def views():
        assert cli("export", V1 / name, "--out", "lines.jsonl").status == 0
        return Path("lines.jsonl").read_text(), cli("show", recordings(V1 / name)[0]).out

    before = views()
    request.getfixturevalue("new_prompts")
    add_reader(monkeypatch)
    assert views() == before and NEW not in "".join(before)
    run = load(V1 / name)
    assert holds({"games": run.games, "summary": run.summary}, read(V1 / "runs.json")[name])
    (row,) = cli("board", run.game.name, V1 / name, "--json").json["rows"]
    assert "an older version of the rules or prompt" in row["unranked"]


@pytest.mark.parametrize("out", ["mine", None])
@pytest.mark.parametrize(("name", "make", "games"), [("snake-run", snake, 3), ("micromouse-run", mouse, 2)])
def test_the_same_command_goes_on_under_the_old_versions(name, make, games, out, new_prompts, monkeypatch):
    add_reader(monkeypatch)
    stored = load(V1 / name)
    folder = shutil.copytree(V1 / name, Path(out or default_folder(stored.identity)))
    player, listener = make(), Listener()
    (run,) = simulate(stored.game.name, player, games=games, out=out, watcher=listener).runs
    assert (run.path, run.reused, len(load(folder).games)) == (folder, games - 1, games)
    assert player.calls and NEW not in json.dumps(player.calls)
    assert any("prompt version 1 (the newest is 2)" in line and "--fresh" in line for line in listener.told)

    (fresh,) = simulate(stored.game.name, make(), games=1, out=out, fresh=True).runs
    (again,) = simulate(stored.game.name, make(), games=1, out=out).runs
    assert (fresh.reused, fresh.identity.prompt_version, again.reused, again.path) == (0, 2, 1, fresh.path)
    assert len(load(f"{folder}-old-1").games) == games


@pytest.mark.parametrize(("line", "marked"), [("t=0.5 floor it", True), ("Off we go.", False)])
def test_a_new_reader_keeps_a_runs_rank_and_marks_it_only_if_a_reply_reads_otherwise(line, marked, monkeypatch, cli):
    monkeypatch.setattr(load(V1 / "micromouse-run").game, "ranking_games", 1)
    (old,) = simulate("micromouse", mouse(f"{line}\n{STILL}"), games=1, out=None).runs
    add_reader(monkeypatch)
    (row,) = cli("board", "micromouse", "--json").json["rows"]
    assert (row["rank"], any("older reader" in mark for mark in row["marks"])) == ("1", marked)
    (resumed,) = simulate("micromouse", mouse(f"{line}\n{STILL}"), games=2, out=None).runs
    assert (resumed.path, resumed.reused) == (old.path, 1)
    assert len({recording["origin"]["reader_version"] for recording in load(old.path).recordings()}) == 1


@pytest.mark.parametrize("marked", [True, False])
def test_the_same_holds_for_a_chat_model_that_chooses(marked, monkeypatch, cli):
    player = Scripted(lambda body, _: (0.1, "right" if "- right:" in body["prompt"] else "up"))
    player.having(adapted=True)
    simulate("snake", player, games=1)
    newest = max(CHOICE_READERS)
    monkeypatch.setitem(CHOICE_READERS, newest + 1, (lambda *_: "up") if marked else CHOICE_READERS[newest])
    (row,) = cli("board", "snake", "run", "--json").json["rows"]
    assert any("older reader" in mark for mark in row["marks"]) == marked


def test_a_recording_cannot_change_its_reader(monkeypatch, cli):
    simulate("micromouse", mouse(), games=1)
    with editing(recordings("run")[0]) as game:
        game["origin"]["reader_version"] += 1
    assert "Upgrade arcadebench" in cli("verify", "run").err
    add_reader(monkeypatch)
    assert "not those in run.json" in cli("verify", "run").err
