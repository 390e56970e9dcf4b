"""Real time through the whole harness, on simulated time."""

import base64
from pathlib import Path

import pytest

from arcadebench import ArcadeError, load
from arcadebench.conformance import check_game
from arcadebench.contract.player import Answer, Fatal, RateLimited, Transient
from tests.mocks import editing, example, recordings
from tests.simulated import Listener, Scripted, freeze, simulate

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here")]
QUEUEING = "t=1 throttle=0.3 steer=1\nlook\nt=2 throttle=0.3 steer=1"
STOPPING = "t=3 throttle=0.3 steer=1"
TINY = "o---o---o---o\n| S       G |\no---o---o---o\n"


def drive(script, out="run", **options):
    """`script` counts from the game's first request. Gives the outcome and the game's calls."""
    warm_up = options.setdefault("clock", None if "latency" in options else "wall") == "wall"
    player = Scripted(lambda body, call: (0.1, STOPPING) if call < warm_up else script(call - warm_up))
    return simulate("micromouse", player, games=1, out=out, **options), player.calls[warm_up:]


def game(out="run"):
    return next(load(out).recordings())


def test_each_request_goes_out_at_its_true_moment():
    _, calls = drive(lambda call: (5 if call == 0 else 0.5, QUEUEING))
    assert [time - calls[0][0] for time, _ in calls[:4]] == pytest.approx([0, 6, 9, 12])
    assert [reply["latency_steps"] for reply in game()["replies"][:2]] == [600, 60]


def test_replies_that_come_in_time_drive_the_same_tape_under_any_jitter():
    drive(lambda call: (0.1, QUEUEING), out="steady")
    drive(lambda call: (call * 0.731 % 2, QUEUEING))
    assert game()["tape"] == game("steady")["tape"] and load("run").summary["waiting_share"] == 0


def test_waiting_counts_in_the_time_and_a_game_replays_from_its_latencies():
    (run,) = drive(lambda _: (1, STOPPING))[0].runs
    assert run.games[0]["end"] == "driving" and run.games[0]["waiting_s"] == run.games[0]["replies"] - 1
    assert load("run").summary == run.summary and run.summary["seconds_per_reply"] == 1


def interrupted(call):
    if call == 6:
        freeze(5)
    return 1, {2: RateLimited("slow", 30), 3: Transient("oops"), 9: Fatal("no credit")}.get(call, STOPPING)


@pytest.mark.parametrize("timing", [{"latency": 1}, {"clock": "wall"}])
def test_a_hold_a_stall_and_a_restart_change_nothing(timing):
    drive(lambda _: (1, STOPPING), out="unbroken", **timing)
    assert drive(interrupted, **timing)[0].stop
    _, calls = drive(lambda _: (1, STOPPING), **timing)
    assert game()["tape"] == game("unbroken")["tape"] and len(calls) < len(game()["replies"]) - 5
    assert load("run").games[0]["held"] == (2 if "clock" in timing else 0)  # the rate limit, and the spent credit


def test_a_fixed_latency_never_waits():
    _, calls = drive(lambda _: (0.01, STOPPING), latency=8)
    assert calls[-1][0] - calls[0][0] < 1 and load("run").summary["seconds_per_reply"] == pytest.approx(8)


def test_a_short_lag_of_ours_at_the_answer_is_not_charged():
    def script(call):
        if call == 3:
            freeze(0.1)
        return 0, STOPPING

    _, calls = drive(script)
    assert len(calls) == len(game()["replies"]) and game()["replies"][3]["latency_steps"] <= 2


def test_a_timeout_is_an_unreadable_reply_with_that_latency_and_is_paid_for():
    drive(lambda call: (99 if call == 2 else 1, Answer(text=STOPPING, cost_usd=0.01)), timeout=20)
    reply, (result,) = game()["replies"][2], load("run").games
    assert (reply["timed_out"], reply["latency_steps"], result["unreadable"], result["held"]) == (True, 2400, 1, 0)
    assert "timed out" in game()["replies"][3]["prompt"] and result["cost_approximate"]


