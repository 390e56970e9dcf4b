"""How far a robot came, among drivers that all score 0."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from arcadebench import load
from arcadebench.contract.player import Answer
from examples.micromouse_endpoint import reply
from tests.simulated import Scripted, simulate


def giving_up_after(seconds, **traits):
    def script(body, _):
        clock_s = float(re.search(r"clock: ([\d.]+)", body["prompt"])[1])
        return 0, reply(body["system"], body["prompt"]) if clock_s < seconds else "t=0.5 brake=1\nt=0.5 brake=1"

    return Scripted(script, **{"spec": f"scripted:{seconds}"} | traits)


@pytest.fixture(scope="module")
def zeros(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zeros")
    return [simulate("micromouse", giving_up_after(each), out=folder / str(each)).runs[0] for each in (0, 2, 5)]


def test_the_driver_that_gets_furthest_has_the_most_progress_and_no_better_rank(zeros, succeed):
    still, near, far = (run.summary for run in zeros)
    assert still["score"] == near["score"] == far["score"] == far["campaign"] == 0
    assert 0 == still["progress"] < near["progress"] < far["progress"] < 1
    rows = succeed("board", "micromouse", zeros[0].path.parent, "--json").json["rows"]
    assert [row["rank"] for row in rows] == ["=1"] * 3
    assert re.search(rf"Progress.* {far['progress']:.0%}", succeed("board", "micromouse", zeros[2].path).out, re.S)


def test_it_is_the_share_that_explain_gives(zeros, succeed):
    for game in succeed("explain", zeros[2].path, "--json").json["games"]:
        assert game["progress"] == game["missed"]["cells"] / game["missed"]["of"]


def test_compare_tells_it_from_the_one_that_stands_still(zeros, succeed):
    paths = zeros[0].path, zeros[2].path
    (pair,) = succeed("compare", *paths, "--json").json["pairs"]
    assert (pair["better"], pair["progress"]["further"]) == (None, "scripted:5")
    assert pair["progress"]["difference"] == pytest.approx(-zeros[2].summary["progress"])
    assert pair["progress"]["interval"][1] < 0
    assert "scripted:5 gets further." in " ".join(succeed("compare", *paths).out.split())
    assert "Neither clearly gets further" in " ".join(succeed("compare", paths[1], paths[1]).out.split())


def test_it_is_not_shown_where_every_dock_was_reached(succeed):
    printed = succeed("run", "micromouse", "baseline/bot", "baseline/teacher", "--games", 1).out
    assert "Progress" not in printed + succeed("compare").out


def test_a_curve_of_zeros_shows_it(succeed, monkeypatch):
    def checkpoint(spec, *_):
        return giving_up_after(int(spec[-1]), spec=spec, fingerprint=spec)

    monkeypatch.setattr("arcadebench.runner.entrants.make_player", checkpoint)
    for step in (1, 5):
        Path(f"job/checkpoint-{step}").mkdir(parents=True)
    assert "Progress" in succeed("run", "micromouse", "hf:job", "--games", 1, "--out", "curve").out
    panels = ElementTree.parse("curve/curve.svg").findall("{*}g")
    score, progress = ([float(dot.get("cy")) for dot in each.iterfind(".//{*}circle")] for each in panels)
    assert score[0] == score[1] and progress[0] > progress[1]


def test_explain_says_in_a_line_that_nothing_could_be_read(here, succeed):
    cut, said = Answer(text="The robot", stop="length"), Answer(text="I am a robot.")
    simulate("micromouse", Scripted(lambda _, n: (0, replace(said if n % 2 else cut))), maze="1-1", insist=True)
    requests = load("run").games[0]["unreadable"]
    printed = " ".join(succeed("explain", "run").out.split())
    assert "Unreadable replies: 100% of the seconds lost, and the chief cause in 1 of 1 game." in printed
    assert f"{requests} of {requests} replies could not be read, {requests // 2} of them cut off" in printed
    assert 'One was "I am a robot."' in printed
