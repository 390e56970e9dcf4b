"""`baseline/planner`: the shortest path to the apple that leaves a way to the tail.

It sees the whole body, and so knows when each of its cells comes free. It never sees the coming apples.
"""

from collections.abc import Iterator

from arcadebench.games.snake.engine import INSIDE, MOVES, OFFSETS, Move, State, distance, neighbours


def planned_moves(state: State) -> Iterator[Move]:
    """Each move must be played before the next is drawn."""
    while True:
        body = list(state.body)
        for cell in _safe_path(body, state.apple) or [_stalling_cell(state, body)]:
            yield next(move for move in MOVES if state.target(move) == cell)


def _waves(body: list[int]) -> Iterator[int]:
    """The cells that the head can first reach after 1, 2, 3 ... steps, while the tail draws in."""
    unseen = INSIDE ^ _bits(body)
    wave = 1 << body[0]
    freeing = body[1:]
    while wave:
        if freeing:
            unseen |= 1 << freeing.pop()
        wave = neighbours(wave) & unseen
        unseen ^= wave
        yield wave


def _bits(cells: list[int]) -> int:
    return sum(1 << cell for cell in cells)


def _steps_to_own_track(body: list[int]) -> int | None:
    """Once the head is on a cell that the body has left, it can follow its tail for ever."""
    track = _bits(body)
    return next((steps for steps, wave in enumerate(_waves(body), 1) if wave & track), None)


def _safe_path(body: list[int], apple: int) -> list[int] | None:
    waves = []
    for wave in _waves(body):
        if wave >> apple & 1:
            break
        waves.append(wave)
    else:
        return None
    for offsets in (OFFSETS, OFFSETS[::-1]):
        backwards = [apple]
        for wave in reversed(waves):
            backwards.append(next(backwards[-1] + offset for offset in offsets if wave >> backwards[-1] + offset & 1))
        grown = (backwards + body)[: len(body) + 1]
        if len(set(grown)) == len(grown) and _steps_to_own_track(grown):
            return backwards[::-1]
    return None


def _stalling_cell(state: State, body: list[int]) -> int:
    """With no safe path, take the long way round: that packs the body and opens the board."""

    def merit(cell: int) -> tuple[int, int]:
        moved = [cell, *body] if cell == state.apple else [cell, *body[:-1]]
        return _steps_to_own_track(moved) or 0, distance(cell, state.apple)

    cells = [cell for cell in map(state.target, MOVES) if not state.crash(cell)]
    return max(cells, key=merit, default=state.target("straight"))
