"""A trainer's output folder in one command, and a local model's estimate. A script stands in for each model."""

import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from arcadebench import load
from arcadebench.contract.player import OPEN_CALL, Answer, Fatal, Player, Ready, Traits
from arcadebench.errors import BadInput
from arcadebench.runner import estimate
from arcadebench.store.manifest import read_manifest
from tests.mocks import crash, greedy

SVG = "{http://www.w3.org/2000/svg}"
PLAY = "run", "snake", "hf:my job", "--clock", "paused", "--games", 2


class Checkpoint(Player):
    """Its weights say for how many steps it plays well, or how it fails."""

    loaded: list[str]
    in_memory = 0

    def __init__(self, spec):
        folder = Path(spec.removeprefix("hf:"))
        if not (folder / "model.safetensors").exists():
            raise BadInput(f"{folder}: holds no weights.")
        self.weights, self.is_open = (folder / "model.safetensors").read_text(), False
        self.traits = Traits(spec=f"hf:{folder}", fingerprint=self.weights, evidence="fingerprint", batches=True)

    async def open(self, tell, form):
        if self.weights == "torn":
            raise BadInput("It could not be loaded.")
        assert Checkpoint.in_memory == 0
        Checkpoint.in_memory, self.is_open = 1, True
        self.loaded.append(self.traits.spec.removeprefix("hf:my job/"))
        return Ready()

    async def close(self):
        Checkpoint.in_memory -= self.is_open

    async def choose(self, question):
        if self.weights == "fatal":
            raise Fatal("It ran out of memory.")
        if self.weights == "interrupted":
            raise KeyboardInterrupt
        plays_well = (OPEN_CALL.get().turn or 0) < int(self.weights)
        return Answer(choice=(greedy if plays_well else crash)(question.body()))


@pytest.fixture
def loaded(here, monkeypatch):
    monkeypatch.setattr("arcadebench.runner.entrants.make_player", lambda spec, *_: Checkpoint(spec))
    monkeypatch.setattr(Checkpoint, "loaded", [], raising=False)
    monkeypatch.setattr(Checkpoint, "in_memory", 0)
    monkeypatch.setattr("arcadebench.runner.entrants._KEY_ROUNDS", 1)
    return Checkpoint.loaded


def save(weights, job="my job"):
    for step, content in weights.items():
        (folder := Path(job, f"checkpoint-{step}" if step else "")).mkdir(parents=True, exist_ok=True)
        if content is not None:
            (folder / "model.safetensors").write_text(str(content))


def scores(printed):
    return {point["step"]: point["summary"] and point["summary"]["mean"] for point in printed.json["curve"]}


def test_checkpoints_play_in_order_and_once_and_the_printed_command_benchmarks_the_best(loaded, succeed):
    save({1000: 90, 500: 40, 1500: 60})
    printed = succeed(*PLAY, "--name", "It's mine")
    assert loaded == ["checkpoint-500", "checkpoint-1000", "checkpoint-1500"]
    assert re.search(r"checkpoint-500 .*±.*\ncheckpoint-1000 .*±.* best\ncheckpoint-1500 ", printed.out)
    save({2000: 20})
    again = succeed(*PLAY, "--name", "It's mine", "--json")
    assert loaded[3:] == ["checkpoint-2000"] and list(scores(again)) == [500, 1000, 1500, 2000]
    assert load(again.json["curve"][0]["run"]).name == "It's mine checkpoint-500"
    dots = ElementTree.parse(again.json["chart"]).findall(f".//{SVG}circle")
    assert [float(dot.get("cx")) for dot in dots] == [160, 260, 360, 460]
    by_height = sorted(zip((-float(dot.get("cy")) for dot in dots), scores(again).values(), strict=True))
    assert [score for _, score in by_height] == sorted(scores(again).values())
    assert printed.out.splitlines()[-1].strip() == again.json["command"]
    best = load(succeed(*shlex.split(again.json["command"])[1:], "--games", 1, "--json").json["run"])
    assert (best.identity.player, best.name) == ("hf:my job/checkpoint-1000", "It's mine")
    assert (best.identity.suite.kind, best.identity.settings) == ("public", {"clock": "paused"})


def test_every_job_gets_the_same_boards_and_none_of_the_benchmarks(loaded, succeed):
    def boards(job, *more):
        save({1: 5}, job)
        (point,) = succeed("run", "snake", f"hf:{job}", *PLAY[3:], *more, "--json").json["curve"]
        return {game["seed"] for game in load(point["run"]).games}

    public = {game["seed"] for game in succeed("run", "snake", "baseline/greedy", "--games", 2, "--json").json["games"]}
    assert boards("one") == boards("two") != boards("one", "--suite", "mine")
    assert not boards("one") & public and boards("one", "--seed", 7) == {7}


def test_a_checkpoint_that_fails_or_is_being_written_does_not_stop_the_others(loaded, cli):
    save({1: "torn", 2: "fatal", 3: 40, 4: None})
    printed = cli(*PLAY, "--json")
    why = [point["stopped"] for point in printed.json["curve"]]
    assert why == ["It could not be loaded.", "It ran out of memory.", None, "my job/checkpoint-4: holds no weights."]
    assert (printed.status, printed.json["best"]) == (1, "hf:my job/checkpoint-3")
    assert "It ran out of memory." in cli(*PLAY).out
    save({1: 10, 2: 20, 4: 50})
    assert cli(*PLAY).status == 0 and loaded.count("checkpoint-3") == 1


