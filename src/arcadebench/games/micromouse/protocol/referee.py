"""Drives a maze with a reference player, or with a model whose latency does not count: paused, or at a fixed one."""

import math
from collections.abc import Iterator

from msgspec.structs import asdict

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Prompt
from arcadebench.contract.records import Origin
from arcadebench.contract.referee import ModelClient, Referee, RefereeContext, Stopped
from arcadebench.games.micromouse.drivers.baselines import STEER_EVERY_STEP, reference_replies, reference_tape
from arcadebench.games.micromouse.mazes.catalog import Track, set_track
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.rulebook import Driving, Rulebook
from arcadebench.games.micromouse.protocol.system import REQUEST_GAP
from arcadebench.games.micromouse.protocol.turns import clock_limit, reply_limit
from arcadebench.games.micromouse.recording import Claim, Exchange, MouseRecording
from arcadebench.games.unreadable import FirstReplies
from arcadebench.util.text import duration

MOST_CUT_OFF_REPLIES = 6  # three turns in paused time, with their retries
_EXAMPLE_REPLY_S = 20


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


def exchange_of(rulebook: Rulebook, prompt: str, answer: Answer) -> Exchange:
    return Exchange(**asdict(answer), prompt=prompt, latency_steps=rulebook.charged(answer))


def recording_of(track: Track, origin: Origin, exchanges: list[Exchange], run: Driving) -> MouseRecording:
    return MouseRecording(
        origin=origin,
        maze=track.id,
        embedded=None if set_track(track.id) else track,
        system=Rulebook.of(origin).system if exchanges else None,
        replies=exchanges,
        tape=run.drive.tape,
        result=Claim.of(run),
    )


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
        """A local server often has one slot, and its queue would count as seconds per reply."""
        return self.context.parallel or (1 if self.context.player.route == "local" else 4)

    def outlook(self, boards: list[Track], parallel: int) -> str:
        least, most = map(sum, zip(*(reply_range(self.context.mode, track) for track in boards), strict=True))
        times = [duration(replies * _EXAMPLE_REPLY_S / parallel) for replies in (least, most)]
        return f"That is {least:,} to {most:,} replies: {' to '.join(times)} if each takes {_EXAMPLE_REPLY_S} s."

    def live(self) -> str:
        if not self._requests:
            return ""
        unreadable = f", {self._unreadable / self._requests:.0%} unreadable" * bool(self._unreadable)
        return f"{self._requests:,} answers at {self._seconds / self._requests:.1f} s{unreadable}"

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
        if new >= MOST_CUT_OFF_REPLIES and is_cut_off and not run.end and not self.context.options.get("insist"):
            raise Stopped(
                "The token limit keeps cutting the replies off, so nothing is driven. "
                "Raise --max-tokens (and a local server's context), or lower --effort."
            )
