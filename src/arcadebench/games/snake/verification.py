"""Replays a recording from its seed, and refuses whatever does not follow."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import msgspec

from arcadebench.contract.adapter import read_option
from arcadebench.contract.game import Saved
from arcadebench.contract.records import Origin, Spend
from arcadebench.errors import Refused
from arcadebench.games.holds import holds_of
from arcadebench.games.snake.baselines import BASELINES, baseline_moves
from arcadebench.games.snake.clock import ERRORS_THAT_HOLD, answered_step, decided_ms, earliest_ms
from arcadebench.games.snake.engine import MOVES_TOWARDS, TICK_MS, State
from arcadebench.games.snake.modes import ENGINES
from arcadebench.games.snake.opper import OpperRecording
from arcadebench.games.snake.question import chosen_move
from arcadebench.games.snake.recording import Claim, Seed, SnakeRecording, Step, clock_of
from arcadebench.games.snake.scoring import SnakeResult
from arcadebench.util.text import is_shortened

_ROUNDING_MS = 0.05
_FIRST_CHECKED_READER = 3  # earlier runs were accepted without their replies being read again
_OPPER_TICK_MS = 1.1 * TICK_MS  # its timer drifts

_Fault = tuple[int, str]  # its step, where one past the last is the ending, and what is wrong


def walk(recording: SnakeRecording) -> Iterator[tuple[State, Step]]:
    """Each step with the state in which it is played. There is one state, which moves on as the next is drawn."""
    state = ENGINES[recording.origin.versions.rules](recording.seed)
    for step in recording.steps:
        yield state, step
        state.step(step.move)


def recording_so_far(origin: Origin, saved: Saved) -> SnakeRecording:
    seed = msgspec.json.decode(saved.board, type=Seed, strict=False)
    state, steps = ENGINES[origin.versions.rules](seed), list[Step]()
    for each in saved.answers or [msgspec.json.decode(step, type=Step) for step in saved.steps]:
        if state.end:
            raise Refused(f"step {state.steps}: a move after the game ended")
        steps.append(each if isinstance(each, Step) else answered_step(state, each, decided_ms(steps)))
        state.step(steps[-1].move)
    return SnakeRecording(origin=origin, seed=seed, steps=steps, result=Claim.of(state))


def verify(recording: SnakeRecording) -> SnakeResult:
    if not recording.steps:
        raise Refused("step 0: the moves stop, but the game is unfinished")
    moves_only = isinstance(recording, OpperRecording)
    checks = [_move_faults(recording)]
    if not moves_only:
        clock_faults = _paused_faults if clock_of(recording.origin) == "paused" else _tick_faults
        checks += [clock_faults(recording.steps), _hold_faults(recording)]
    if recording.origin.identity.adapted and recording.origin.reader_version >= _FIRST_CHECKED_READER:
        checks.append(_reading_faults(recording))
    if faults := [fault for check in checks for fault in islice(check, 1)]:
        number, fault = min(faults, key=itemgetter(0))
        raise Refused(f"step {min(number, len(recording.steps) - 1)}: {fault}")
    if moves_only:
        _check_pace(recording)
    else:
        _check_elapsed(recording)
    _check_baseline(recording)
    return result_of(recording)


def _check_pace(recording: SnakeRecording) -> None:
    """Opper's files have no send times, so each question is taken to have gone out as early as it could."""
    spare_ms = 0.0
    for number, step in enumerate(recording.steps):
        spare_ms = min(spare_ms, TICK_MS) + _OPPER_TICK_MS - step.latency_ms
        if step.late:
            spare_ms = max(spare_ms, 0.0)
        elif spare_ms < -TICK_MS:
            raise Refused(f"step {number}: it is not late, but its answer after {step.latency_ms:g} ms missed its tick")


def _check_baseline(recording: SnakeRecording) -> None:
    name = recording.origin.identity.reference
    if name not in BASELINES:
        return
    moves = baseline_moves(name, ENGINES[recording.origin.versions.rules], recording.seed)
    for number, (step, move) in enumerate(zip(recording.steps, moves, strict=False)):
        if step.move != move:
            raise Refused(f"step {number}: it moves {step.move}, but baseline/{name} moves {move}")


def _check_elapsed(recording: SnakeRecording) -> None:
    took_real_time = clock_of(recording.origin) == "wall" and not recording.origin.identity.reference
    if took_real_time and recording.elapsed_ms < (ended_ms := decided_ms(recording.steps)) - 50:
        fault = f"{ended_ms:g} ms of the wall clock cannot pass in {recording.elapsed_ms:g} ms"
        raise Refused(f"step {len(recording.steps) - 1}: {fault}")