def test_a_fault_of_the_command_is_said_once(loaded, cli):
    save({1: 10, 2: 20})
    printed = cli("run", "snake", "hf:my job", "--clock", "never")
    assert (printed.status, printed.out, printed.err.count("--clock")) == (2, "", 1)


def test_deleted_checkpoints_stay_on_the_curve_until_the_training_begins_again(loaded, succeed):
    save({1: 90, 2: 20, 3: 30})
    before = scores(succeed(*PLAY, "--json"))
    shutil.rmtree("my job/checkpoint-1")
    after = succeed(*PLAY, "--json")
    assert scores(after) == before and after.json["curve"][0]["player"] is None
    assert after.json["best"] == "hf:my job/checkpoint-3" and "since deleted" in succeed(*PLAY).out
    assert succeed(*PLAY, "--games", 1, "--json").json["curve"][0]["summary"]["games"] == 1
    assert list(scores(succeed(*PLAY, "--games", 3, "--json"))) == [2, 3]
    shutil.rmtree("my job")
    save({2: 21, 4: 41})
    assert list(scores(succeed(*PLAY, "--json"))) == [2, 4]
    shutil.rmtree("my job/checkpoint-2")
    assert list(scores(succeed(*PLAY, "--json"))) == [2, 4] and loaded[-2:] == ["checkpoint-2", "checkpoint-4"]


def test_the_final_model_is_played_unless_it_is_a_checkpoint_and_can_be_benchmarked_alone(loaded, succeed):
    save({1: 20, None: 20})
    assert list(scores(succeed(*PLAY, "--json"))) == [1]
    save({None: 90})
    printed = succeed(*PLAY, "--json")
    assert list(scores(printed)) == [1, None] and "final model" in Path(printed.json["chart"]).read_text()
    alone = succeed(*shlex.split(printed.json["command"])[1:], "--games", 1, "--json")
    assert load(alone.json["run"]).identity.player_hash == "90"


def test_where_nothing_scores_none_is_the_best(loaded, succeed):
    save({1: 0, 2: "00"})
    printed = succeed(*PLAY[:5], "--seed", 1, "--out", "curve", "--json")
    assert (scores(printed), printed.json["command"], printed.json["chart"]) == ({1: 0, 2: 0}, None, "curve/curve.svg")
    assert "none is the best" in succeed(*PLAY[:5], "--seed", 1, "--out", "curve").out


def test_an_out_that_holds_one_run_is_refused(loaded, succeed, cli):
    save({1: 5})
    succeed("run", "snake", "hf:my job/checkpoint-1", *PLAY[3:], "--out", "one")
    assert "each checkpoint needs its own" in cli(*PLAY, "--out", "one").err


def test_an_interrupted_curve_is_shown_as_far_as_it_got(loaded, cli):
    save({1: 40, 2: "interrupted", 3: 50})
    printed = cli(*PLAY, "--json")
    assert printed.status == 130 and [bool(score) for score in scores(printed).values()] == [True, False, False]


@pytest.mark.slow
def test_one_page_watches_the_whole_curve(loaded, succeed):
    save({1: 5, 2: 6})
    assert succeed(*PLAY, "--watch").err.count("Watch at http://127.0.0.1") == 1


def test_an_estimate_times_one_checkpoint_and_keeps_nothing(loaded, succeed, monkeypatch):
    monkeypatch.setattr(estimate, "TIMED_S", 0)
    save({1: 30, 2: 40})
    first, second = succeed(*PLAY, "--games", 150, "--estimate", "--json").json["estimates"]
    assert first["hours"] == second["hours"] and first["hours_from"].endswith("requests timed just now")
    assert first["hours"][1] / first["hours"][0] == pytest.approx(first["calls"][1] / first["calls"][0])
    assert loaded == ["checkpoint-1"] and not Path("runs").exists()
    printed = succeed(*PLAY, "--games", 150, "--estimate").out
    assert "timed just now" in printed and "Cost" not in printed


def test_a_local_server_is_not_asked_for_an_estimate_and_gets_hours_from_its_earlier_runs(succeed, endpoint):
    server = endpoint(lambda body: {"answers": {"snake": {"choice": crash(body)}}})
    command = "run", "snake", server.url, "--clock", "paused"
    assert succeed(*command, "--estimate", "--json").json["estimates"][0]["hours"] is None and not server.requests
    manifest = read_manifest(Path(succeed(*command, "--games", 1, "--json").json["run"]))
    (after,) = succeed(*command, "--estimate", "--json").json["estimates"]
    took_s = (manifest.sittings[0].ended - manifest.sittings[0].started).total_seconds()
    assert after["hours"][0] * 3600 == pytest.approx(99 * 150 * took_s / len(server.requests))
    assert after["hours_from"] == f"{len(server.requests)} requests in its earlier runs"


def test_runs_are_listed_by_step(loaded, succeed):
    save({1000: 0, 500: "00"})
    for step in (1000, 500):
        succeed("run", "snake", f"hf:my job/checkpoint-{step}", *PLAY[3:])
    for command in (("list",), ("board", "snake"), ("compare",)):
        printed = succeed(*command).out
        assert printed.index("checkpoint-500") < printed.index("checkpoint-1000"), command
