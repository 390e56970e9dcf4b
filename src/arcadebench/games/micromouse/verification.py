"""Replays a recording from its stored replies to the tape and the time, and refuses whatever does not follow."""

import re
from functools import lru_cache
from itertools import chain, repeat, zip_longest

import msgspec
from msgspec.structs import asdict

from arcadebench.contract.game import Saved
from arcadebench.contract.records import Origin, Spend
from arcadebench.errors import BadInput, Refused
from arcadebench.games.holds import holds_of
from arcadebench.games.micromouse.drivers.baselines import STEER_EVERY_STEP, random_replies, reference_tape
from arcadebench.games.micromouse.engine.constants import STEP, STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Snapshot, Tape, check_tape
from arcadebench.games.micromouse.explain import progress
from arcadebench.games.micromouse.mazes.catalog import CUSTOM, Track, custom_track, find_track, set_track
from arcadebench.games.micromouse.protocol.rulebook import Driving, Rulebook
from arcadebench.games.micromouse.protocol.system import REAL_TIME_LIMIT
from arcadebench.games.micromouse.protocol.turns import RealTime, clock_limit
from arcadebench.games.micromouse.recording import Claim, Exchange, MouseRecording, exchange_of, recording_of
from arcadebench.games.micromouse.review import MouseReplay
from arcadebench.games.micromouse.scoring import MouseResult, RealTimeResult, maze_score


def verify(recording: MouseRecording) -> MouseReplay:
    track, reference = recording.track, recording.origin.identity.reference
    if recording.embedded:
        _check_embedded(recording.embedded)
    rulebook = Rulebook.of(recording.origin)
    check_tape(recording.tape, max(clock_limit(track), REAL_TIME_LIMIT * rulebook.mode.timed))
    run: Driving
    if reference in STEER_EVERY_STEP:
        if recording.replies:
            raise Refused(f"the {reference} is asked nothing, but the recording holds replies")
        run, snapshots = rulebook.start_paused(track), []
        run.drive.follow(reference_tape(reference, track))
        _check_same_tape(recording.tape, run.drive.tape, f"the {reference} drives")
    else:
        run = rulebook.start(track)
        snapshots = _follow_replies(recording, rulebook, run)
    if reference == "random":
        _check_random(recording, track)
    if (replayed := Claim.of(run)) != recording.result:
        claims = f"the replay gives {_words(replayed)}, but the claimed result is {_words(recording.result)}"
        raise Refused(f"step {replayed.steps}: {claims}")
    return MouseReplay(recording, _result(recording, rulebook, run), run.taken, snapshots)


def replay_so_far(origin: Origin, saved: Saved) -> MouseReplay:
    board = msgspec.json.decode(saved.board, type=Track | str)
    if isinstance(board, Track):
        _check_embedded(board)
    elif board.startswith(CUSTOM):
        raise BadInput("its board cannot be found, since it came from a file. It shows once the run is resumed")
    track, rulebook = board if isinstance(board, Track) else find_track(board), Rulebook.of(origin)
    run, exchanges, snapshots = rulebook.start(track), [], []
    for each in saved.answers or [msgspec.json.decode(step, type=Exchange) for step in saved.steps]:
        if run.end:
            raise Refused(f"reply {run.replies + 1}: a reply after the run ended")
        exchanges.append(each if isinstance(each, Exchange) else exchange_of(rulebook, rulebook.prompt(run), each))
        snapshots.append(rulebook.snapshot(run))
        exchanges[-1].play(run)
    recording = recording_of(track, origin, exchanges, run)
    return MouseReplay(recording, _result(recording, rulebook, run), run.taken, snapshots)


@lru_cache(maxsize=256)
def _check_embedded(track: Track) -> None:
    """The bot's time sets the score and the limits, so it is searched for again."""
    if set_track(track.id) or not re.fullmatch(r"[a-z-]+-[a-z0-9-]+", track.id):
        raise Refused(f"a recording cannot bring its own maze {track.id[:60]!r}")
    rebuilt = custom_track(track.maze, track.name) if track.tier == CUSTOM else find_track(track.id)
    if rebuilt != track:
        raise Refused(f"the maze {track.id}, or the bot's time on it, is not what it should be")


