"""Drives a maze with a reference player or a model: paused, at a fixed latency, or on the wall clock."""

import asyncio
import itertools
import math
import statistics
from collections import deque
from collections.abc import Iterator

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Prompt, RateLimited, Transient
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import ModelClient, Referee, RefereeContext, Stopped
from arcadebench.games.micromouse.drivers.baselines import STEER_EVERY_STEP, reference_replies, reference_tape
from arcadebench.games.micromouse.engine.constants import STEP, STEPS_PER_SECOND
from arcadebench.games.micromouse.mazes.catalog import DAILY, Track
from arcadebench.games.micromouse.mazes.generator import candidates
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.rulebook import Driving, Rulebook
from arcadebench.games.micromouse.protocol.system import REQUEST_GAP
from arcadebench.games.micromouse.protocol.turns import clock_limit, reply_limit
from arcadebench.games.micromouse.recording import Exchange, MouseRecording, exchange_of, recording_of
from arcadebench.games.realtime.holds import Holds, LagWatch, Lanes, in_a_lane
from arcadebench.games.realtime.warmup import WarmUp
from arcadebench.games.sight import check_sight
from arcadebench.games.unreadable import FirstReplies
from arcadebench.util.text import duration

MOST_CUT_OFF_REPLIES = 6  # three turns in paused time, with their retries
_QUICK_MS = 1000  # a slower local model is not worth a dozen requests to learn how many games it can take
_EDGE_S = 0.05  # a lag this near to a request's start or end has delayed it
_STALL_S = 0.25  # a longer one leaves the true latency unknown
_FREEZE_S = 1.0  # this may have stopped a local model too, wherever it falls


def reply_range(mode: Mode, track: Track) -> tuple[int, int]:
    """The fewest and the most replies that a maze can take."""
    fewest = math.ceil(track.bot_steps / (REAL_TIME if mode.timed else PAUSED).steps)
    return fewest, math.ceil(clock_limit(track) / REQUEST_GAP) if mode.timed else reply_limit(track)


def play_baseline(name: str, track: Track, origin: Origin) -> MouseRecording:
    """A reference player answers at once."""
    rulebook, exchanges = Rulebook.of(origin), []
    run = rulebook.start_paused(track) if name in STEER_EVERY_STEP else rulebook.start(track)
    replies = reference_replies(name, track, run.drive, timed=rulebook.mode.timed)
    if name in STEER_EVERY_STEP:
        run.drive.follow(reference_tape(name, track))
    while not run.end:
        exchanges.append(exchange_of(rulebook, rulebook.prompt(run), Answer(text=next(replies))))
        exchanges[-1].play(run)
    return recording_of(track, origin, exchanges, run)


class MouseReferee(Referee[Track, MouseRecording]):
    def __init__(self, context: RefereeContext) -> None:
        super().__init__(context)
        self.rulebook = Rulebook(context.versions, context.mode)
        self._first_replies = FirstReplies(context)
        self._requests = self._unreadable = 0
        self._seconds = 0.0

    def long_requests(self, boards: list[Track]) -> Iterator[Prompt]:
        return (self.rulebook.request(self.rulebook.start(track)) for track in boards)

    async def warm_up(self, client: ModelClient) -> int:
        if self.needs_sight_check:
            request = next(self.practice_requests())
            await check_sight(client, self.context, request, await client.practise(request, paused=True), paused=True)
        return self.usual_parallel

    @property
    def needs_sight_check(self) -> bool:
        return self.context.mode.images and self.context.player.may_drop_images

    @property
    def usual_parallel(self) -> int:
        """A local server often has one slot, and its queue would count as seconds per reply."""
        return self.context.parallel or (1 if self.context.player.route == "local" else 4)

    def practice_requests(self) -> Iterator[Prompt]:
        for seed in itertools.count():
            maze = next(candidates(DAILY, f"warm-up/{seed}"))
            yield self.rulebook.request(
                self.rulebook.start(Track("", DAILY, "", None, maze, 20 * STEPS_PER_SECOND, 0, ()))
            )

    def outlook(self, boards: list[Track], parallel: int) -> str:
        least, most = map(sum, zip(*(reply_range(self.context.mode, track) for track in boards), strict=True))
        return f"That is {least:,} to {most:,} replies."

    def live(self) -> str:
        if not self._requests:
            return ""
        unreadable = f", {self._unreadable / self._requests:.0%} unreadable" * bool(self._unreadable)
        return f"{self._seconds / self._requests:.1f} s a reply{unreadable}"

    async def play(self, board: Track, client: ModelClient, origin: Origin) -> MouseRecording:
        run, exchanges, new = self.rulebook.start(board), [], 0
        while not run.end:
            request = self.rulebook.request(run)
            exchanges.append(exchange_of(self.rulebook, request.prompt, await client.ask(request)))
            exchanges[-1].play(run)
            new += not client.replaying
            self.watch(request, exchanges[-1], run, client, new)
        return recording_of(board, origin, exchanges, run)

    def watch(self, request: Prompt, answer: Answer, run: Driving, client: ModelClient, new: int) -> None:
        """Stops before a zero that the set-up causes is paid for. This sitting has had `new` of its replies."""
        readable = bool(run.taken[-1].reading.segments)
        if not new and not readable:
            return
        if stop := self._first_replies.see(request, answer, readable=readable):
            client.go_back(len(run.taken) - new)  # once the set-up is mended, these must not cost the model time
            raise stop
        if new:
            self._requests += 1
            self._unreadable += not readable
            self._seconds += answer.latency_ms / 1000
        last = run.taken[-MOST_CUT_OFF_REPLIES:]
        is_cut_off = sum(turn.stop == "length" for turn in last) * 2 >= len(last) and not any(
            turn.reading.segments for turn in last
        )
        if new >= MOST_CUT_OFF_REPLIES and is_cut_off and not run.end and not self.context.insist:
            raise Stopped(
                "The token limit keeps cutting the replies off, so nothing is driven. "
                "Raise --max-tokens (and a local server's context), or lower --effort."
            )


