"""What a run may cost, before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.player import rough_tokens
from arcadebench.contract.records import Identity, Spend
from arcadebench.runner.entrants import Entrant, PlannedRun, labels, prepare
from arcadebench.runner.folders import runs_in
from arcadebench.store.manifest import default_folder, read_manifest
from arcadebench.store.medians import PUBLIC

# A chat model may think before it chooses.
_MOST_ADAPTED_OUTPUT_TOKENS = 2000
_LEAST_CACHED_TOKENS = 1024


@dataclass(frozen=True)
class Estimate:
    """Each pair runs from the least to the most."""

    name: str
    games: int  # left to play
    calls: tuple[int, int]
    input_tokens: int  # a call
    output_tokens: tuple[int, int]  # a call
    cost_usd: tuple[float, float] | None
    likely_usd: float | None
    earlier_games: int = 0  # of the same model in the same mode, from which the likely cost comes


def estimate_runs(entrants: Sequence[Entrant]) -> list[Estimate]:
    planned_runs = prepare([each.for_estimate() for each in entrants])
    named = zip(planned_runs, labels(planned_runs), strict=True)
    return [_estimate(planned, label) for planned, label in named if planned.player]


def total_range(estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    costs = [estimate.cost_usd for estimate in estimates if estimate.cost_usd]
    is_known = len(costs) == len(estimates)
    return (sum(low for low, _ in costs), sum(high for _, high in costs)) if is_known else None


def total_likely(estimates: Sequence[Estimate]) -> float | None:
    costs = [estimate.likely_usd for estimate in estimates]
    return None if None in costs else sum(filter(None, costs))


def _earlier_games(planned: PlannedRun) -> list[Spend]:
    """What this model's games have cost, in this run and in those beside it or in runs/, on any suite."""

    def model(identity: Identity) -> Identity:
        return replace(identity, name=None, suite=PUBLIC, rules_version=1, prompt_version=1)

    folders = planned.folder.parent, Path("runs"), default_folder(planned.identity).parent
    games: dict[object, Spend] = {}
    for _, manifest in (run for folder in set(folders) for run in runs_in(folder)):
        if model(manifest.identity) == model(planned.identity):
            games |= {(manifest.run_id, place): game.spend.filled_in() for place, game in manifest.finished.items()}
    return [game for game in games.values() if game.usd is not None]


def _unplayed(planned: PlannedRun) -> list[Any]:
    finished = read_manifest(planned.folder).finished if planned.is_stored else {}
    return [planned.boards[slot.position] for slot in planned.slots if slot not in finished]


def _estimate(planned: PlannedRun, label: str) -> Estimate:
    loads = [planned.game.workload_in(planned.mode, board) for board in _unplayed(planned)]
    earlier = _earlier_games(planned)
    player = planned.player
    assert player
    if not loads:
        return Estimate(label, 0, (0, 0), 0, (0, 0), (0.0, 0.0), 0.0)
    calls = sum(load.calls[0] for load in loads), sum(load.calls[1] for load in loads)
    input_tokens = round(sum(load.input_tokens * load.calls[1] for load in loads) / calls[1])
    least, most = loads[0].output_tokens
    own_tokens, history = rough_tokens(len(planned.identity.instructions or "")), planned.identity.history
    input_tokens += history * (input_tokens - loads[0].system_tokens + least)
    input_tokens += own_tokens + loads[0].images * player.image_tokens
    system_tokens = loads[0].system_tokens + own_tokens
    is_cached = player.caches_system and system_tokens >= _LEAST_CACHED_TOKENS
    most = max(most, _MOST_ADAPTED_OUTPUT_TOKENS) if player.adapted else most
    most = min(most, planned.identity.max_tokens or most)
    least = min(least, most)
    price = partial(player.pricing.price, input_tokens, cached_tokens=system_tokens * is_cached)
    low, high = price(least), player.price(input_tokens, most)  # a cache may miss
    cost = None if low is None or high is None else (low * calls[0], high * calls[1])
    likely: float | None
    if earlier:
        likely = fmean(game.usd or 0 for game in earlier) * len(loads)
    else:  # both ranges span a large factor, so their middle is the geometric one
        call_usd = price(round(geometric_mean((least, most))))
        likely = None if call_usd is None else call_usd * geometric_mean(calls)
    return Estimate(label, len(loads), calls, input_tokens, (least, most), cost, likely, len(earlier))
