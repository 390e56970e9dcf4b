"""Plays Snake with a model or a baseline, and decides when a failure is ours and not the model's."""

import asyncio
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from arcadebench.contract.adapter import as_prompt
from arcadebench.contract.player import Answer, Question, RateLimited, Request, Transient
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import ModelClient, Referee, RefereeContext, Stopped
from arcadebench.games.realtime.holds import Holds, LagWatch, Lanes, in_a_lane
from arcadebench.games.realtime.warmup import MOST_AT_ONCE, WarmUp
from arcadebench.games.snake.baselines import baseline_moves, greedy_move
from arcadebench.games.snake.clock import ERRORS_THAT_HOLD, PausedClock, TickingClock, decided_ms, earliest_ms
from arcadebench.games.snake.engine import MAX_STEPS, TICK_MS, State
from arcadebench.games.snake.modes import ENGINES, wording
from arcadebench.games.snake.recording import Claim, Lateness, SnakeRecording, Step, clock_of
from arcadebench.games.unreadable import FirstReplies, quote_answer, set_up_fault
from arcadebench.util.text import duration

_MANY_STEPS = 5
_MANY_SHARE = 0.05
_ADVICE = {
    "timeout": f"the answer took longer than the {TICK_MS} ms step (timeouts). "
    "Try a lower --parallel (a third fewer games often does), a nearer server, "
    "or --clock paused to measure the decisions alone.",
    "invalid": "the answer was invalid, such as: {example}\nThe choice must be one of the three directions offered.",
    "error": "of errors, such as: {example}\nLook at the server's log.",
}
_LONG_LAG_S = TICK_MS / 2000
_RAMP_TICKS = 8
_PHASES = 25  # more lanes share these moments, since waking up for each would cost as much as its step
_BUSIEST = 0.6  # of a tick
_PRACTICE_SEED = 2**31  # suites use only lower ones