@pytest.mark.parametrize(("every", "reason"), [(99, None), (5, "of its requests held")])
def test_only_real_time_pixels_rank_and_not_with_over_five_percent_held(every, reason, succeed, monkeypatch):
    listener = Listener()
    outcome, _ = drive(
        lambda call: (1, STOPPING if (call + 1) % every else Transient("oops")), view="pixels", watcher=listener
    )
    monkeypatch.setattr(outcome.runs[0].game, "ranking_games", 1)
    (row,) = succeed("board", "micromouse", "run", "--view", "pixels", "--clock", "wall", "--json").json["rows"]
    assert row["rank"] == "1" if reason is None else reason in row["unranked"]
    assert any("over 5% held" in line for line in listener.told) == bool(reason)


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        ({"latency_ms": 10}, "its latency gives 2"),
        ({"latency_steps": 2}, "its latency gives 120"),
        ({"latency_ms": 10, "latency_steps": 2}, "the prompt is not"),
        ({"text": "t=3 throttle=1"}, "is not"),
        ({"timed_out": True}, "the prompt is not"),
    ],
)
def test_an_edited_latency_or_reply_is_refused(edit, refusal):
    drive(lambda _: (1, STOPPING))
    with editing(recordings("run")[0]) as recording:
        recording["replies"][2].update(edit)
    with pytest.raises(ArcadeError, match=refusal):
        load("run")


@pytest.mark.parametrize("timing", [{"clock": "paused"}, {"clock": "wall"}, {"latency": 2}])
def test_show_writes_the_very_pictures_that_were_sent(timing, succeed):
    Path("tiny.txt").write_text(TINY)
    _, calls = drive(lambda _: (0.2, "t=0.5 throttle=1\nt=0.5 throttle=1"), view="pixels", maze="tiny.txt", **timing)
    assert "reached the dock" in succeed("show", recordings("run")[0], "--frames", "frames").out
    sent = [base64.b64decode(body["images"][0]["data"]) for _, body in calls]
    assert len(sent) > 1 and [path.read_bytes() for path in sorted(Path("frames").iterdir())] == sent
    assert not any(word in body["prompt"] for _, body in calls for word in ("position", "heading", "route", "MAZE"))


def test_a_game_without_pictures_has_no_frames(cli):
    drive(lambda _: (1, STOPPING))
    printed = cli("show", recordings("run")[0], "--frames", "frames")
    assert printed.status == 2 and "no pictures" in printed.err and not Path("frames").exists()


def test_the_new_modes_conform():
    Path("tiny.txt").write_text(TINY)
    check_game(
        "micromouse", lambda _: "t=1 throttle=1\nlook\nt=1 throttle=1", view="pixels", latency=0.5, maze="tiny.txt"
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--view", "sound"], "text or pixels"),
        (["--clock", "fast"], "paused or wall"),
        (["--latency", "1", "--clock", "wall"], "one of them"),
        (["--latency", "nan"], "0 to 600"),
        (["--latency", "-1"], "0 to 600"),
    ],
)
def test_a_mode_that_does_not_exist_is_refused(cli, flags, words):
    for command in (["run", "micromouse", "baseline/bot"], ["board", "micromouse"]):
        printed = cli(*command, *flags)
        assert printed.status == 2 and words in printed.err


def test_a_models_modes_stand_side_by_side_with_what_it_loses(succeed):
    with example("micromouse_endpoint.py") as text, example("micromouse_screenshot_endpoint.py") as pixels:
        modes = {"a": [text], "b": [pixels, "--view", "pixels"], "c": [pixels, "--view", "pixels", "--latency", 4]}
        runs = [
            succeed("run", "micromouse", *flags, "--games", 1, "--name", "One", "--out", f"runs/{out}", "--json").json
            for out, flags in modes.items()
        ]
    paused, seeing, slow = (run["summary"]["score"] for run in runs)
    board = succeed("board", "micromouse", "--json").json
    (across,) = board["across_modes"]
    assert [row["view"] for row in board["rows"]] == ["text"] and list(across["scores"].values()) == [
        paused,
        seeing,
        slow,
    ]
    assert across["loses"] == {"sight": paused - seeing, "time": seeing - slow, "both": paused - slow}
    out = succeed("board", "micromouse").out
    assert "Lost to" not in out and "arcadebench board micromouse --view pixels --latency 4" in out
    losses = [round(paused, 1) - round(seeing, 1), round(seeing, 1) - round(slow, 1)]
    assert "{:.1f} {:.1f}".format(*losses) in " ".join(succeed("board", "micromouse", "--view", "pixels").out.split())
    (pair,) = succeed("compare", "runs/b", "runs/c", "--json").json["pairs"]
    assert pair["across_modes"][0]["loses"] == {"time": seeing - slow} and pair["cautions"]


def test_an_estimate_counts_the_picture(succeed, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "dummy")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    command = ("run", "micromouse", "google:gemini-3-pro", "anthropic:claude-sonnet-5-5", "--estimate", "--json")
    tokens = [
        [each["input_tokens"] for each in succeed(*command, "--view", view).json["estimates"]]
        for view in ("text", "pixels")
    ]
    assert [google - anthropic for google, anthropic in tokens] == [0, 1120 - 576]
