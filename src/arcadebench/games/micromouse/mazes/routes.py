"""The reference routes: the shortest way to the dock, and a few others that really differ from it."""

from itertools import pairwise

from arcadebench.games.micromouse.engine.maze import Cell, Maze, distances_from, side_towards

Route = tuple[Cell, ...]  # from the start to a dock

MOST_ROUTES = 4
MOST_OVERLAP_PERCENT = 80  # of a route's cells may lie on any one route before it
LONGEST_PERCENT = 150  # of the shortest route's length


def shortest_route(maze: Maze, start: Cell | None = None) -> Route:
    """Where there is a choice it goes straight on, or else takes the first side clockwise from up."""
    return _downhill(maze, maze.distances, start or maze.start)


def reference_routes(maze: Maze) -> list[Route]:
    """The shortest route, then the shortest ones through each cell: by length, then turns, then their cells."""
    from_start = distances_from([maze.start], maze.neighbours)
    routes = [shortest_route(maze)]
    longest = LONGEST_PERCENT * (len(routes[0]) - 1) // 100
    vias = [
        via
        for via, before in from_start.items()
        if before + maze.distances[via] <= longest and _may_add_a_route(maze, from_start, via)
    ]
    candidates = {_downhill(maze, from_start, via)[:0:-1] + shortest_route(maze, via) for via in vias}
    for route in sorted(candidates, key=lambda route: (len(route), len(corners(route)), route)):
        if len(routes) == MOST_ROUTES:
            break
        cells = set(route)
        direct = len(cells) == len(route) and len(cells.intersection(maze.docks)) == 1
        if direct and all(100 * len(cells.intersection(kept)) <= MOST_OVERLAP_PERCENT * len(cells) for kept in routes):
            routes.append(route)
    return routes


def moves(route: Route) -> list[Cell]:
    return [side_towards(cell, following) for cell, following in pairwise(route)]


def corners(route: Route) -> list[int]:
    """The places along a route at which it turns."""
    threes = enumerate(zip(route, route[2:], strict=False), 1)
    return [place for place, ((x, y), (far_x, far_y)) in threes if abs(far_x - x) != 2 and abs(far_y - y) != 2]


def _may_add_a_route(maze: Maze, from_start: dict[Cell, int], via: Cell) -> bool:
    """Not if its route would turn back here, or is that of the cell before it in the same corridor."""
    sides, to_dock = maze.neighbours(via), maze.distances
    if not (from_start[via] and to_dock[via]):
        return True
    before = min(sides, key=from_start.__getitem__)
    in_corridor = len(sides) == len(maze.neighbours(before)) == 2 and from_start[before] and to_dock[before]
    is_repeat = in_corridor and min(maze.neighbours(before), key=to_dock.__getitem__) == via
    return not is_repeat and before != min(sides, key=to_dock.__getitem__)


def _downhill(maze: Maze, distances: dict[Cell, int], cell: Cell) -> Route:
    route, ahead, neighbours = [cell], cell, maze.neighbours
    for left in reversed(range(distances[cell])):
        (x, y), sides = cell, neighbours(cell)
        for cell in (ahead, *sides) if ahead in sides else sides:
            if distances[cell] == left:
                break
        ahead = 2 * cell[0] - x, 2 * cell[1] - y
        route.append(cell)
    return tuple(route)
