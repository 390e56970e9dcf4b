"""Micro Mouse in real time: what a screenshot costs, and what latency costs the screenshot example."""

import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import mean, median, quantiles

from arcadebench import Run, load
from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.engine.tape import Controls, Snapshot, TracedDrive
from arcadebench.games.micromouse.film import draw_frame
from arcadebench.games.micromouse.mazes.catalog import CAMPAIGN_TIERS, DAILY, RANKING_SIZE, Track, load_set
from arcadebench.games.micromouse.protocol.rulebook import REAL_TIME_PIXELS, Rulebook
from arcadebench.games.micromouse.protocol.turns import latency_steps
from benchmarks.figure import Figure, arcadebench, best_seconds
from examples.micromouse_screenshot_endpoint import reply
from tests.mocks import Endpoint, example

_LEAST_SCORES = {0.2: 55, 1: 40, 2: 25, 4: 18, 8: 10}  # by latency in seconds


def measure() -> Iterator[Figure]:
    tracks = load_set()[:RANKING_SIZE]
    times = [1000 * best_seconds(partial(draw_frame, track.maze, _at_the_dock(track)), 20) for track in tracks]
    yield Figure(
        f"Micro Mouse: drawing and encoding a screenshot with the bot's whole trail, slowest of {len(tracks)} mazes",
        f"{max(times):.1f} ms (median {median(times):.1f} ms)",
        "under 5 ms",
        max(times) < 5,
    )
    yield from (_harness_latency(), _on_the_wall_clock())
    for latency, least in _LEAST_SCORES.items():
        tiers = [
            [_example_score(track, latency) for track in tracks if track.tier == tier]
            for tier in (DAILY, *CAMPAIGN_TIERS)
        ]
        daily, campaign = mean(tiers[0]), mean(map(mean, tiers[1:]))
        docks = sum(score > 0 for scores in tiers for score in scores)
        yield Figure(
            f"Micro Mouse: the screenshot example's score at a latency of {latency:g} s",
            f"{daily:.1f} daily, {campaign:.1f} campaign, {docks} of {len(tracks)} docks",
            f"{least} or more",
            min(daily, campaign) >= least,
        )


def _wall_clock_run(url: str, folder: str) -> Run:
    arcadebench(
        "run", "micromouse", url, "--view", "pixels", "--clock", "wall", "--parallel", RANKING_SIZE, "--out", folder
    )
    return load(folder)


def _harness_latency() -> Figure:
    """Each reply looks at once, so that requests go out as often as the rules allow."""
    reply_text = {"reply": "look\nt=0.25 throttle=0.3 steer=1"}
    with Endpoint(lambda _: reply_text) as server, tempfile.TemporaryDirectory() as folder:
        recordings = _wall_clock_run(server.url, folder).recordings()
        latencies = [reply.get("latency_ms", 0) for recording in recordings for reply in recording["replies"][1:]]
    p99 = quantiles(latencies, n=100)[-1]
    return Figure(
        f"Micro Mouse: the latency that an instant endpoint is charged, 14 games at once, p99 of {len(latencies):,}",
        f"{p99:.1f} ms (median {median(latencies):.1f} ms)",
        "under 10 ms",
        p99 < 10,
    )


def _on_the_wall_clock() -> Figure:
    with example("micromouse_screenshot_endpoint.py") as url, tempfile.TemporaryDirectory() as folder:
        summary = _wall_clock_run(url, folder).summary
    return Figure(
        "Micro Mouse: the screenshot example on the wall clock, 14 games at once, verified",
        f"{summary['score']:.1f} daily, {summary['campaign']:.1f} campaign, {summary['reached']} of 14 docks",
        "55 or more, and 13 docks",
        summary["campaign"] >= 55 and summary["reached"] >= 13,
    )


def _example_score(track: Track, latency: float) -> float:
    rulebook = Rulebook(mode=REAL_TIME_PIXELS)
    run = rulebook.start_real_time(track)
    while not run.end:
        request = rulebook.request(run)
        run.take(Answer(text=reply(request.prompt, request.images[0])), latency_steps(latency))
    return 100 * track.bot_steps / run.drive.steps if run.end == "dock" else 0


def _at_the_dock(track: Track) -> Snapshot:
    drive = TracedDrive(track.maze)
    for steps, throttle, steer, switches in track.bot_tape:
        drive.hold(Controls.of(throttle, steer, switches), steps)
    return drive.snapshot()