class LateSteps:
    """Counts a sitting's late steps, and explains them early."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._causes: Counter[Lateness | None] = Counter()
        self._explained: set[Lateness] = set()
        self.in_time_when_warm = True

    @property
    def share(self) -> float:
        return 1 - self._causes[None] / self._causes.total() if self._causes else 0.0

    @property
    def normally_in_time(self) -> bool:
        in_time, slow = self._causes[None] + self._causes["invalid"], self._causes["timeout"]
        return in_time > slow if in_time + slow >= 2 * _MANY_STEPS else self.in_time_when_warm

    def take_back(self, steps: Iterable[Step]) -> None:
        self._causes -= Counter(step.late for step in steps)

    def count(self, step: Step) -> None:
        self._causes[step.late] += 1
        if step.late is None or step.late in self._explained:
            return
        late, steps = self._causes[step.late], self._causes.total()
        if late >= max(_MANY_STEPS, _MANY_SHARE * steps):
            self._explained.add(step.late)
            advice = _ADVICE[step.late].format(example=quote_answer(step))
            self._tell(f"{late} of {steps} steps so far were late, because {advice}")


def play_baseline(name: str, seed: int, origin: Origin) -> SnakeRecording:
    """A baseline answers at once, so its steps carry the times at which its questions were due."""
    engine, paused = ENGINES[origin.versions.rules], clock_of(origin) == "paused"
    state, steps = engine(seed), []
    for move in baseline_moves(name, engine, seed):
        steps.append(
            Step(choice=state.direction(move), move=move, sent_ms=0 if paused else earliest_ms(state.steps, 0))
        )
        state.step(move)
    return SnakeRecording(origin=origin, seed=seed, steps=steps, result=Claim.of(state))


class SnakeReferee(Referee[int, SnakeRecording]):
    def __init__(self, context: RefereeContext) -> None:
        super().__init__(context)
        self._clock = context.mode.settings["clock"]
        self._engine = ENGINES[context.versions.rules]
        self._question = wording(context.mode.settings, context.versions.prompt)
        self._first_replies = FirstReplies(context)
        self._late_steps = LateSteps(context.tell)
        self._lag = LagWatch(context.player)
        self._usual_ms = 0.0
        self._lanes = Lanes(1)

    def close(self) -> None:
        self._lag.close()

    def long_requests(self, boards: list[int]) -> Iterator[Question]:
        """From all through a strong player's game, on a board outside the benchmark."""
        state = self._engine(_PRACTICE_SEED)
        for move in baseline_moves("planner", self._engine, _PRACTICE_SEED):
            if not state.steps % 50:
                yield self._question(state)
            state.step(move)

    async def warm_up(self, client: ModelClient) -> int:
        """In paused time latency decides only how many games play at once, and a resumed run is known to be usable."""
        context, warm_up = self.context, WarmUp(client, self.context, questions := self._practice_questions())
        needs_timing = context.mode.timed or (not context.parallel and context.games > 1)
        if needs_timing or not context.is_resumed:
            await self._check_usable(warm_up, questions)
        if not needs_timing:
            return context.parallel or 1
        await self.context.player.keep_ready(1)
        latencies = await warm_up.latencies_ms()
        self._usual_ms = statistics.median(latencies)
        self._late_steps.in_time_when_warm = self._usual_ms < TICK_MS
        if self.context.mode.timed and min(latencies) > TICK_MS:
            self._warn_too_slow(min(latencies), paid=self.context.player.paid or bool(client.usual_cost))
        parallel = self.context.parallel or max(await warm_up.most_at_once(latencies, TICK_MS), self._taking_turns())
        parallel = min(self.context.games, parallel)
        await self.context.player.keep_ready(parallel)
        self._lanes = Lanes(parallel)
        return parallel

    def _taking_turns(self) -> int:
        """How many games a local player can answer one after another, since each asks at its own moment of the tick."""
        if self._clock != "wall" or self.context.player.route != "local":
            return 1
        return min(MOST_AT_ONCE, int(_BUSIEST * TICK_MS / max(1, self._usual_ms)))

    def _practice_questions(self) -> Iterator[Question]:
        for seed in itertools.count(_PRACTICE_SEED):
            state = self._engine(seed)
            while not state.end and state.steps < 40:
                yield self._question(state)
                state.step(greedy_move(state))

    async def _check_usable(self, warm_up: WarmUp, questions: Iterator[Question]) -> None:
        player, exchanges = self.context.player, list[tuple[Request, Answer]]()
        for question in itertools.islice(questions, 3):
            answer = await warm_up.first_answer(question)
            self._usual_ms = answer.latency_ms
            if (answer.choice or "").strip().lower() in question.options:
                return
            exchanges.append((as_prompt(question) if player.adapted else question, answer))
        self.context.object_to(
            f"The player's answers are unusable. Asked to choose {' or '.join(question.options)}, it sent: "
            f"{quote_answer(answer)}\n{set_up_fault(player, exchanges) or player.advice.choose}"
        )

    def _warn_too_slow(self, quickest_ms: float, *, paid: bool) -> None:
        warning = (
            f"The quickest warm-up answer took {quickest_ms:.0f} ms, and a step has {TICK_MS} ms, "
            "so nearly every step would be late. Use --clock paused to measure the decisions alone"
        )
        if paid and not self.context.insist:
            raise Stopped(f"{warning}, or --insist to pay for late answers.")
        self.context.tell(f"{warning}.")

    def outlook(self, boards: list[int], parallel: int) -> str:
        if not (self._usual_ms or self.context.mode.timed):
            return ""
        step_ms = {"wall": TICK_MS, "fast": min(TICK_MS, self._usual_ms), "paused": self._usual_ms}[self._clock]
        longest_s = math.ceil(len(boards) / parallel) * MAX_STEPS * step_ms / 1000
        return (
            f"Answers take about {self._usual_ms:.0f} ms. On the {self._clock} clock this takes up to "
            f"{duration(max(1, longest_s))}, and less if the snake dies early."
        )

    def live(self) -> str:
        return f"late {self._late_steps.share:.1%}"

    async def play(self, board: int, client: ModelClient, origin: Origin) -> SnakeRecording:
        if self.context.mode.timed:
            steps = client.kept(Step, partial(self._questions_of, board))
            async with in_a_lane(self._lanes, client) as holds:
                await self._wait_for_phase(holds.lane, holds.lane % _RAMP_TICKS)
                started = _now() - earliest_ms(len(steps), decided_ms(steps)) / 1000
                state = await self._tick(board, steps, client, holds)
                elapsed_ms = round((_now() - started) * 1000, 2)
        else:
            state, steps, clock, saved = self._engine(board), [], PausedClock(client), 0
            while not state.end:
                steps.append(await clock.decide(state, question := self._question(state)))
                if client.replaying:
                    saved += 1
                elif self.context.is_resumed and (
                    stop := self._first_replies.see(question, steps[-1], readable=not steps[-1].late)
                ):
                    client.go_back(saved)  # once the set-up is mended, these must not cost the model steps
                    raise stop
                self._late_steps.count(steps[-1])
                state.step(steps[-1].move)
            elapsed_ms = clock.elapsed_ms
        return SnakeRecording(origin=origin, seed=board, steps=steps, result=Claim.of(state), elapsed_ms=elapsed_ms)

    async def _tick(self, board: int, steps: list[Step], client: ModelClient, holds: Holds) -> State:
        """Plays on from these steps to the end, and adds to them."""
        clock = TickingClock(client, skip_idle=self._clock == "fast")
        state = self._state_after(board, steps)
        while not state.end:
            step, failure = await clock.decide(state, self._question(state), earliest_ms(len(steps), decided_ms(steps)))
            errors = _trailing_errors(steps) if failure else 0
            if self._is_ours(step, failure, clock.sent_at):
                await holds.after_stall()
            elif failure and (client.held[0] or isinstance(failure, RateLimited) or errors + 1 >= ERRORS_THAT_HOLD):
                client.hold(failure, errors)
                if errors:
                    self._late_steps.take_back(steps[-errors:])
                    del steps[-errors:]
                    state = self._state_after(board, steps)
                await holds.after_failure(failure)
            else:
                step.held, step.outage = client.held
                steps.append(step)
                client.keep(step)
                state.step(step.move)
                holds.answered()
                self._late_steps.count(step)
                continue
            await self._wait_for_phase(holds.lane)
        return state

    def _is_ours(self, step: Step, failure: Transient | RateLimited | None, sent_at: float) -> bool:
        """A model that is always too slow is not asked again for every small lag, and a 429 is never ours."""
        if step.late not in ("timeout", "error") or isinstance(failure, RateLimited):
            return False
        if failure:  # after a long freeze, connections are dead
            return self._lag.lost_since(sent_at - 1) > 1
        return self._lag.lost_since(sent_at) > (0 if self._late_steps.normally_in_time else _LONG_LAG_S)

    def _questions_of(self, board: int, steps: list[Step]) -> Iterator[Question]:
        state = self._engine(board)
        for step in steps:
            yield self._question(state)
            state.step(step.move)

    def _state_after(self, board: int, steps: list[Step]) -> State:
        state = self._engine(board)
        for step in steps:
            state.step(step.move)
        return state

    async def _wait_for_phase(self, lane: int, ticks: int = 0) -> None:
        """Lanes are spread over the tick, so that games do not all ask at once."""
        if self._clock == "wall":
            phase_ms = lane % _PHASES * TICK_MS / min(_PHASES, self._lanes.most)
            await asyncio.sleep(((phase_ms - _now() * 1000) % TICK_MS + ticks * TICK_MS) / 1000)


def _now() -> float:
    return asyncio.get_running_loop().time()


def _trailing_errors(steps: list[Step]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda step: step.late == "error", reversed(steps)))
