"""Splits the time that a run lost against the bot by its causes.

The run is cut into slices of an eighth of a second, and each gets one cause. A slice loses its own length, less the
time that the bot takes for the headway made in it. So the losses add up to the run's time less the bot's.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from arcadebench.contract.explanation import Explanation, Finding, Measure
from arcadebench.contract.records import UNFINISHED
from arcadebench.games.micromouse.course import Sample, route_taken, sample
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import Cell
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.mazes.routes import Route
from arcadebench.games.micromouse.protocol.realtime import TimedTurn
from arcadebench.games.micromouse.protocol.turns import Turn
from arcadebench.games.micromouse.recording import MouseRecording
from arcadebench.util.text import count

ROUTE, WALLS, SLOW, UNREADABLE, WAITING = "route", "wall_hits", "slow", "unreadable", "waiting"
MEASURE = Measure(
    heading="Seconds lost",
    unit="seconds",
    causes={
        ROUTE: "Leaving the route",
        WALLS: "Wall hits",
        SLOW: "Driving slowly",
        UNREADABLE: "Unreadable replies",
        WAITING: "Waiting",
    },
    note="Time is lost against the bot. Where the dock was missed, that is against the bot's time for getting as far.",
    parts=c.STEPS_PER_SECOND,
)

_RECOVERY_STEPS = round(c.TOP_SPEED / c.ACCELERATION * c.STEPS_PER_SECOND)  # from rest to top speed
_REGAINED = 0.95  # of the speed before a setback
_PINNED_SPEED = 0.05  # cells/s
_WRONG_TURN_STEPS = c.STEPS_PER_SECOND // 2  # less time off the route than this is only a wide corner
_LEAST_TOLD = c.STEPS_PER_SECOND // 10  # a smaller loss is in the split, but is no finding

Turns = Sequence[Turn | TimedTurn]


class _Idle(NamedTuple):
    """Steps in which no reply was driving."""

    start: int
    stop: int
    cause: str


@dataclass(slots=True)
class _Slice:
    start: int
    cell: Cell
    place: int  # on the route, of the furthest cell so far
    cause: str
    steps: int
    lost: float  # steps
    headway: float  # cells


def explain(recording: MouseRecording, turns: Turns) -> Explanation:
    track, steps = recording.track, recording.result.steps
    idles = list(_idles(turns))
    samples = sample(track.maze, recording.tape, [*(step for idle in idles for step in idle[:2]), steps])
    route = route_taken(track.maze, samples)
    arrivals = _arrivals(route, samples)
    slices = list(_slices(samples, route, arrivals, idles))
    _blame_junctions(slices)
    pars = _pars(track, route)
    _credit_headway(slices, arrivals, pars)
    _blame_longer_ways(slices, route, _bot_arrivals(track)[0])

    furthest = arrivals[-1][0]
    lost = steps - round(pars[furthest])
    split = {cause: max(0, round(sum(each.lost for each in slices if each.cause == cause))) for cause in MEASURE.causes}
    split[SLOW] += lost - sum(split.values())
    split = dict(sorted(split.items(), key=lambda item: -item[1]))
    findings = [_worst(cause, loss, slices, turns) for cause, loss in split.items() if loss >= _LEAST_TOLD]
    missed = None
    if recording.result.end != "dock":
        missed, finding = _missed(route, *arrivals[-1], turns, is_open=recording.result.end == UNFINISHED)
        findings.insert(0, finding)
    facts = {
        "time_lost_s": lost / c.STEPS_PER_SECOND,
        "split_s": {cause: loss / c.STEPS_PER_SECOND for cause, loss in split.items()},
        "time_lost_steps": lost,
        "split_steps": split,
        "missed": missed,
    }
    cause = next((cause for cause, loss in split.items() if loss > 0), None)
    return Explanation(MEASURE, cause, split, findings or [Finding("It kept up with the bot.", None, 0)], facts)


def _idles(turns: Turns) -> Iterator[_Idle]:
    """In real time, an unreadable reply is to blame for as much waiting as it put the next request off by."""
    put_off = 0
    for turn in turns:
        if isinstance(turn, Turn):
            if turn.coasted:
                yield _Idle(turn.step, turn.step + turn.steps, UNREADABLE)
            continue
        if not turn.reading.segments and turn.stop != "timeout":
            put_off += turn.steps
        for wait in turn.waits:
            blamed = min(put_off, len(wait))
            put_off -= blamed
            if blamed:
                yield _Idle(wait.start, wait.start + blamed, UNREADABLE)
            if blamed < len(wait):
                yield _Idle(wait.start + blamed, wait.stop, WAITING)
        if turn.reading.segments:
            put_off = 0


def _arrivals(route: Route, samples: Sequence[Sample]) -> list[tuple[int, int]]:
    """Each place on the route that was the furthest so far, with the step at which the run got there."""
    places, arrivals = {cell: place for place, cell in enumerate(route)}, [(0, 0)]
    for step, cell, _ in samples:
        if places.get(cell, 0) > arrivals[-1][0]:
            arrivals.append((places[cell], step))
    return arrivals


def _slices(
    samples: Sequence[Sample], route: Route, arrivals: Sequence[tuple[int, int]], idles: Sequence[_Idle]
) -> Iterator[_Slice]:
    """A setback is also to blame for getting back up to speed, and an idle spell for a hit that came in it."""
    arrived, coming = {step: place for place, step in arrivals}, list(reversed(idles))
    place, nearest, aim = 0, 0.0, (0.0, 0.0)
    setback, speed_before, blamed_until = SLOW, 0.0, 0
    for (start, cell, before), (stop, next_cell, after) in pairwise(samples):
        if start in arrived:
            place = arrived[start]
            ahead = route[min(place + 1, len(route) - 1)]
            aim = ahead[0] + 0.5, ahead[1] + 0.5
            nearest = math.dist(before[:2], aim)
        while coming and coming[-1].stop <= start:
            coming.pop()
        is_on_route = route[place] in (cell, next_cell) or stop in arrived
        is_at_wall = after.touching or after.wall_hits > before.wall_hits
        if start >= blamed_until or (before.speed >= _REGAINED * speed_before and not before.touching):
            setback, speed_before = SLOW, before.speed
        is_backing_out = setback == WALLS and (after.speed < 0 or (place > 0 and cell == route[place - 1]))

        cause = None
        if coming and coming[-1].start <= start:
            cause = coming[-1].cause
        elif is_on_route and is_at_wall and before.touching and setback in (UNREADABLE, WAITING):
            pass
        elif is_backing_out or (is_at_wall and (is_on_route or abs(after.speed) < _PINNED_SPEED)):
            cause = WALLS
        elif not is_on_route:
            cause = ROUTE
        if cause:
            setback, blamed_until = cause, stop + _RECOVERY_STEPS

        headway = max(0.0, nearest - math.dist(after[:2], aim)) if is_on_route else 0.0
        nearest -= headway
        yield _Slice(start, cell, place, setback, stop - start, stop - start, headway)


def _blame_junctions(slices: Sequence[_Slice]) -> None:
    """Slowing for a wrong turn, and turning back after it, both happen in the cell where the route was left."""
    for _, group in groupby(slices, key=lambda each: each.place):
        leg = list(group)
        if sum(each.lost for each in leg if each.cause == ROUTE) >= _WRONG_TURN_STEPS:
            for each in leg:
                each.cause = ROUTE if each.cause == SLOW else each.cause


def _blame_longer_ways(slices: list[_Slice], route: Route, bot_route: Route) -> None:
    """Where a run went round by more cells than the bot, the time that it took for those belongs to the fork."""
    shared = [(place, bot_route.index(cell)) for place, cell in enumerate(route[:-1]) if cell in bot_route]
    for (fork, bot_fork), (join, bot_join) in pairwise([*shared, (len(route) - 1, len(bot_route) - 1)]):
        extra = 1 - (bot_join - bot_fork) / (join - fork)
        way = [each for each in slices if fork <= each.place < join and each.cause == SLOW] if extra > 0 else []
        if (lost := sum(each.lost for each in way)) > 0:
            blamed = min(lost, min(extra, 1) * sum(each.steps for each in way))
            for each in way:
                each.lost *= 1 - blamed / lost
            slices.insert(slices.index(way[0]), replace(way[0], cause=ROUTE, lost=blamed))


@lru_cache(maxsize=256)
def _bot_arrivals(track: Track) -> tuple[Route, list[tuple[int, int]]]:
    samples = sample(track.maze, track.bot_tape, [track.bot_steps])
    route = route_taken(track.maze, samples)
    return route, _arrivals(route, samples)


def _pars(track: Track, route: Route) -> list[float]:
    """The bot's step at each place on a route. Between the cells that both pass, its time is spread evenly."""
    bot_route, bot_arrivals = _bot_arrivals(track)
    bot_steps, known = {bot_route[place]: step for place, step in bot_arrivals}, [(0, 0)]
    for place, cell in enumerate(route[:-1]):
        if known[-1][1] < bot_steps.get(cell, 0) < track.bot_steps:
            known.append((place, bot_steps[cell]))
    known.append((len(route) - 1, track.bot_steps))
    pars = [
        early + (late - early) * (place - first) / (last - first)
        for (first, early), (last, late) in pairwise(known)
        for place in range(first, last)
    ]
    return [*pars, track.bot_steps]


