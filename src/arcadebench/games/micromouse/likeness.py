"""Which reference player a tape drives like."""

from collections.abc import Iterator
from itertools import chain, islice, repeat, takewhile

from arcadebench.contract.likeness import Likeness, sketch
from arcadebench.games.micromouse.drivers.baselines import BASELINES, random_segments, reference_replies
from arcadebench.games.micromouse.drivers.pilot import Pilot
from arcadebench.games.micromouse.engine.tape import Drive, Tape, tape_steps
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.protocol.reply import read_answer

_STRETCH = 3  # holds
_BLOCK = 6  # steps in a reply's shortest segment
_SLACK = 5  # hundredths of a control
_TEACHERS_LEAST = 0.85  # of the bot's pace
_MISS_SHARE, _EARLY_MISSES = 0.05, 3


def likeness(track: Track, tape: Tape, *, reached: bool) -> Likeness:
    is_expert = reached and tape_steps(tape) * _TEACHERS_LEAST <= track.bot_steps  # only then is numba worth loading
    names = (name for name in BASELINES if name != "teacher" or is_expert)
    follows = tuple(name for name in names if _follows(tape, _reference_inputs(name, track)))
    return Likeness(sketch(tape, _STRETCH), follows, plain=not (reached or follows))


def _inputs(tape: Tape) -> Iterator[tuple[int, int]]:
    """Each step's throttle and steer."""
    return chain.from_iterable(repeat((hold.throttle, hold.steer), hold.steps) for hold in tape)


def _reference_inputs(name: str, track: Track) -> Iterator[tuple[int, int]]:
    """They are worked out only as far as they are read, which is seldom more than a second."""
    if name == "bot":
        yield from _inputs(track.bot_tape)
    elif name == "random":
        for steps, controls in chain.from_iterable(random_segments(track)):
            yield from repeat((controls.throttle, controls.steer), steps)
    elif name == "teacher":
        drive = Drive(track.maze)
        for reply in takewhile(lambda _: not drive.docked, reference_replies(name, track, drive)):
            for steps, controls in read_answer(reply).segments:
                yield from repeat((controls.throttle, controls.steer), drive.hold(controls, steps))
    else:
        drive, pilot = Drive(track.maze), Pilot(track.maze)
        while not drive.docked:
            drive.hold(controls := pilot.controls(drive.state), 1)
            yield controls.throttle, controls.steer


def _follows(tape: Tape, theirs: Iterator[tuple[int, int]]) -> bool:
    """Whether throttle and steer keep to the reference player's, as closely as segments allow, until one run ends."""
    near, misses = list(islice(theirs, _BLOCK)), 0
    for block, inputs in enumerate(islice(_inputs(tape), 0, None, _BLOCK)):
        if not near:
            break
        for value, values in zip(inputs, zip(*near, strict=True), strict=True):
            misses += not min(values) - _SLACK <= value <= max(values) + _SLACK
        if misses > _EARLY_MISSES + _MISS_SHARE * block:
            return False
        following = list(islice(theirs, _BLOCK))
        near = following and near[-_BLOCK:] + following
    return misses <= _MISS_SHARE * tape_steps(tape) / _BLOCK
