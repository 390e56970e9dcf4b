"""Lays out a maze's corridors. Most tries fail, so these are kernels: they run as they are, or compiled, alike.

A cell is an index, row by row. `ways` has four places for each cell's open neighbours, in the order of joining.
"""

from collections.abc import MutableSequence

Dice = MutableSequence[int]  # the high and the low half of Knuth's 64-bit linear congruential generator

LEAST_LOOPS, MOST_LOOPS = 3, 5
LEAST_LOOP = 8  # cells; a smaller loop is only a wide corridor
STRAIGHT_ON_PERCENT = 30  # of the time a corridor goes straight on, if it can, before any other side is considered

_HALF = 2**32 - 1
_TIMES_HIGH, _TIMES_LOW = divmod(6364136223846793005, 2**32)
_PLUS_HIGH, _PLUS_LOW = divmod(1442695040888963407, 2**32)


def below(dice: Dice, limit: int) -> int:
    low = dice[1] * _TIMES_LOW + _PLUS_LOW
    dice[0] = ((low >> 32) + dice[1] * _TIMES_HIGH + dice[0] * _TIMES_LOW + _PLUS_HIGH) & _HALF
    dice[1] = low & _HALF
    return (dice[0] * limit + (dice[1] * limit >> 32)) >> 32


def lay_out(dice: Dice, side: int, least: int, most: int, _sources: object = None) -> tuple[list[int], int, int]:
    """Corridors with loops, and a start and a dock in two dead ends that are `least` to `most` moves apart.

    Gives each cell's walls as bits, the start and the dock.
    """
    ways, order, moves = [0] * (4 * side * side), [0] * (side * side), [0] * (side * side)  # used by every try
    while True:
        carve(ways, side, dice, order)
        missing = add_loops(ways, side, dice, order, moves)
        ends = [(0, 0)][:0]  # numba needs to know what an empty list will hold
        for dock in range(0 if missing else side * side):
            if ways[4 * dock + 1] < 0:
                for place in range(spread(ways, dock, most, order, moves)):
                    if moves[order[place]] >= least and ways[4 * order[place] + 1] < 0:
                        ends.append((order[place], dock))
        if len(ends):
            start, dock = ends[below(dice, len(ends))]
            return [walls_of(ways, side, cell) for cell in range(side * side)], start, dock


def neighbour(cell: int, way: int, side: int) -> int:
    """Clockwise from up, or -1 beyond the edge."""
    row = int((cell + 0.5) * (1 / side))  # cell // side, without the slow whole-number division
    x, y = cell - row * side + (way == 1) - (way == 3), row + (way == 2) - (way == 0)
    return y * side + x if 0 <= x < side and 0 <= y < side else -1


def carve(ways: list[int], side: int, dice: Dice, trail: list[int]) -> None:
    """A depth-first walk that joins every cell."""
    for place in range(len(ways)):
        ways[place] = -1
    trail[0], depth, choices = below(dice, side * side), 0, [0] * 4
    while depth >= 0:
        cell, count, can_go_on = trail[depth], 0, False
        ahead = 2 * cell - trail[max(0, depth - 1)]
        for way in range(4):
            other = neighbour(cell, way, side)
            if other >= 0 and ways[4 * other] < 0:
                choices[count], count, can_go_on = other, count + 1, can_go_on or other == ahead
        depth += 1 if count else -1
        if count:
            goes_on = can_go_on and below(dice, 100) < STRAIGHT_ON_PERCENT
            trail[depth] = ahead if goes_on else choices[below(dice, count)]
            join(ways, cell, trail[depth])


def add_loops(ways: list[int], side: int, dice: Dice, order: list[int], moves: list[int]) -> int:
    """Opens walls in a shuffled order. Gives how many loops found no room."""
    loops = LEAST_LOOPS + below(dice, MOST_LOOPS - LEAST_LOOPS + 1)
    walls = list(range(2 * side * side))  # each cell's right and lower one
    for left in range(len(walls), 0, -1):
        drawn = below(dice, left)
        if loops:
            cell, lower = divmod(walls.pop(drawn), 2)
            other = neighbour(cell, 1 + lower, side)
            if other >= 0 and spread(ways, cell, LEAST_LOOP - 2, order, moves) and moves[other] < 0:
                join(ways, cell, other)
                loops -= 1
    return loops


def join(ways: list[int], cell: int, other: int) -> None:
    for one, two in ((cell, other), (other, cell)):
        place = 4 * one
        while ways[place] >= 0:
            place += 1
        ways[place] = two


def spread(ways: list[int], source: int, most: int, order: list[int], moves: list[int]) -> int:
    """Writes the cells within so many moves, nearest first, and each cell's moves or -1. Gives how many there are."""
    for cell in range(len(moves)):
        moves[cell] = -1
    order[0], moves[source], known = source, 0, 1
    for done in range(len(order)):
        cell = order[done]
        if done == known or moves[cell] == most:
            break
        for place in range(4 * cell, 4 * cell + 4):
            other = ways[place]
            if other >= 0 and moves[other] < 0:
                order[known], moves[other] = other, moves[cell] + 1
                known += 1
    return known


def walls_of(ways: list[int], side: int, cell: int) -> int:
    """As in `Maze.walls`."""
    walls = 15
    for way in range(4):
        other = neighbour(cell, way, side)
        if other >= 0 and other in ways[4 * cell : 4 * cell + 4]:
            walls -= 1 << way
    return walls