def _credit_headway(slices: Sequence[_Slice], arrivals: Sequence[tuple[int, int]], pars: Sequence[float]) -> None:
    """Takes the bot's time from one place to the next off the slices between them, by the headway of each."""
    earned = {place: pars[following] - pars[place] for (place, _), (following, _) in pairwise(arrivals)}
    for place, group in groupby(slices, key=lambda each: each.place):
        leg = list(group)
        headway = sum(each.headway for each in leg)
        for each in leg:
            each.lost -= earned.get(place, 0) * (each.headway / headway if headway else 1 / len(leg))


def _worst(cause: str, loss: int, slices: Sequence[_Slice], turns: Turns) -> Finding:
    """A cause's loss, at the start of its costliest spell. Slowness has no spells, so it goes cell by cell."""
    spells = groupby(slices, key=lambda each: (each.cause, each.place if cause == SLOW else 0))
    own = (list(spell) for (blamed, _), spell in spells if blamed == cause)
    first = max(own, key=lambda spell: sum(each.lost for each in spell), default=slices)[0]
    text = f"{MEASURE.causes[cause]} cost {_seconds(loss)}, most at {_seconds(first.start)} in cell {first.cell}."
    return Finding(text, _reply_at(first.start, turns), first.start)


def _missed(route: Route, place: int, step: int, turns: Turns, *, is_open: bool) -> tuple[dict[str, Any], Finding]:
    cells, reply = len(route) - 1, _reply_at(step, turns)
    facts = {"cells": place, "of": cells, "cell": route[place], "time_s": step / c.STEPS_PER_SECOND, "step": reply}
    opening, gain = ("So far it", "last gained") if is_open else ("It missed the dock. It", "stopped gaining")
    got = f"{opening} got {place} of {count(cells, 'cell')} along the route"
    return facts, Finding(f"{got}, and {gain} at {_seconds(step)} in cell {route[place]}.", reply, step)


def _reply_at(step: int, turns: Turns) -> int | None:
    return next((turn.number for turn in reversed(turns) if takes_over(turn) <= step), None)


def takes_over(turn: Turn | TimedTurn) -> float:
    """From this step on, the robot drives this reply or waits for it. That may never happen, if it had a queue."""
    if isinstance(turn, Turn) or turn.number == 1:
        return turn.step
    return min([math.inf if turn.started is None else turn.started, *(wait.start for wait in turn.waits)])


def _seconds(steps: int) -> str:
    return f"{steps / c.STEPS_PER_SECOND:.2f} s"
