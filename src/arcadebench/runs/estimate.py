"""What a run may cost, before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arcadebench.game import AnyGame, Workload
from arcadebench.players.calling import Function
from arcadebench.runs.manifest import MANIFEST, read_manifest
from arcadebench.runs.options import Entrant, RunOptions, prepare

# A chat model may think before it chooses.
_MOST_ADAPTED_OUTPUT_TOKENS = 2000


@dataclass(frozen=True)
class Estimate:
    """Each pair runs from the least to the most."""

    name: str
    games: int  # left to play
    calls: tuple[int, int]
    input_tokens: int  # a call
    output_tokens: tuple[int, int]  # a call
    cost_usd: tuple[float, float] | None


def estimate_runs(game: AnyGame, specs: Sequence[str | Function], options: RunOptions) -> list[Estimate]:
    entrants, boards = prepare(game, specs, options)
    return [
        _estimate(entrant, [game.workload(board) for board in _unplayed(entrant, boards, options)])
        for entrant in entrants
        if entrant.player
    ]


def total_range(estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    costs = [estimate.cost_usd for estimate in estimates if estimate.cost_usd]
    is_known = len(costs) == len(estimates)
    return (sum(low for low, _ in costs), sum(high for _, high in costs)) if is_known else None


def _unplayed(entrant: Entrant, boards: list[Any], options: RunOptions) -> list[Any]:
    if options.fresh or not (entrant.folder / MANIFEST).exists():
        return boards
    manifest = read_manifest(entrant.folder)
    finished = manifest.finished if manifest.identity == entrant.identity else {}
    return [board for position, board in enumerate(boards) if position not in finished]


def _estimate(entrant: Entrant, loads: list[Workload]) -> Estimate:
    player = entrant.player
    assert player
    if not loads:
        return Estimate(entrant.identity.label, 0, (0, 0), 0, (0, 0), (0.0, 0.0))
    calls = sum(load.calls[0] for load in loads), sum(load.calls[1] for load in loads)
    input_tokens = round(sum(load.input_tokens * load.calls[1] for load in loads) / calls[1])
    least, most = loads[0].output_tokens
    most = max(most, _MOST_ADAPTED_OUTPUT_TOKENS) if player.adapted else most
    most = min(most, entrant.identity.max_tokens or most)
    least = min(least, most)
    low, high = player.price(input_tokens, least), player.price(input_tokens, most)
    cost = None if low is None or high is None else (low * calls[0], high * calls[1])
    return Estimate(entrant.identity.label, len(loads), calls, input_tokens, (least, most), cost)
