"""Holds what an entry reports against itself: its costs, calls, models and dates, none of which a replay proves."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import chain, pairwise

from arcadebench.contract.records import Slot, Spend
from arcadebench.contract.replay import AnyReplay
from arcadebench.store.manifest import MANIFEST, Attempt, Manifest, now
from arcadebench.store.recordings import Played
from arcadebench.store.run import Run
from arcadebench.util.text import count, dollars, excerpt

_SKEW = timedelta(days=1)  # covers a clock that is set to any time zone
_SETTLING = timedelta(minutes=1)  # a sitting lists what the last one left just before it starts
_ROUNDING = 0.01
# A call that timed out or was interrupted is charged, often at an estimate, and leaves no answer.
_LOST_CALL_USD = 1.0
_LOST_CALL_TIMES_DEAREST = 10
_LOST_CALLS, _LOST_CALLS_PER_ANSWER = 50, 3


class Reported:
    """What one recording says about its calls."""

    def __init__(self, replay: AnyReplay) -> None:
        # A request that brought nothing back may never have been sent.
        answers = [answer for answer in replay.answers() if answer.choice or answer.text or answer.cost_usd is not None]
        self.spend = Spend.of(answers)
        self.dearest_usd = max((answer.cost_usd or 0.0 for answer in answers), default=0.0)
        self.models = {answer.model for answer in answers if answer.model}


def contradictions(run: Run, reports: Mapping[Slot, Reported]) -> Iterator[str]:
    manifest = run.manifest
    named = [game.origin.identity.player for game in run.played] if run.foreign else [manifest.model]
    models = chain(filter(None, named), *(report.models for report in reports.values()))
    if len(distinct := {model.casefold(): model for model in models}) > 1:
        yield f"it names several models: {excerpt(', '.join(sorted(distinct.values())))}"
    if (latest := max(_dates(run))) - now() > _SKEW:
        yield f"it is dated {latest:%Y-%m-%d}, which is in the future"
    if run.foreign:  # it lists no calls or costs
        return
    finished, dearest_usd = manifest.finished, max((report.dearest_usd for report in reports.values()), default=0.0)
    for game in run.played:
        attempt, report = finished[game.origin.slot], reports[game.origin.slot]
        fault = _listing_fault(game, attempt, manifest) or _excess_fault(report.spend, attempt.spend, dearest_usd)
        if not fault and not _was_listed_after_a_kill(game, attempt, manifest):
            fault = _shortfall_fault(report.spend, attempt.spend)
        if fault:
            yield f"{game.path.name} {fault}"
    if run.summary["cost_usd"] == 0 and run.spend.known_usd > _LOST_CALL_USD:
        yield f"its answers cost nothing, but {MANIFEST} spent {dollars(run.spend.known_usd)}"


def _dates(run: Run) -> Iterator[datetime]:
    manifest = run.manifest
    yield from filter(None, [run.date, manifest.submission.submitted if manifest.submission else None])
    yield from (manifest.created, manifest.updated, *(attempt.ended for attempt in manifest.attempts))
    yield from (date for sitting in manifest.sittings for date in (sitting.started, sitting.ended) if date)


def _listing_fault(game: Played, attempt: Attempt, manifest: Manifest) -> str | None:
    if attempt.board != game.result.board:
        return f"is of {game.result.board}, but {MANIFEST} lists another board for it"
    if attempt.resumable:
        return f"is finished, but {MANIFEST} leaves out what it spent, as if it were still open"
    submitted = manifest.submission.submitted if manifest.submission else attempt.ended
    started = game.origin.started
    if max(manifest.created - started, started - attempt.ended, attempt.ended - submitted) > _SKEW:
        return f"has dates out of order: {MANIFEST} was not created, the game played and the run submitted in turn"
    return None


def _excess_fault(recorded: Spend, listed: Spend, dearest_usd: float) -> str | None:
    lost = max(0, listed.calls - recorded.calls)
    if lost > _LOST_CALLS + _LOST_CALLS_PER_ANSWER * recorded.calls and recorded.calls:
        return _calls_differ(recorded, listed)
    allowed_usd = lost * max(_LOST_CALL_USD, _LOST_CALL_TIMES_DEAREST * dearest_usd)
    is_over = listed.known_usd > recorded.known_usd * (1 + _ROUNDING) + allowed_usd
    return _costs_differ(recorded, listed) if is_over else None


def _shortfall_fault(recorded: Spend, listed: Spend) -> str | None:
    if listed.calls < recorded.calls:
        return _calls_differ(recorded, listed)
    if listed.known_usd < recorded.known_usd * (1 - _ROUNDING):
        return _costs_differ(recorded, listed)
    if listed.unpriced_calls < recorded.unpriced_calls:
        return f"gives no cost for {count(recorded.unpriced_calls, 'answer')}, but {MANIFEST} has their price"
    return None


def _was_listed_after_a_kill(game: Played, attempt: Attempt, manifest: Manifest) -> bool:
    """The last calls of such a game may never have reached its journal."""
    return any(
        killed.ended is None
        and killed.started <= game.origin.started < following.started
        and following.started - attempt.ended < _SETTLING
        for killed, following in pairwise(manifest.sittings)
    )


def _calls_differ(recorded: Spend, listed: Spend) -> str:
    return f"holds {count(recorded.calls, 'answer')}, but {MANIFEST} counts {count(listed.calls, 'call')} for it"


def _costs_differ(recorded: Spend, listed: Spend) -> str:
    return f"cost {dollars(recorded.known_usd)}, but {MANIFEST} spent {dollars(listed.known_usd)} on it"
