"""Plays Snake with a model or a baseline."""

import copy
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from arcadebench.contract.adapter import as_prompt
from arcadebench.contract.player import Answer, Question, Request
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import ModelClient, Referee, RefereeContext, TimedClient, Timing
from arcadebench.games.snake.baselines import baseline_moves, greedy_move
from arcadebench.games.snake.clock import (
    ERRORS_THAT_HOLD,
    answered_step,
    deadline_ms,
    decided_ms,
    earliest_ms,
    timed_step,
)
from arcadebench.games.snake.engine import MAX_STEPS, TICK_MS, State
from arcadebench.games.snake.modes import ENGINES, wording
from arcadebench.games.snake.recording import Claim, Lateness, SnakeRecording, Step, clock_of
from arcadebench.games.unreadable import Unreadable, quote_answer, set_up_fault
from arcadebench.games.warmup import MOST_AT_ONCE, WarmUp, slowed_ms
from arcadebench.util.clock import now
from arcadebench.util.text import duration, figure

_MANY_STEPS = 5
_MANY_SHARE = 0.05
_ADVICE = {
    "timeout": f"the answer took longer than the {TICK_MS} ms step (timeouts). "
    "Try a lower --parallel (a third fewer games often does), a nearer server, "
    "or --clock paused to measure the decisions alone.",
    "invalid": "the answer was invalid, such as: {example}\nThe choice must be one of the three directions offered.",
    "error": "of errors, such as: {example}\nLook at the server's log.",
}
_BUSIEST = 0.6  # the share of a tick for which a local player is kept busy
_PRACTICE_SEED = 2**31  # suites use only lower ones


class LateSteps:
    """Counts a sitting's late steps, and explains them early."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._causes: Counter[Lateness | None] = Counter()
        self._explained: set[Lateness] = set()

    @property
    def share(self) -> float:
        return 1 - self._causes[None] / self._causes.total() if self._causes else 0.0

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
        self._unreadable = Unreadable(context)
        self._late_steps = LateSteps(context.tell)
        self._usual_ms = 0.0
        if context.mode.timed:
            self.timing = Timing(TICK_MS / 1000, self._clock == "fast", errors_played=ERRORS_THAT_HOLD - 1)

    def sample_requests(self, boards: list[int]) -> Iterator[Question]:
        """From all through a strong player's game, on a board outside the benchmark."""
        state = self._engine(_PRACTICE_SEED)
        for move in baseline_moves("planner", self._engine, _PRACTICE_SEED):
            if not state.steps % 50:
                yield self._question(state)
            state.step(move)

    async def warm_up(self, client: ModelClient) -> int:
        """In paused time latency decides only how many games play at once, and a resumed run is known to be usable."""
        context, warm_up = self.context, WarmUp(client, self.context, questions := self._practice_questions())
        parallel = context.parallel or MOST_AT_ONCE * (context.player.traits.batches and not context.mode.timed)
        needs_timing = context.mode.timed or (not parallel and context.games > 1)
        if needs_timing or not context.is_resumed:
            await self._check_usable(warm_up, questions)
        if not needs_timing:
            return parallel or 1
        await self.context.player.keep_ready(1)
        latencies = await warm_up.latencies_ms()
        self._usual_ms = statistics.median(latencies)
        if context.mode.timed and min(latencies) > TICK_MS:
            (context.object_to if context.is_paid else context.tell)(
                f"The quickest warm-up answer took {min(latencies):.0f} ms, and a step has {TICK_MS} ms, "
                "so nearly every step would be late. Use --clock paused to measure the decisions alone."
            )
        # A provider's slow spell is its own, and asking again would be paid for.
        if self.timing and not (parallel or context.is_paid) and self._usual_ms < TICK_MS:
            self.timing = self.timing._replace(slowed_ms=slowed_ms(self._usual_ms, TICK_MS))
        # On the wall clock each game asks at its own moment of the tick.
        takes_turns = self._clock == "wall" and context.player.traits.route == "local"
        return parallel or await warm_up.most_at_once(latencies, TICK_MS, _BUSIEST * TICK_MS * takes_turns)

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
            exchanges.append((as_prompt(question) if player.traits.adapted else question, answer))
        self.context.object_to(
            f"The player's answers are unusable. Asked to choose {' or '.join(question.options)}, it sent: "
            f"{quote_answer(answer)}\n{set_up_fault(player, exchanges) or player.traits.advice.choose}"
        )

    def outlook(self, boards: list[int], parallel: int) -> str:
        """Only the wall clock's pace is known beforehand. Off it, games compete for the player and for this machine."""
        said = f"Answers take about {figure(self._usual_ms)} ms. " if self._usual_ms else ""
        if self._clock != "wall":
            return f"{said}That is up to {len(boards) * MAX_STEPS:,} answers."
        longest_s = math.ceil(len(boards) / parallel) * MAX_STEPS * TICK_MS / 1000
        return f"{said}On the wall clock this takes about {duration(longest_s)}, and less if the snake dies early."

    def live(self) -> str:
        return f"late {self._late_steps.share:.1%}"

    async def play(self, board: int, client: Any, origin: Origin) -> SnakeRecording:
        state = self._engine(board)
        steps, elapsed_ms = await (self._play_timed if self.timing else self._play_paused)(state, client)
        return SnakeRecording(origin=origin, seed=board, steps=steps, result=Claim.of(state), elapsed_ms=elapsed_ms)

    async def _play_paused(self, state: State, client: ModelClient) -> tuple[list[Step], float]:
        """Its time is the sum of the latencies, so a resumed game reads like an unbroken one."""
        steps: list[Step] = []
        while not state.end:
            question = self._question(state)
            steps.append(step := answered_step(state, await client.ask(question), decided_ms(steps)))
            if self.context.is_resumed:  # which has had no warm-up to show that its answers can be used
                self._unreadable.see_first(client, question, step, readable=not step.late)
            if step.late:
                self._unreadable.see_leak(client, step)
            self._late_steps.count(step)
            state.step(step.move)
        return steps, decided_ms(steps)

    async def _play_timed(self, state: State, client: TimedClient) -> tuple[list[Step], float]:
        steps = client.saved(Step, partial(self._questions_of, copy.deepcopy(state)))
        for step in steps:
            state.step(step.move)
        started, uncounted = now() - earliest_ms(len(steps), decided_ms(steps)) / 1000, list[Step]()
        while not state.end:
            sent_ms = earliest_ms(len(steps), decided_ms(steps))
            limit_s = (deadline_ms(len(steps)) - sent_ms) / 1000
            timed = await client.ask_timed(self._question(state), sent_ms / 1000, limit_s)
            steps.append(step := timed_step(state, timed, sent_ms))
            await client.save(step)
            if step.late == "invalid":
                self._unreadable.see_leak(client, step)
            state.step(step.move)
            uncounted.append(step)
            while uncounted and step.late != "error":  # until now, an outage could have undone them
                self._late_steps.count(uncounted.pop(0))
        return steps, round((now() - started) * 1000, 2)

    def _questions_of(self, state: State, steps: list[Step]) -> Iterator[Question]:
        for step in steps:
            yield self._question(state)
            state.step(step.move)
