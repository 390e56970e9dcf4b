"""What a run may cost, before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from msgspec.structs import replace

from arcadebench.contract.player import rough_tokens
from arcadebench.contract.records import Identity, Spend
from arcadebench.players.forms import DEFAULT_MAX_TOKENS
from arcadebench.runner.budget import MOST_TOKENS_FACTOR
from arcadebench.runner.entrants import Entrant, labels
from arcadebench.runner.folders import runs_in, stored_runs
from arcadebench.store.manifest import default_folder
from arcadebench.store.medians import PUBLIC

_ADAPTED_OUTPUT_TOKENS = 2000  # a chat model may think before it chooses
_MOST_CALLS_OUTSIDE_GAMES = {"choose": 110, "reply": 20}  # the warm-up, and the checks of which model is playing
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
    likely_output_tokens: int | None = None  # in each call, as the likely cost assumes
    earlier_games: int = 0  # of the same model in the same mode, from which the likely cost comes


def estimate_runs(entrants: Sequence[Entrant]) -> list[Estimate]:
    return [_estimate(each, label) for each, label in zip(entrants, labels(entrants), strict=True) if each.player]


def total_range(estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    costs = [estimate.cost_usd for estimate in estimates if estimate.cost_usd]
    is_known = len(costs) == len(estimates)
    return (sum(low for low, _ in costs), sum(high for _, high in costs)) if is_known else None


def total_likely(estimates: Sequence[Estimate]) -> float | None:
    costs = [estimate.likely_usd for estimate in estimates]
    return None if None in costs else sum(filter(None, costs))


def _earlier_games(entrant: Entrant) -> list[Spend]:
    """What this model's games have cost, in this run and in those beside it or in runs/, on any suite."""

    def model(identity: Identity) -> Identity:
        return replace(identity, name=None, suite=PUBLIC, rules_version=1, prompt_version=1)

    folders = entrant.folder.parent, Path("runs"), default_folder(entrant.identity).parent
    games: dict[object, Spend] = {}
    for _, manifest in (run for folder in set(folders) for run in runs_in(folder)):
        if model(manifest.identity) == model(entrant.identity):
            games |= {(manifest.run_id, place): game.spend.filled_in() for place, game in manifest.finished.items()}
    return [game for game in games.values() if game.usd is not None]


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

    earlier = _earlier_games(entrant)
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