class WallClockReferee(MouseReferee):
    """Each request goes out at its true moment, and is charged the time that it took."""

    def __init__(self, context: RefereeContext) -> None:
        super().__init__(context)
        self._time = asyncio.get_running_loop().time
        self._lag = LagWatch(context.player)
        self._latencies_ms: deque[float] = deque(maxlen=200)  # of replies that were not held
        self._lanes = Lanes(1)

    def close(self) -> None:
        self._lag.close()

    async def warm_up(self, client: ModelClient) -> int:
        """One request loads the model and shows that it takes pictures. A quick, free one is timed too."""
        context, requests = self.context, self.practice_requests()
        warm_up = WarmUp(client, context, requests)
        answer = await warm_up.first_answer(request := next(requests))
        if self.needs_sight_check:
            await check_sight(client, context, request, answer, paused=False)
        parallel, is_quick = self.usual_parallel, answer.latency_ms < _QUICK_MS
        if is_quick and not (context.parallel or context.player.paid or client.usual_cost) and context.games > 1:
            parallel = await warm_up.most_at_once(await warm_up.latencies_ms())
        self._lanes = Lanes(parallel := min(parallel, context.games))
        await context.player.keep_ready(parallel)
        return parallel

    def outlook(self, boards: list[Track], parallel: int) -> str:
        least_s = math.ceil(len(boards) / parallel) * sum(track.bot_time_s for track in boards) / len(boards)
        most_s = math.ceil(len(boards) / parallel) * 600
        return f"The clock runs, so this takes {duration(least_s)} to {duration(most_s)}. Keep the machine quiet."

    async def play(self, board: Track, client: ModelClient, origin: Origin) -> MouseRecording:
        run = self.rulebook.start_real_time(board)
        exchanges = client.kept(Exchange, lambda kept: (Prompt("", exchange.prompt) for exchange in kept))
        for exchange in exchanges:
            exchange.play(run)
        self._latencies_ms += [exchange.latency_ms for exchange in exchanges if not exchange.held]
        saved, due = len(exchanges), self._time()
        async with in_a_lane(self._lanes, client) as holds:
            while not run.end:
                request, sent_step = self.rulebook.request(run), run.sent
                await asyncio.sleep(due - self._time())
                exchange, sent_at = await self._ask(request, client, holds)
                exchanges.append(exchange)
                await client.save(exchange)
                exchange.play(run)
                self.watch(request, exchange, run, client, len(exchanges) - saved)
                # The first reply starts the clock, however long it took.
                due = sent_at + (run.sent - sent_step) * STEP + (exchange.latency_ms / 1000 if run.replies == 1 else 0)
        return recording_of(board, origin, exchanges, run)

    async def _ask(self, request: Prompt, client: ModelClient, holds: Holds) -> tuple[Exchange, float]:
        """Gives the attempt that counts, and when it went out."""
        while True:
            sent_at, answer = self._time(), None
            try:
                async with asyncio.timeout(self.context.timeout_s):
                    answer = await client.ask_once(request)
            except TimeoutError:
                pass
            except (Transient, RateLimited) as failure:
                if self._lag.lost_since(sent_at - 1) <= _FREEZE_S:
                    client.hold(failure)
                await holds.after_failure(failure)
                continue
            if (lost_s := self._own_delay_s(sent_at)) > _STALL_S:
                await holds.after_stall()
                continue
            holds.answered()
            if answer:
                answer.latency_ms = self._charged_ms(answer.latency_ms - lost_s * 1000, held=client.held[0] > 0)
            exchange = exchange_of(self.rulebook, request.prompt, answer or self._timed_out(client))
            (exchange.held, exchange.outage), exchange.timed_out = client.held, answer is None
            return exchange, sent_at

    def _charged_ms(self, latency_ms: float, *, held: bool) -> float:
        """A held reply may have been thought out during the hold, so it is never quicker than the usual one."""
        if not held:
            self._latencies_ms.append(latency_ms)
        usual_ms = statistics.median(self._latencies_ms) if held and self._latencies_ms else 0.0
        return round(max(0.0, latency_ms, usual_ms), 2)

    def _timed_out(self, client: ModelClient) -> Answer:
        cost = client.abandoned_cost
        return Answer(
            latency_ms=self.context.timeout_s * 1000, cost_usd=cost, cost_source=None if cost is None else "estimated"
        )

    def _own_delay_s(self, sent_at: float) -> float:
        """A short lag while the model is thinking delays nothing."""
        now = self._time()
        return sum(
            length
            for end, length in self._lag.lags_since(sent_at)
            if end - length < sent_at + _EDGE_S or end > now - _EDGE_S or length > _FREEZE_S
        )