def _follow_replies(recording: MouseRecording, rulebook: Rulebook, run: Driving) -> list[Snapshot | None]:
    """Gives what each request's screenshot showed."""
    if not recording.replies:
        raise Refused("step 0: a model's tape must come from its replies, and there are none")
    if recording.system != rulebook.system:
        raise Refused("the system text is not the benchmark's")
    snapshots = []
    for exchange in recording.replies:
        place = f"step {run.drive.steps}, reply {run.replies + 1}"
        if run.end:
            raise Refused(f"{place}: a reply after the run ended ({run.end})")
        if exchange.prompt != rulebook.prompt(run):
            raise Refused(f"{place}: the prompt is not the one that the replies before it lead to")
        if exchange.latency_steps != (charged := rulebook.charged(exchange)):
            raise Refused(f"{place}: it is charged {exchange.latency_steps} steps, and its latency gives {charged}")
        snapshots.append(rulebook.snapshot(run))
        exchange.play(run)
    _check_same_tape(recording.tape, run.drive.tape, "the replies drive")
    if not run.end:
        raise Refused(f"step {run.drive.steps}: the replies stop, but the run is unfinished")
    return snapshots


def _check_random(recording: MouseRecording, track: Track) -> None:
    for number, (exchange, text) in enumerate(zip(recording.replies, random_replies(track), strict=False), 1):
        if (exchange.text, exchange.stop) != (text, "ok"):
            raise Refused(f"reply {number}: it is not what baseline/random replies")


def _check_same_tape(stored: Tape, expected: Tape, whose: str) -> None:
    if stored == expected:
        return
    inputs = (chain.from_iterable(repeat(hold[1:], hold.steps) for hold in tape) for tape in (stored, expected))
    for step, (one, other) in enumerate(zip_longest(*inputs)):
        if one != other:
            raise Refused(f"step {step}: the tape is not what {whose}")


def _words(claim: Claim) -> str:
    time = "no time" if claim.time_s is None else f"{claim.time_s} s"
    return f"{time} ({claim.end}, {claim.steps} steps, {claim.wall_hits} wall hits)"


def _result(recording: MouseRecording, rulebook: Rulebook, run: Driving) -> MouseResult:
    track, claim, replies = recording.track, recording.result, recording.replies
    spend = Spend.of(replies).filled_in(recording.format)
    readings = [turn.reading for turn in run.taken]
    fixed = rulebook.fixed_latency
    seconds = sum(reply.latency_ms for reply in replies) / 1000 if fixed is None else len(replies) * fixed * STEP
    result = MouseResult(
        board=track.id,
        maze=track.id,
        tier=track.tier,
        score=maze_score(track.bot_steps, claim.steps if claim.end == "dock" else None),
        end=claim.end,
        reached=claim.end == "dock",
        progress=1.0 if claim.end == "dock" else progress(recording, run.taken),
        time_s=claim.time_s,
        bot_time_s=track.bot_time_s,
        wall_hits=claim.wall_hits,
        replies=run.replies,
        clamped=sum(len(reading.clamped) for reading in readings),
        cut=sum(len(reading.cut) for reading in readings),
        skipped=sum(len(reading.skipped) for reading in readings),
        retries=len(replies) - run.replies,
        unreadable=sum(not reading.segments for reading in readings),
        reply_seconds=None if recording.origin.identity.reference else round(seconds, 5),
        cost_usd=spend.usd,
        cost_approximate=spend.is_approximate,
    )
    if not rulebook.mode.timed:
        return result
    waited = run.waited if isinstance(run, RealTime) else 0
    clock_s, waiting_s, holds = claim.steps / STEPS_PER_SECOND, waited / STEPS_PER_SECOND, holds_of(replies)
    return RealTimeResult(**asdict(result), clock_s=clock_s, waiting_s=waiting_s, held=sum(holds.values()), holds=holds)
