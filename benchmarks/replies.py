"""How fast replies are read: a plain one against reader version 1, and hostile ones against their length."""

from collections.abc import Callable, Iterator
from functools import partial

from arcadebench.games.micromouse.protocol.old_reply import read_1
from arcadebench.games.micromouse.protocol.reading.line import REAL_TIME
from arcadebench.games.micromouse.protocol.reply import read_answer
from arcadebench.reading.choices import standing_choice
from benchmarks.figure import Figure, best_seconds

PLAIN = "\n".join(f"t=0.05 throttle=1 steer={n / 20} brake=0" for n in range(20))
LONGEST = 4_000_000
HOSTILE = [
    *(
        "{",
        "[",
        "<",
        "<think>",
        " ",
        "9",
        '{"a":',
        '["',
        '[\\"\n',
        "\\boxed{",
        "<answer>",
        "answer: ",
        "wait, ",
        "<|a|>think\n",
        "if not ",
    ),
    *("| t | brake |\n", "t=1\n", "t: 1\nx: 1\n", "t=1 brake=1;", "t=1 brake=1\nso\n", '{"choice": "up"} '),
]


def growth(read: Callable[[str], object]) -> tuple[float, float]:
    """The most seconds that any hostile reply takes, and the most that 4 times its length multiplies them by."""
    times = [
        [best_seconds(partial(read, filler * (size // len(filler))), 1) for size in (LONGEST // 4, LONGEST)]
        for filler in HOSTILE
    ]
    return max(long for _, long in times), max(long / max(short, 0.05) for short, long in times)


def measure() -> Iterator[Figure]:
    old, new = (best_seconds(lambda read=read: [read(PLAIN) for _ in range(5000)]) for read in (read_1, read_answer))
    yield Figure(
        "Reading 20 plain segments, version 3 against 1", f"{new / old:.2f}x", "1.2x or less", new <= 1.2 * old
    )
    readers = {
        "Micro Mouse": partial(read_answer, limits=REAL_TIME),
        "Snake": partial(standing_choice, options=frozenset(("up", "left", "down"))),
    }
    for game, read in readers.items():
        seconds, ratio = growth(read)
        yield Figure(f"{game}: reading the slowest hostile reply of 4 MB", f"{seconds:.1f} s")
        yield Figure(f"{game}: time for 4 times as long a hostile reply", f"{ratio:.1f}x", "8x or less", ratio <= 8)
