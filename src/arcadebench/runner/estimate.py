"""What a run may cost, in dollars or for a local model in hours, before anything is spent."""

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from arcadebench.contract.player import rough_tokens
from arcadebench.contract.records import Identity, Spend
from arcadebench.players.forms import DEFAULT_MAX_TOKENS
from arcadebench.runner.budget import MOST_TOKENS_FACTOR
from arcadebench.runner.entrants import Entrant, labels
from arcadebench.runner.folders import runs_in, stored_runs
from arcadebench.runner.progress import Status, Watcher
from arcadebench.runner.scheduler import play_runs
from arcadebench.store.manifest import Manifest, default_folder
from arcadebench.store.medians import PUBLIC
from arcadebench.util.clock import now
from arcadebench.util.text import count

_ADAPTED_OUTPUT_TOKENS = 2000  # a chat model may think before it chooses
_MOST_CALLS_OUTSIDE_GAMES = {"choose": 110, "reply": 20}  # the warm-up, and the checks of which model is playing
_LEAST_CACHED_TOKENS = 1024
TIMED_S, _LEAST_TIMED_CALLS = 10.0, 8


@dataclass
class Estimate:
    """Each pair runs from the least to the most."""

    name: str
    games: int  # left to play
    calls: tuple[int, int]
    input_tokens: int  # a call
    output_tokens: tuple[int, int]  # a call
    cost_usd: tuple[float, float] | None
    likely_usd: float | None
    likely_output_tokens: int | None = None  # in each call, as the likely cost assumes
    earlier_games: int = 0  # of the same model in the same mode, from which the likely cost comes
    hours: tuple[float, float] | None = None  # for a local model that has no price
    hours_from: str | None = None  # the measurement that they rest on


def estimate_runs(entrants: Sequence[Entrant], tell: Callable[[str], None], *, alike: bool = False) -> list[Estimate]:
    """Of players that are `alike`, as one job's checkpoints are, only the first is timed."""
    players = [(each, label) for each, label in zip(entrants, labels(entrants), strict=True) if each.player]
    estimates, pace = [_estimate(*each) for each in players], None
    for (entrant, _), estimate in zip(players, estimates, strict=True):
        if estimate.likely_usd is None and (pace := (alike and pace) or _pace(entrant, tell)):
            in_time = max(1, estimate.games) * entrant.workloads[0].calls_in_time(pace[0])
            least, most = (min(calls, in_time) * pace[0] / 3600 for calls in estimate.calls)
            estimate.hours, estimate.hours_from = (least, most), pace[1]
    return estimates


