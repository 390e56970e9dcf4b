"""Draws mazes from a seed, with integers only, so that a seed means the same maze everywhere."""

import hashlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from arcadebench.games.micromouse.engine.maze import ICE, MUD, PADS, PLAIN, Cell, Maze
from arcadebench.games.micromouse.mazes import layout
from arcadebench.games.micromouse.mazes.routes import Route, corners, moves, reference_routes

T = TypeVar("T")
Span = tuple[int, int]  # least and most
Floors = dict[Cell, str]


class Tier(NamedTuple):
    name: str
    side: int
    route_length: Span  # moves along the shortest route
    ice_patches: Span = (0, 0)
    mud_cells: Span = (0, 0)
    pads: Span = (0, 0)


TIERS = {
    "daily": Tier("Daily mazes", 7, (23, 29), ice_patches=(1, 1), mud_cells=(1, 1), pads=(1, 2)),
    "workbench": Tier("Workbench", 6, (20, 28)),
    "cold-storage": Tier("Cold Storage", 6, (15, 22), ice_patches=(1, 2), mud_cells=(1, 2)),
    "fast-lane": Tier("Fast Lane", 6, (18, 25), ice_patches=(1, 1), mud_cells=(1, 1), pads=(2, 3)),
    "night-shift": Tier("Night Shift", 8, (31, 41), ice_patches=(1, 2), mud_cells=(1, 2), pads=(1, 3)),
}


class Dice:
    """Seeded by a text's SHA-256."""

    def __init__(self, seed: str) -> None:
        self.state = array("q", divmod(int.from_bytes(hashlib.sha256(seed.encode()).digest()[:8], "big"), 2**32))

    def below(self, limit: int) -> int:
        return layout.below(self.state, limit)

    def within(self, span: Span) -> int:
        return span[0] + self.below(span[1] - span[0] + 1)

    def pick(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]


def candidates(tier: str, seed: int | str, lay_out: Callable[..., Any] = layout.lay_out) -> Iterator[Maze]:
    """The endless series of a seed's mazes. The seed's track is the first of them that the bot accepts."""
    dice, side = Dice(f"{tier}/{seed}"), TIERS[tier].side
    while True:
        walls, *ends = lay_out(dice.state, side, *TIERS[tier].route_length)
        rows = tuple("".join(map("{:x}".format, walls[first : first + side])) for first in range(0, len(walls), side))
        start, dock = ((cell % side, cell // side) for cell in ends)
        if maze := _with_floors(Maze(rows, (PLAIN * side,) * side, start, (dock,)), TIERS[tier], dice):
            yield maze


def _with_floors(maze: Maze, tier: Tier, dice: Dice) -> Maze | None:
    if len(routes := reference_routes(maze)) < 2:
        return None
    floors = dict.fromkeys((maze.start, *maze.docks), PLAIN)
    _lay_pads(floors, routes, dice.within(tier.pads), dice)
    pads = {cell for cell, floor in floors.items() if floor != PLAIN}
    if tier.pads[0] and (len(pads) < tier.pads[0] or pads.isdisjoint(routes[0])):
        return None
    _lay_mud(floors, routes, dice.within(tier.mud_cells), dice)
    _lay_ice(floors, routes, dice.within(tier.ice_patches), dice)
    if tier.mud_cells[0] and not {ICE, MUD} <= set(floors.values()):
        return None
    if not floors.keys() - {maze.start, *maze.docks}:
        return maze
    span = range(tier.side)
    return replace(maze, floors=tuple("".join(floors.get((x, y), PLAIN) for x in span) for y in span))


def _lay_pads(floors: Floors, routes: list[Route], count: int, dice: Dice) -> None:
    """A pad opens a straight, where the robot is still slow and has room to use the speed. That room stays plain."""
    for route in routes:
        ends = [0, *corners(route), len(route) - 1]
        straights = [route[first : last + 1] for first, last in pairwise(ends) if last - first >= 3]
        for straight in dice.shuffled(straights):
            turned_off = any(straight[1] in other and straight[2] not in other for other in routes)
            if count and not turned_off and not any(cell in floors for cell in straight[1:-1]):
                floors.update(dict.fromkeys(straight[2:-1], PLAIN))
                floors[straight[1]] = PADS[moves(straight)[0]]
                count -= 1


def _lay_mud(floors: Floors, routes: list[Route], count: int, dice: Dice) -> None:
    """The first mud is on the shortest route only, so that going round may pay. Any more is on any route."""
    places = [cell for cell in routes[0] if cell not in routes[1]]
    for _ in range(count):
        if free := [cell for cell in places if cell not in floors]:
            floors[dice.pick(free)] = MUD
        places = [cell for route in routes for cell in route]


def _lay_ice(floors: Floors, routes: list[Route], count: int, dice: Dice) -> None:
    """Ice covers a corner and the cell before it, where a driver wants to brake."""
    patches = [route[place - 1 : place + 1] for route in routes[:2] for place in corners(route)]
    for patch in dice.shuffled(patches):
        if count and not any(cell in floors for cell in patch):
            floors.update(dict.fromkeys(patch, ICE))
            count -= 1
