"""Splits the time that a run lost against the bot by its causes.

The run is cut into slices of an eighth of a second, and each gets one cause. A slice loses its own length, less the
time that the bot takes for the headway made in it. So the losses add up to the run's time less the bot's.
"""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from arcadebench.contract.explanation import Explanation, Finding, Measure
from arcadebench.contract.records import UNFINISHED
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import Cell, Maze
from arcadebench.games.micromouse.engine.physics import State
from arcadebench.games.micromouse.engine.tape import Drive, Tape, as_seconds, start_state, tape_steps
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.mazes.routes import Route, reference_routes, shortest_route
from arcadebench.games.micromouse.protocol.turns import TimedTurn, Turn
from arcadebench.games.micromouse.recording import MouseRecording
from arcadebench.util.text import count, excerpt

_STRIDE = 15  # steps: too few to get round the end of a wall unseen, even from a pad

_good_routes = lru_cache(maxsize=256)(reference_routes)

ROUTE, WALLS, SLOW, UNREADABLE, WAITING = "route", "wall_hits", "slow", "unreadable", "waiting"
MEASURE = Measure(
    heading="Seconds lost",
    unit="seconds",
    causes={
        ROUTE: "Leaving the route",
        WALLS: "Wall hits",
        SLOW: "Driving slowly",
        UNREADABLE: "Unreadable replies",
        WAITING: "Stopping to wait and speeding up again",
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
Arrivals = Sequence[tuple[int, int]]  # each place on a route that was the furthest so far, with its step


class Sample(NamedTuple):
    step: int
    cell: Cell
    state: State


def sample(maze: Maze, tape: Tape, marks: Sequence[int]) -> Iterator[Sample]:
    """From the start to the last of the marks, which are steps in rising order, with a sample at each of them."""
    cells, width, state = maze.packed, maze.width, start_state(maze)
    step, holds, later_marks = 0, list[int](), iter(marks)
    mark = due = 0
    for steps, *controls in tape:
        end = step + steps
        while due <= end:
            before = state
            state, _ = Drive.play(state, cells, width, array("q", [*holds, due - step, *controls]))
            is_at_rest = state == before and due > step and not holds  # and so it stays, under these controls
            step, holds = due, []
            yield Sample(step, state.cell, state)
            if step == marks[-1]:
                return
            if step == mark:
                mark = next(later for later in later_marks if later > step)
            due = min(mark, step + _STRIDE)
            if is_at_rest and due < end:
                step = (due := min(mark, end)) - 1
        holds += (end - step, *controls)
        step = end


def route_taken(maze: Maze, samples: Sequence[Sample]) -> Route:
    """The cells in which the run made headway, and on from the best of them to the dock.

    Loops and dead ends are left out. So are detours, if they make it longer than the good route that it is most like.
    """
    good, cells = _good_routes(maze), _cells_passed(maze, samples)
    shares = _shares_done(maze)
    best = max(cells, key=shares.__getitem__)
    onwards = min((route[route.index(best) :] for route in good if best in route), key=len, default=None)
    route = _without_loops([*cells[: cells.index(best)], *(onwards or shortest_route(maze, best))])
    if len(route) <= len(max(good, key=lambda each: len({*each} & {*route}) / len({*each, *route}))):
        return route
    kept = [route[0]]
    for cell in route[1:]:
        is_further_on = any(cell in each and kept[-1] in each[: each.index(cell)] for each in good)
        if is_further_on or maze.distances[cell] < maze.distances[kept[-1]]:
            kept.append(cell)
    return tuple(kept)


@lru_cache(maxsize=256)
def _shares_done(maze: Maze) -> Mapping[Cell, float]:
    """How much of the way lies behind each cell. A good route may lead away from the dock for a while."""
    shares = {cell: 1 - moves / maze.distances[maze.start] for cell, moves in maze.distances.items()}
    for route in _good_routes(maze):
        shares |= {cell: max(shares[cell], place / (len(route) - 1)) for place, cell in enumerate(route)}
    return shares


def _cells_passed(maze: Maze, samples: Sequence[Sample]) -> list[Cell]:
    """Each is beside the one before, also where the robot cut across an open corner."""
    cells = [maze.start]
    for (x, y), _ in groupby(each.cell for each in samples):
        if x != cells[-1][0] and y != cells[-1][1]:
            between = [cell for cell in maze.neighbours(cells[-1]) if cell in maze.neighbours((x, y))]
            cells += sorted(between, key=lambda cell: cell in maze.docks)[:1]
        if (x, y) != cells[-1]:
            cells.append((x, y))
    return cells


def _without_loops(cells: Sequence[Cell]) -> Route:
    route: list[Cell] = []
    for cell in cells:
        if cell in route:
            del route[route.index(cell) :]
        route.append(cell)
    return tuple(route)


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


def _followed(maze: Maze, tape: Tape, idles: Sequence[_Idle] = ()) -> tuple[list[Sample], Route, Arrivals]:
    samples = list(sample(maze, tape, [*(step for idle in idles for step in idle[:2]), tape_steps(tape)]))
    route = route_taken(maze, samples)
    return samples, route, _arrivals(route, samples)


def progress(recording: MouseRecording, turns: Turns) -> float:
    """The share of its route that the robot had behind it, where it came nearest to the dock."""
    _, route, arrivals = _followed(recording.track.maze, recording.tape, list(_idles(turns)))
    return arrivals[-1][0] / (len(route) - 1)


def explain(recording: MouseRecording, turns: Turns) -> Explanation:
    track, steps, idles = recording.track, recording.result.steps, list(_idles(turns))
    samples, route, arrivals = _followed(track.maze, recording.tape, idles)
    slices = list(_slices(samples, route, arrivals, idles))
    _blame_junctions(slices)
    bot_steps_at = _bot_steps_along(track, route)
    _credit_headway(slices, arrivals, bot_steps_at)
    _blame_longer_ways(slices, route, _bot_arrivals(track)[0])

    furthest = arrivals[-1][0]
    lost = steps - round(bot_steps_at[furthest])
    split = {cause: max(0, round(sum(each.lost for each in slices if each.cause == cause))) for cause in MEASURE.causes}
    split[SLOW] += lost - sum(split.values())
    split = dict(sorted(split.items(), key=lambda item: -item[1]))
    findings = [_worst(cause, loss, slices, turns) for cause, loss in split.items() if loss >= _LEAST_TOLD]
    if split[UNREADABLE] >= _LEAST_TOLD:
        findings.insert(list(split).index(UNREADABLE) + 1, _unreadable(recording, turns))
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


def _arrivals(route: Route, samples: Sequence[Sample]) -> Arrivals:
    places, arrivals = {cell: place for place, cell in enumerate(route)}, [(0, 0)]
    for step, cell, _ in samples:
        if places.get(cell, 0) > arrivals[-1][0]:
            arrivals.append((places[cell], step))
    return arrivals


def _slices(samples: Sequence[Sample], route: Route, arrivals: Arrivals, idles: Sequence[_Idle]) -> Iterator[_Slice]:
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
def _bot_arrivals(track: Track) -> tuple[Route, Arrivals]:
    return _followed(track.maze, track.bot_tape)[1:]


def _bot_steps_along(track: Track, route: Route) -> list[float]:
    """The bot's step at each place on a route. Between the cells that both pass, its time is spread evenly."""
    bot_route, bot_arrivals = _bot_arrivals(track)
    bot_steps, known = {bot_route[place]: step for place, step in bot_arrivals}, [(0, 0)]
    for place, cell in enumerate(route[:-1]):
        if known[-1][1] < bot_steps.get(cell, 0) < track.bot_steps:
            known.append((place, bot_steps[cell]))
    known.append((len(route) - 1, track.bot_steps))
    bot_steps_at = [
        early + (late - early) * (place - first) / (last - first)
        for (first, early), (last, late) in pairwise(known)
        for place in range(first, last)
    ]
    return [*bot_steps_at, track.bot_steps]


def _credit_headway(slices: Sequence[_Slice], arrivals: Arrivals, bot_steps_at: Sequence[float]) -> None:
    """Takes the bot's time from one place to the next off the slices between them, by the headway of each."""
    earned = {place: bot_steps_at[following] - bot_steps_at[place] for (place, _), (following, _) in pairwise(arrivals)}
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
    text = f"{MEASURE.causes[cause]} cost {as_seconds(loss)}. The worst began {_moment(first.cell, first.start)}."
    return Finding(text, _reply_at(first.start, turns), first.start)


def _unreadable(recording: MouseRecording, turns: Turns) -> Finding:
    """A reply that ended by itself is quoted if there is one, since no token limit is to blame for that."""
    pairs = zip(recording.replies, turns, strict=True)
    unread = [(turn, reply) for reply, turn in pairs if not (turn.reading.segments or reply.timed_out)]
    turn, reply = min(unread, key=lambda each: each[1].stop != "ok")
    cut = sum(reply.stop == "length" for _, reply in unread)
    said = f"{len(unread):,} of {count(len(turns), 'reply', 'replies')} could not be read"
    said += f", {cut:,} of them cut off by the token limit" * bool(cut)
    return Finding(f'{said}. One was "{excerpt("" if reply.error else reply.text, 80)}"', turn.number, turn.step)


def _missed(route: Route, place: int, step: int, turns: Turns, *, is_open: bool) -> tuple[dict[str, Any], Finding]:
    cells, reply = len(route) - 1, _reply_at(step, turns)
    facts = {"cells": place, "of": cells, "cell": route[place], "time_s": step / c.STEPS_PER_SECOND, "step": reply}
    opening, gain = ("So far it", "last gained") if is_open else ("It missed the dock. It", "stopped gaining")
    got = f"{opening} got {place} of {count(cells, 'cell')} along the route"
    return facts, Finding(f"{got}, and {gain} {_moment(route[place], step)}.", reply, step)


def _moment(cell: Cell, step: int) -> str:
    return f"in cell {cell}, {as_seconds(step)} into the game"


def _reply_at(step: int, turns: Turns) -> int | None:
    return next((turn.number for turn in reversed(turns) if takes_over(turn) <= step), None)


def takes_over(turn: Turn | TimedTurn) -> float:
    """From this step on, the robot drives this reply or waits for it. That may never happen, if it had a queue."""
    if isinstance(turn, Turn) or turn.number == 1:
        return turn.step
    return min([math.inf if turn.started is None else turn.started, *(wait.start for wait in turn.waits)])
