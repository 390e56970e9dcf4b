"""Micro Mouse's teacher and the reward, at full size. Tests run the same trials at a small one."""

import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from msgspec.structs import replace

import arcadebench
from arcadebench.contract.coach import named_state
from arcadebench.contract.game import find_game
from arcadebench.contract.player import Answer
from arcadebench.exports.export import export
from arcadebench.games.micromouse.coach import state_text
from arcadebench.games.micromouse.drivers.teacher import teacher_reply
from arcadebench.games.micromouse.engine.physics import at_rest
from arcadebench.games.micromouse.engine.tape import Controls, Drive
from arcadebench.games.micromouse.mazes.catalog import Track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.micromouse.scoring import maze_score
from arcadebench.training import reply_reward
from benchmarks.figure import Figure

PRIVATE_MAZES = 28
STRAYS = 1000


class Lesson(NamedTuple):
    state: str
    reply: str
    seconds: float  # that the teacher took


class Taught(NamedTuple):
    track: Track
    score: float
    lessons: list[Lesson]


def teach(track: Track, astray: random.Random | None = None) -> Taught:
    """The teacher's game through the protocol: from the start, or from wherever random driving left the robot."""
    turns, lessons = Rulebook().start_paused(track), []
    drive = turns.drive
    if astray:
        drive.state = _driven_at_random(track, astray).state
    while not turns.end:
        started = time.process_time()
        reply = teacher_reply(track.maze, drive.state)
        seconds = time.process_time() - started
        lessons.append(Lesson(named_state("micromouse", state_text(drive)), reply, seconds))
        reading = turns.take(Answer(text=reply)).reading
        assert not (reading.clamped or reading.cut or reading.skipped)
    return Taught(track, maze_score(track.bot_steps, drive.steps if drive.docked else None), lessons)


def _driven_at_random(track: Track, dice: random.Random) -> Drive:
    """Random driving gets nowhere, so it starts in any cell, facing any way."""
    while True:
        drive = Drive(track.maze)
        x, y = dice.choice(list(track.maze.distances))
        drive.state = at_rest(x + 0.5, y + 0.5, *dice.choice([(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)]))
        for _ in range(dice.randint(3, 25)):
            switches = (dice.random() < share for share in (0.15, 0.2, 0.05))
            drive.hold(Controls(dice.randint(30, 100), dice.randint(-100, 100), *switches), dice.randint(6, 60))
        if not drive.docked:
            return drive


def worse_replies(reply: str) -> list[str]:
    """Braking, reversing, a wrong turn and prose, less any that drives just as the reply does: reversing can be right.

    The wrong turn keeps the reply's pedals, and steers fully to the side that the reply steers less to.
    """
    segments = Rulebook().read(reply).segments
    lock = -100 if sum(steps * controls.steer for steps, controls in segments) > 0 else 100
    others = (
        "t=0.5 brake=1\nt=0.5 brake=1",
        "t=0.5 throttle=1 reverse=1\nt=0.5 throttle=1 reverse=1",
        "\n".join(write_segment(Segment(steps, replace(controls, steer=lock))) for steps, controls in segments),
        "I will drive carefully towards the dock.",
    )
    return [other for other in others if _each_step(other) != _each_step(reply)]


def _each_step(reply: str) -> list[Controls]:
    return [controls for steps, controls in Rulebook().read(reply).segments for _ in range(steps)]


def share_ranked_first(lessons: Sequence[Lesson]) -> float:
    """Of the states, the share in which the teacher's reply beats all the worse ones."""
    groups = ((lesson.state, [lesson.reply, *worse_replies(lesson.reply)]) for lesson in lessons)
    rewards = (reply_reward(replies, [state] * len(replies)) for state, replies in groups)
    return mean(teachers > max(others) for teachers, *others in rewards)


def measure() -> Iterator[Figure]:
    game, dice = find_game("micromouse"), random.Random(0)
    teach(game.fresh_board(0, 0))  # compiles
    public = [teach(track) for track in load_set()]
    private = [teach(game.fresh_board(place, dice.getrandbits(31))) for place in range(PRIVATE_MAZES)]
    docks = sum(taught.score > 0 for taught in public)
    yield Figure("Teacher: docks reached", f"{docks} of {len(public)}", "all", docks == len(public))
    scores = {tier: mean(taught.score for taught in public if taught.track.tier == tier) for tier in TIERS}
    scores[f"{PRIVATE_MAZES} private mazes"] = mean(taught.score for taught in private)
    listed = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
    yield Figure("Teacher: score against the bot", listed, "85 or more on each", min(scores.values()) >= 85)

    strays = [teach(dice.choice(load_set()), dice) for _ in range(STRAYS)]
    docks = sum(taught.score > 0 for taught in strays)
    yield Figure("Teacher: docks reached after random driving", f"{docks:,} of {STRAYS:,}", "all", docks == STRAYS)

    lessons = [lesson for taught in public for lesson in taught.lessons]
    segments = mean(len(lesson.reply.splitlines()) for lesson in lessons)
    yield Figure("Teacher: segments per reply", f"{segments:.1f}", "6 at most", segments <= 6)
    times = [1000 * lesson.seconds for taught in public + private + strays for lesson in taught.lessons]
    spread = f"{max(times):.0f} ms at most, of {len(times):,} (median {median(times):.1f} ms)"
    yield Figure("Teacher: CPU time per reply, once compiled", spread, "under 50 ms", max(times) < 50)

    for where, states in ("the teacher's games", lessons), ("random driving", [each.lessons[0] for each in strays]):
        share = share_ranked_first(states)
        yield Figure(
            f"Reward: the teacher beats braking, reversing, a wrong turn and prose, in states from {where}",
            f"{share:.1%} of {len(states):,}",
            "95% or more",
            share >= 0.95,
        )
    yield _reward_speed([teach(game.fresh_board(place, place + 1)).lessons for place in range(PRIVATE_MAZES)], dice)
    yield _labelling_speed()


def _labelling_speed() -> Figure:
    """The whole export, replay included, of states that the teacher would never have reached."""
    with tempfile.TemporaryDirectory() as scratch:
        run = arcadebench.run("micromouse", "baseline/random", suite="labels", out=f"{scratch}/run", quiet=True)
        started = time.process_time()
        states = export(run.path, Path(scratch, "chat.jsonl"), "chat", label="baseline/teacher").lines
        rate = states / (time.process_time() - started)
    return Figure(f"Labels: states a CPU second, over {states:,}", f"{rate:,.0f}", "100", rate >= 100)


def _reward_speed(games: list[list[Lesson]], dice: random.Random) -> Figure:
    """The hardest case: shuffled, one reply to each state, and mazes that must first be worked out."""
    from arcadebench.games.micromouse.drivers import teacher

    lessons = [lesson for game in games for lesson in game]
    dice.shuffle(lessons)
    teacher._reference_guides.cache_clear()
    teacher._guide_from.cache_clear()
    started = time.process_time()
    reply_reward([lesson.reply for lesson in lessons], [lesson.state for lesson in lessons])
    rate = len(lessons) / (time.process_time() - started)
    return Figure(
        "Reward: Micro Mouse replies scored on one core, on new mazes", f"{rate:,.0f} per second", "1,000", rate >= 1000
    )
