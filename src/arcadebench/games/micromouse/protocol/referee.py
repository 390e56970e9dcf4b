"""Drives a maze with a reference player or a model: paused, at a fixed latency, or on the wall clock."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Prompt
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import ModelClient, Referee, RefereeContext, TimedClient, Timing
from arcadebench.games.micromouse.drivers.baselines import STEER_EVERY_STEP, reference_replies, reference_tape
from arcadebench.games.micromouse.engine.constants import STEP, STEPS_PER_SECOND
from arcadebench.games.micromouse.mazes.catalog import DAILY, Track
from arcadebench.games.micromouse.mazes.generator import candidates
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.rulebook import Driving, Rulebook
from arcadebench.games.micromouse.protocol.system import LONGEST_GAME_S, REQUEST_GAP
from arcadebench.games.micromouse.protocol.turns import clock_limit, reply_limit
from arcadebench.games.micromouse.recording import Exchange, MouseRecording, exchange_of, recording_of
from arcadebench.games.sight import check_sight
from arcadebench.games.unreadable import Unreadable
from arcadebench.games.warmup import MOST_AT_ONCE, WarmUp
from arcadebench.util.text import duration, figure

MOST_CUT_OFF_REPLIES = 6  # three turns in paused time, with their retries
_QUICK_MS = 1000  # a slower local model is not worth a dozen requests to learn how many games it can take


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
        self._watch = Unreadable(context)
        self._requests = 0
        self._seconds = 0.0

    def sample_requests(self, boards: list[Track]) -> Iterator[Prompt]:
        return (self.rulebook.request(self.rulebook.start(track)) for track in boards)

    async def warm_up(self, client: ModelClient) -> int:
        if self.needs_sight_check:
            request = next(self.practice_requests())
            await check_sight(client, self.context, request, await client.practise(request, paused=True), paused=True)
        return self.context.parallel or (MOST_AT_ONCE if self.context.player.traits.batches else self.usual_parallel)

    @property
    def needs_sight_check(self) -> bool:
        return self.context.mode.images and self.context.player.traits.may_drop_images

    @property
    def usual_parallel(self) -> int:
        """A local server often has one slot, and its queue would count as seconds per reply."""
        return self.context.parallel or (1 if self.context.player.traits.route == "local" else 4)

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
        unreadable = f", {self.unreadable_share:.0%} unreadable" * bool(self.unreadable_share)
        return f"{figure(self._seconds / self._requests, 1)} s a reply{unreadable}"

    async def play(self, board: Track, client: Any, origin: Origin) -> MouseRecording:
        run, exchanges, new = self.rulebook.start(board), [], 0
        while not run.end:
            request = self.rulebook.request(run)
            exchanges.append(exchange_of(self.rulebook, request.prompt, await client.ask(request)))
            exchanges[-1].play(run)
            new += not client.replaying
            self.watch(request, exchanges[-1], run, client, new)
        return recording_of(board, origin, exchanges, run)

    def watch(self, request: Prompt, answer: Answer, run: Driving, client: ModelClient, new: int) -> None:
        """Stops before a zero that the set-up causes is paid for. `new` of the game's replies were not saved ones."""
        readable = bool(run.taken[-1].reading.segments)
        if not readable:
            self._watch.see_leak(client, answer)
        self._watch.see_first(client, request, answer, readable=readable)
        if new:
            self._requests += 1
            self.unreadable_share += ((not readable) - self.unreadable_share) / self._requests
            self._seconds += answer.latency_ms / 1000
        last = run.taken[-MOST_CUT_OFF_REPLIES:]
        is_cut_off = sum(turn.stop == "length" for turn in last) * 2 >= len(last) and not any(
            turn.reading.segments for turn in last
        )
        if new >= MOST_CUT_OFF_REPLIES and is_cut_off and not run.end:
            self.context.object_to(
                "The token limit keeps cutting the replies off, so nothing is driven. "
                "Raise --max-tokens (and a local server's context), or lower --effort."
            )


class WallClockReferee(MouseReferee):
    """Each request goes out at its true moment, and is charged the time that it took."""

    timing = Timing()

    async def warm_up(self, client: ModelClient) -> int:
        """One request loads the model and shows that it takes pictures. A quick, free one is timed too."""
        context, requests = self.context, self.practice_requests()
        warm_up = WarmUp(client, context, requests)
        answer = await warm_up.first_answer(request := next(requests))
        if self.needs_sight_check:
            await check_sight(client, context, request, answer, paused=False)
        parallel, is_quick = self.usual_parallel, answer.latency_ms < _QUICK_MS
        if is_quick and not (context.parallel or context.is_paid) and context.games > 1:
            parallel = await warm_up.most_at_once(await warm_up.latencies_ms())
        return parallel

    def outlook(self, boards: list[Track], parallel: int) -> str:
        least_s = math.ceil(len(boards) / parallel) * sum(track.bot_time_s for track in boards) / len(boards)
        most_s = math.ceil(len(boards) / parallel) * LONGEST_GAME_S
        return f"The clock runs, so this takes {duration(least_s)} to {duration(most_s)}. Keep the machine quiet."

    async def play(self, board: Track, client: TimedClient, origin: Origin) -> MouseRecording:
        run = self.rulebook.start_real_time(board)
        exchanges = client.saved(Exchange, lambda saved: (Prompt("", exchange.prompt) for exchange in saved))
        for exchange in exchanges:
            exchange.play(run)
        saved = len(exchanges)
        while not run.end:
            request = self.rulebook.request(run)
            # The first reply starts the clock, however long it took.
            timed = await client.ask_timed(
                request, run.sent * STEP + (exchanges[0].latency_ms / 1000 if exchanges else 0)
            )
            exchanges.append(exchange := exchange_of(self.rulebook, request.prompt, timed.answer))
            exchange.held, exchange.outage, exchange.timed_out = timed.held, timed.outage, bool(timed.late)
            await client.save(exchange)
            exchange.play(run)
            self.watch(request, exchange, run, client, len(exchanges) - saved)
        return recording_of(board, origin, exchanges, run)
