"""Where a run is on the disk, so that nobody pays twice for an upgrade or a renamed folder."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from arcadebench.contract.records import Spend
from arcadebench.errors import BadInput
from arcadebench.runner.entrants import Entrant
from arcadebench.store.discovery import is_set_aside
from arcadebench.store.manifest import MANIFEST, Manifest, differences, holds_play, read_manifest
from arcadebench.store.writer import is_being_played
from arcadebench.util.text import count, dollars

_MOST_NAMED = 5


class Stored(NamedTuple):
    folder: Path
    manifest: Manifest


def runs_in(parent: Path) -> Iterator[Stored]:
    """Those whose manifest can be read, without submitted copies."""
    for path in sorted(parent.glob(f"[!.]*/{MANIFEST}")):
        with suppress(BadInput):
            if not (manifest := read_manifest(path.parent)).submission:
                yield Stored(path.parent, manifest)


def stored_runs(entrant: Entrant) -> list[Stored]:
    """The runs that may be this player's, the latest first. Only asking it can tell whether one is."""
    folder = entrant.folder
    found = {} if entrant.has_own_folder else {run.folder: run for run in runs_in(folder.parent)}
    found = {path: run for path, run in found.items() if not is_set_aside(path)}
    if (folder / MANIFEST).exists() and not entrant.options.fresh:
        found[folder] = Stored(folder, read_manifest(folder))  # if that is damaged, say so, and buy no game again
    ours = (run for run in found.values() if _may_be(entrant, run) and _is_used(run))
    return sorted(ours, key=lambda run: run.manifest.updated, reverse=True)


def _is_used(run: Stored) -> bool:
    return holds_play(*run) or is_being_played(run.folder)


def _may_be(entrant: Entrant, run: Stored) -> bool:
    """It goes on under the versions that it began with. Earlier releases hashed other things than this one does."""
    stored, wanted = run.manifest.identity, entrant.identity
    hashes = {stored.player_hash, wanted.player_hash}
    # The same weights, after their job's folder was renamed.
    names = {each.player.removeprefix("hf:").rpartition("/")[2] for each in (stored, wanted)}
    is_moved = stored.player.startswith("hf:") and len(hashes) == len(names) == 1
    same = replace(
        stored,
        player=wanted.player if is_moved else stored.player,
        rules_version=max(stored.rules_version, wanted.rules_version),
        prompt_version=max(stored.prompt_version, wanted.prompt_version),
        player_hash=wanted.player_hash if None in hashes else stored.player_hash,
    )
    return same == wanted and not run.manifest.submission


def new_folder(entrant: Entrant) -> Path:
    """Its own, or if another model's run is there, the next free one."""
    folder = entrant.folder
    used = () if entrant.has_own_folder else {run.folder for run in runs_in(folder.parent) if _is_used(run)}
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([folder], numbered) if each not in used)


def why_new(entrant: Entrant) -> str | None:
    """A notice, if this player has a run with other code or weights, or a paid one that differs in one thing."""
    for folder, manifest in sorted(runs_in(entrant.folder.parent), key=lambda run: run.manifest.updated, reverse=True):
        if replace(manifest.identity, player_hash=entrant.identity.player_hash) == entrant.identity:
            if not is_set_aside(folder) and manifest.identity != entrant.identity:
                return changed_since(folder)
        elif manifest.spend.known_usd and manifest.identity.player == entrant.identity.player:
            differing = differences(manifest.identity, entrant.identity)
            if len(differing) == 1 and not entrant.is_planned:
                return f"This starts a new run, and its cap from zero. It differs from {folder}: {differing[0]}."
    return None


def changed_since(folder: Path) -> str:
    return f"The model has changed since it played {folder}, which stays as it is. This is a new run."


def paid_runs_beside(parents: Collection[Path], ours: Collection[Path]) -> str | None:
    """A notice of the other paid runs in these folders, since the cap covers only the command's own."""
    own = {folder.resolve() for folder in ours}
    others = {
        folder: manifest.spend.filled_in()
        for parent in parents
        for folder, manifest in runs_in(parent)
        if manifest.spend.known_usd and folder.resolve() not in own
    }
    if not others:
        return None
    dearest = sorted(others, key=lambda folder: -others[folder].known_usd)
    named = [f"{folder} ({dollars(others[folder].known_usd)})" for folder in dearest[:_MOST_NAMED]]
    total = dollars(sum(others.values(), Spend()).known_usd)
    more = ", and more" * (len(others) > _MOST_NAMED)
    return f"The cap leaves out {total}, spent on {count(len(others), 'other run')} here: {', '.join(named)}{more}."
