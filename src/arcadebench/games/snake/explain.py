"""Why a game of Snake ended, and at which step that was settled."""

from itertools import accumulate
from operator import or_

from arcadebench.contract.explanation import Explanation, Finding, Measure
from arcadebench.contract.records import UNFINISHED
from arcadebench.games.snake.engine import CELLS, MAX_STEPS, MOVES, OFFSETS, STARVE_STEPS, STRIDE, neighbours, position
from arcadebench.games.snake.recording import SnakeRecording
from arcadebench.games.snake.verification import walk
from arcadebench.util.text import count

MEASURE = Measure(
    heading="Steps lost",
    unit="steps",
    causes={"blunder": "Blunder", "trapped": "Trapped", "late": "Late", "starved": "Starved", "survived": "Survived"},
    note=f"Steps lost are those of a game's {MAX_STEPS:,} that it did not live to play.",
)
MOST_POSITIONS = 500  # that one search for a way out looks at
_DARK = sum(1 << cell for cell in CELLS if sum(position(cell)) % 2)

_Verdict = tuple[str, int, str]  # the cause, its step, and a sentence


def explain(recording: SnakeRecording) -> Explanation:
    steps, end = len(recording.steps), recording.result.end
    if end == UNFINISHED:
        late = sum(bool(step.late) for step in recording.steps)
        text = f"It is alive after {count(steps, 'step')}, {late or 'none'} of them late."
        return Explanation(MEASURE, None, {}, [Finding(text, steps - 1, steps - 1)], {"step": steps - 1})
    if end in ("steps", "full"):
        cause, step, text = "survived", steps - 1, "it filled the board." if end == "full" else "it played every step."
    else:
        cause, step, text = _starved(recording) if end == "starved" else _crashed(recording)
    lost = 0 if cause == "survived" else MAX_STEPS - steps
    finding = Finding(f"{MEASURE.causes[cause]}: {text}", step, step)
    return Explanation(MEASURE, cause, {cause: lost}, [finding], {"step": step})


def _starved(recording: SnakeRecording) -> _Verdict:
    """The fallback steers for no apple, so hunger is the player's own only if it made most of the moves."""
    last, first = len(recording.steps) - 1, len(recording.steps) - STARVE_STEPS
    hunger = f"no apple in the {STARVE_STEPS} steps from {first} to {last}"
    late = [number for number in range(first, last + 1) if recording.steps[number].late]
    if 2 * len(late) > STARVE_STEPS:
        return "late", late[0], f"it ate {hunger}, and the fallback played {len(late)} of them."
    return "starved", last, f"it ate {hunger}."


def _crashed(recording: SnakeRecording) -> _Verdict:
    """The crash is a blunder only if another move had a way out. A free cell in a closed pocket just puts it off."""
    last, track, seen = len(recording.steps) - 1, list[int](), []
    for state, step in walk(recording):
        track += [state.body[0]] if track else reversed(state.body)
        seen.append((len(track), len(state.body), state.free, state.apple))
        if state.steps == last:
            went, cells = state.direction(step.move), {state.direction(move): state.target(move) for move in MOVES}

    def had_way_out(number: int, by: int) -> bool:
        stop, length, free, apple = seen[number]
        return can_escape(track[stop - length : stop], free, apple, MAX_STEPS - number, by)

    if safe := [direction for direction, cell in cells.items() if had_way_out(last, by=1 << cell)]:
        into = "the wall" if recording.result.end == "wall" else "itself"
        return "blunder", last, f"at step {last} it went {went} into {into}, when {' or '.join(safe)} was safe."
    # Going back from the crash, the move that it made is known to lead to no way out, so only the others are tried.
    made = track[-last:]
    number = next((number for number in range(last - 1, 0, -1) if had_way_out(number, by=~(1 << made[number]))), 0)
    ending = f"gave up its last way out, and it crashed {count(last - number, 'step')} later."
    if late := recording.steps[number].late:
        return "late", number, f"step {number} had no usable answer ({late}). The fallback {ending}"
    return "trapped", number, f"at step {number} its move {ending}"


def can_escape(body: list[int], free: int, apple: int, steps_left: int, by: int = ~0) -> bool:
    """Whether the head can get onto a cell that the body has left, from where it can follow its tail for ever.

    `body` runs from tail to head, and the first move is to a cell of `by`. Lasting out the game is an escape too.
    Apples that are yet to appear are left out, since the player could not know of them.
    """
    left_after = list(accumulate((1 << cell for cell in body), or_, initial=0))
    tried: set[tuple[int, int]] = set()

    def exits(steps: int, room: int) -> int:
        """The body's cells that can be entered at this step. Once the apple is gone, the tail is a step behind."""
        return left_after[min(steps - (not room >> apple & 1), len(body))]

    def search(head: int, room: int, steps: int) -> bool:
        if (head, room) in tried or len(tried) >= MOST_POSITIONS:
            return False
        tried.add((head, room))
        wave, unseen, reached = 1 << head, room, steps
        while wave:  # by the shortest ways first
            if reached >= steps_left or (around := neighbours(wave)) & exits(reached + 1, unseen):
                return True
            wave = around & unseen
            unseen ^= wave
            reached += 1
        pocket = room ^ unseen
        longest = steps + _longest_path(head, pocket)
        if longest < steps_left and not neighbours(pocket | 1 << head) & exits(longest + 1, room):
            return False
        return go_on(head, room, room, steps)  # it may still wind about until an exit opens

    def go_on(head: int, choices: int, room: int, steps: int) -> bool:
        """Keeping to the edges wastes the fewest cells, so that is tried first."""
        ahead = [head + offset for offset in OFFSETS if choices >> head + offset & 1]
        ahead.sort(key=lambda cell: (neighbours(1 << cell) & room).bit_count())
        return any(search(cell, room ^ 1 << cell, steps + 1) for cell in ahead)

    choices = neighbours(1 << body[-1]) & by
    return bool(choices & left_after[1]) or go_on(body[-1], choices & free, free, 0)


def _longest_path(head: int, pocket: int) -> int:
    """An upper bound: a path enters at most one dead end, and alternates between the colours of a chessboard."""
    cells = pocket | 1 << head
    left, right, up, down = cells << 1, cells >> 1, cells << STRIDE, cells >> STRIDE
    passable = pocket & (left & right | up & down | (left | right) & (up | down))
    alike = (passable & (_DARK if _DARK >> head & 1 else ~_DARK)).bit_count()
    return min(2 * (passable.bit_count() - alike), 2 * alike + 1) + bool(pocket)
