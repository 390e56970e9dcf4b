"""What the commands print is quick to read, and can be pasted into a README or a paper."""

import re

import pytest

from tests.mocks import ROOT, crash, greedy
from tests.simulated import Scripted, simulate

LONG = "openrouter:some-long-laboratory/Wide-Model-72B-Instruct-Preview-2027"
MARKUP = r"[a](b) *c* | <i> _d_ & 100% $e$ #{f} \g ~^"


@pytest.fixture
def played(succeed):
    for name in (LONG, "short"):
        succeed(
            "run", "micromouse", "baseline/pilot", "--games", 7, "--name", name, "--clock", "wall", "--view", "pixels"
        )
    lucky = Scripted(lambda body, call: (0.1, greedy(body) if call < 30 else crash(body)))
    simulate("snake", lucky, games=3, parallel=1, name=MARKUP, out="runs/lucky")


def test_everything_fits_in_100_columns_and_details_bring_back_the_rest(played, succeed):
    board = "board", "micromouse", "--clock", "wall", "--view", "pixels"
    run = "run", "micromouse", "baseline/pilot", "--games", 7, "--name", LONG, "--clock", "wall", "--view", "pixels"
    for command in (board, run, (*run, "--estimate"), ("compare",), ("explain", "runs/lucky"), ("board", "snake")):
        assert max(map(len, succeed(*command).out.splitlines())) <= 100, command
    for command in (board, run):
        brief, whole = succeed(*command).out, succeed(*command, "--details").out
        assert brief.count("The score is speed") == 1 and "Beat the median" not in whole
        assert all(heading in whole and heading not in brief for heading in ("Cost per maze", "Wall hits"))
    assert re.match(r"\s*Score\b|\s*Player\s+(the bot|Score)", succeed(*run).out)
    assert "Held" not in succeed("board", "snake").out and "Held" in succeed("board", "snake", "--details").out


def test_no_interval_of_apples_starts_below_zero(played, succeed):
    (row,) = succeed("board", "snake", "--json").json["rows"]
    assert 0 < row["mean"] < 2 * row["std_error"] and row["mean_interval"][0] == 0
    assert f"{row['mean']:.2f} (0.00 to {row['mean'] + 2 * row['std_error']:.2f})" in succeed("board", "snake").out


def test_names_are_escaped_in_markdown_and_latex(played, succeed):
    assert (
        r"| \[a\](b) \*c\* \| \<i\> \_d\_ \& 100% \$e\$ \#{f} \\g \~^ |" in succeed("board", "snake", "--markdown").out
    )
    latex = succeed("board", "snake", "--latex").out
    assert (
        r"{[}a{]}(b) {*}c{*} \textbar{} \textless{}i\textgreater{} \_d\_ \& 100\% \$e\$ \#\{f\} \textbackslash{}g"
        in latex
    )
    columns = len(re.search(r"tabular\}\{(\w+)", latex)[1])
    assert {line.count(" & ") + 1 for line in latex.splitlines() if line.endswith(r"\\")} == {columns}


def test_pace_has_a_narrow_interval_where_the_score_allows_for_a_miss(succeed):
    run = succeed("run", "micromouse", "baseline/pilot", "--json").json
    scores, summary = [game["score"] for game in run["games"] if game["tier"] == "daily"], run["summary"]
    mean = sum(scores) / 6
    half_width = 2.5706 * (sum((score - mean) ** 2 for score in scores) / 5 / 6) ** 0.5
    assert summary["pace_interval"] == pytest.approx([mean - half_width, mean + half_width], abs=1e-3)
    assert summary["score"] - summary["score_interval"][0] > 5 * half_width


@pytest.mark.slow
def test_the_demo_is_one_screen(succeed, here):
    (here / "leaderboard").symlink_to(ROOT / "leaderboard")
    printed = succeed("demo")
    lines = [line for line in (printed.err + printed.out).splitlines() if "file:" not in line]
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert all(part in printed.out for part in ("MiniLM", "baseline/bot", "index.html", "arcadebench run"))
