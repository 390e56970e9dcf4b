"""Leaderboards of many models, made by giving one real row other names and figures."""

import random
from dataclasses import replace

import msgspec

from arcadebench.site.leaderboards import leaderboards_of
from arcadebench.site.rendering import site_files
from arcadebench.store.cache import Cache
from arcadebench.store.load import load_run


def altered(run, run_id=None, **identity):
    """The same games, as if a run with another id or identity had played them."""
    identity = msgspec.structs.replace(run.identity, **identity)
    return replace(run, manifest=msgspec.structs.replace(run.manifest, run_id=run_id or run.run_id, identity=identity))


def crowd(folder, changes):
    """A ranked row for each name, with those changes to its summary."""
    run = load_run(folder)
    (board,) = leaderboards_of(run.game, run.mode, [run], run.scorer)
    row = board.rows[0]
    rows = [
        replace(row, run=altered(run, name, name=name), name=name, rank="1", reasons=[], summary=row.summary | own)
        for name, own in changes.items()
    ]
    return replace(board, rows=rows)


def mice(folder, models, seed=0):
    draw = random.Random(seed)

    def figures():
        score = draw.uniform(5, 90)
        return {
            "score": score,
            "score_interval": (score - 5, score + 5),
            "cost_per_game_usd": 10 ** draw.uniform(-2, 1),
            "seconds_per_reply": 10 ** draw.uniform(0, 2),
            "route": draw.choice(["API", "CLI", "local"]),
        }

    return crowd(folder, {f"openrouter:some-lab/Wide-Model-{number}-Instruct": figures() for number in range(models)})


def write_pages(board, site):
    """All but the runs' pages and replays."""
    for name, content in site_files([board], Cache()).items():
        if "/runs/" not in name and not name.endswith("mazes.html"):
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_bytes(content())
    return site / board.page