def total_range(estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    costs = [estimate.cost_usd for estimate in estimates if estimate.cost_usd]
    is_known = len(costs) == len(estimates)
    return (sum(low for low, _ in costs), sum(high for _, high in costs)) if is_known else None


def total_likely(estimates: Sequence[Estimate]) -> float | None:
    costs = [estimate.likely_usd for estimate in estimates]
    return None if None in costs else sum(filter(None, costs))


class _Stopwatch(Watcher):
    """Times the calls of a run from when its games start, and raises `TimeoutError` once it has seen enough."""

    every_s = 0
    start: tuple[float, int] | None = None
    seconds, calls = 0.0, 0

    def show(self, statuses: Sequence[Status]) -> None:
        self.start = self.start or (now(), statuses[0].spend.calls)
        self.seconds, self.calls = now() - self.start[0], statuses[0].spend.calls - self.start[1]
        if self.seconds >= TIMED_S and self.calls >= _LEAST_TIMED_CALLS:
            raise TimeoutError


def _pace(entrant: Entrant, tell: Callable[[str], None]) -> tuple[float, str] | None:
    """A local model's seconds for a call, and how they were measured."""
    if not entrant.player or entrant.player.traits.route != "local" or entrant.player.traits.paid:
        return None
    if entrant.player.traits.batches:  # we load it, so asking it is free. A function or a server may call a paid model
        tell(f"Timing {entrant.identity.label}.")
        watch = _Stopwatch()
        with TemporaryDirectory() as scratch, suppress(TimeoutError):
            options = dataclasses.replace(entrant.options, out=Path(scratch, "run"))
            if stop := asyncio.run(play_runs([dataclasses.replace(entrant, options=options)], watch)).stop:
                raise stop
        seconds, calls, source = watch.seconds, watch.calls, "timed just now"
    else:
        runs = [run for run in _earlier_runs(entrant) if run.finished and all(each.ended for each in run.sittings)]
        spans = (each.ended - each.started for run in runs for each in run.sittings if each.ended)
        seconds, calls = sum(span.total_seconds() for span in spans), sum(run.spend.calls for run in runs)
        source = "in its earlier runs"
    return (seconds / calls, f"{count(calls, 'request')} {source}") if calls else None


def _earlier_runs(entrant: Entrant) -> list[Manifest]:
    """Of this model in this mode: this run and those beside it or in runs/, on any suite."""

    def model(identity: Identity) -> Identity:
        return replace(identity, name=None, suite=PUBLIC, rules_version=1, prompt_version=1)

    folders = entrant.folder.parent, Path("runs"), default_folder(entrant.identity).parent
    runs = {run.run_id: run for folder in set(folders) for _, run in runs_in(folder)}
    return [run for run in runs.values() if model(run.identity) == model(entrant.identity)]


def _estimate(entrant: Entrant, label: str) -> Estimate:
    """It takes a stored run to be this model's, since it may ask nothing."""
    stored = [] if entrant.options.fresh else stored_runs(entrant)
    finished = stored[0].manifest.finished if stored else {}
    loads = [entrant.workloads[slot.position] for slot in entrant.slots if slot not in finished]
    player, identity = entrant.player, entrant.identity
    assert player
    if not loads:
        return Estimate(label, 0, (0, 0), 0, (0, 0), (0.0, 0.0), 0.0)
    least_calls, longest_calls = (sum(load.calls[end] for load in loads) for end in (0, 1))
    most_calls = sum(load.calls[1] * load.tries for load in loads) + _MOST_CALLS_OUTSIDE_GAMES[entrant.game.call]
    least, usual = loads[0].output_tokens
    most = player.traits.max_tokens or (DEFAULT_MAX_TOKENS if entrant.game.call == "reply" else usual)
    least, usual = min(least, most), min(max(usual, _ADAPTED_OUTPUT_TOKENS * identity.adapted), most)

    own_tokens = rough_tokens(len(identity.instructions or ""))
    given = round(sum(load.input_tokens * load.calls[1] for load in loads) / longest_calls)
    given += identity.history * (given - loads[0].system_tokens + least)
    given += own_tokens + loads[0].images * player.traits.image_tokens
    system_tokens = loads[0].system_tokens + own_tokens
    is_cached = player.traits.caches_system and system_tokens >= _LEAST_CACHED_TOKENS
    price = partial(player.traits.pricing.price, given, cached_tokens=system_tokens * is_cached)
    cheapest, dearest = (
        price(least),
        player.traits.pricing.most(given * MOST_TOKENS_FACTOR + identity.history * most, most),
    )

    spends = (game.spend.filled_in() for run in _earlier_runs(entrant) for game in run.finished.values())
    earlier = [game for game in spends if game.usd is not None]
    likely_tokens = round(geometric_mean((least, usual)))  # both ranges span a large factor
    likely_usd = (price(likely_tokens) or 0) * geometric_mean((least_calls, longest_calls))
    if earlier:
        spend, token_usd = sum(earlier, Spend()), ((price(1000) or 0) - (price(0) or 0)) / 1000
        likely_usd = spend.known_usd / len(earlier) * len(loads)
        likely_tokens = max(1, round(((spend.mean_usd or 0) - (price(0) or 0)) / token_usd)) if token_usd else least
    shape = label, len(loads), (least_calls, most_calls), given, (least, most)
    if cheapest is None or dearest is None:
        return Estimate(*shape, None, likely_usd if earlier else None, None, len(earlier))
    cost = min(cheapest * least_calls, likely_usd), max(dearest * most_calls, likely_usd)
    return Estimate(*shape, cost, likely_usd, likely_tokens, len(earlier))