def _move_faults(recording: SnakeRecording) -> Iterator[_Fault]:
    has_answers = not isinstance(recording, OpperRecording)
    for state, step in walk(recording):
        if state.end:
            yield state.steps, f"a move after the game ended ({state.end})"
        elif step.late:
            if step.move != state.fallback():
                yield state.steps, f"a late step moves {step.move}, but the fallback moves {state.fallback()}"
            if has_answers and chosen_move(state, step.choice):
                yield state.steps, f"marked as late ({step.late}), but it has the usable answer {step.choice!r:.40}"
            if has_answers and step.late == "unstated":
                yield state.steps, "a late step without a cause"
        elif has_answers and chosen_move(state, step.choice) != step.move:
            move = f"{step.move} ({state.direction(step.move)})"
            yield state.steps, f"the move {move} is not the recorded answer {step.choice!r:.40}"
    if not state.end:
        yield state.steps, "the moves stop, but the game is unfinished"
    elif (replayed := Claim.of(state)) != recording.result:
        yield state.steps, f"the replay gives {_words(replayed)}, but the claimed result is {_words(recording.result)}"


def _reading_faults(recording: SnakeRecording) -> Iterator[_Fault]:
    """A long reply is shortened after it was read, and cannot be read again."""
    for state, step in walk(recording):
        if state.end:
            return
        read = read_option(MOVES_TOWARDS[state.heading], step, recording.origin.reader_version)
        if read != step.choice and not is_shortened(step.text):
            yield state.steps, f"the reply reads as {read!r}, but the recorded answer is {step.choice!r:.40}"


def _paused_faults(steps: list[Step]) -> Iterator[_Fault]:
    ended_ms = 0.0
    for number, step in enumerate(steps):
        if step.late not in (None, "invalid"):
            yield number, f"the paused clock has no {step.late} steps"
        if abs(step.sent_ms - ended_ms) > _ROUNDING_MS:
            yield number, f"sent at {step.sent_ms:g} ms, but the paused clock stood at {ended_ms:g} ms"
        ended_ms = step.sent_ms + step.latency_ms


def _tick_faults(steps: list[Step]) -> Iterator[_Fault]:
    if steps[0].sent_ms:
        yield 0, f"sent at {steps[0].sent_ms:g} ms, but the clock sends it at 0 ms"
    ended_ms, tick_ms = 0.0, 0.0
    for number, step in enumerate(steps):
        if step.sent_ms < (due_ms := earliest_ms(number, ended_ms)) - _ROUNDING_MS:
            yield number, f"sent at {step.sent_ms:g} ms, but the clock sends it at {due_ms:g} ms"
        ended_ms, tick_ms = step.sent_ms + step.latency_ms, tick_ms + TICK_MS
        if step.late and step.late in ("timeout", "stall"):
            if abs(ended_ms - max(tick_ms, step.sent_ms)) > _ROUNDING_MS:
                yield number, f"timed out at {ended_ms:g} ms, but its tick was at {tick_ms:g} ms"
        elif ended_ms > tick_ms + _ROUNDING_MS:
            yield number, f"answered at {ended_ms:g} ms, after its tick at {tick_ms:g} ms"


def _hold_faults(recording: SnakeRecording) -> Iterator[_Fault]:
    """The clock stands still through a hold, and from format 2 on every stall and rate limit is one."""
    steps = recording.steps
    can_hold = recording.format > 1 and clock_of(recording.origin) != "paused"
    for number, step in enumerate(steps):
        if step.held:
            if not can_hold:
                yield number, f"a hold of {step.held} steps, which this clock cannot have"
            due_ms = earliest_ms(number, decided_ms(steps[max(0, number - 1) : number]))
            if abs(step.sent_ms - due_ms) > _ROUNDING_MS:
                yield number, f"sent at {step.sent_ms:g} ms after a hold, but the clock stood at {due_ms:g} ms"
        if step.late and recording.format > 1:
            last = steps[max(0, number + 1 - ERRORS_THAT_HOLD) : number + 1]
            if step.late in ("stall", "rate limit") or sum(each.late == "error" for each in last) == ERRORS_THAT_HOLD:
                yield number, f"a late step ({step.late}) where the clock is held"


def _words(claim: Claim) -> str:
    return f"score {claim.score} in {claim.steps} steps ({claim.end})"


def result_of(recording: SnakeRecording) -> SnakeResult:
    steps, moves_only = recording.steps, isinstance(recording, OpperRecording)
    causes, holds = Counter([step.late for step in steps if step.late]), holds_of(steps)
    # Opper's files give no cost for a late step.
    billed = [step for step in steps if not step.late or (step.cost_usd is not None if moves_only else step.billed)]
    spend = Spend.of(billed).filled_in(1 if moves_only else recording.format)
    return SnakeResult(
        board=str(recording.seed),
        seed=recording.seed,
        score=recording.result.score,
        steps=len(steps),
        end=recording.result.end,
        late=causes.total(),
        late_causes=dict(causes),
        latency_ms=round(sum([step.latency_ms for step in steps]) / (len(steps) or 1), 3),
        held=sum(holds.values()),
        holds=holds,
        cost_usd=spend.usd,
        cost_approximate=spend.is_approximate,
    )
