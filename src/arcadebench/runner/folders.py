"""Where a run is on the disk, so that nobody pays twice for an upgrade or a renamed folder."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from arcadebench.contract.records import Identity, Spend
from arcadebench.errors import BadInput
from arcadebench.store.manifest import (
    MANIFEST,
    Manifest,
    default_folder,
    differences,
    earlier_identities,
    holds_play,
    read_manifest,
)
from arcadebench.util.text import count, dollars

_MOVED_ASIDE = re.compile(r"-old-\d+$")
_MOST_NAMED = 5


class Place(NamedTuple):
    out: Path | None
    is_parent: bool  # of the run's folder, and not that folder itself

    @property
    def is_chosen(self) -> bool:
        """Whether the user named the very folder."""
        return self.out is not None and not self.is_parent

    def of(self, identity: Identity) -> Path:
        folder = default_folder(identity)
        return self.out / folder.name if self.out and self.is_parent else self.out or folder


def runs_in(parent: Path) -> Iterator[tuple[Path, Manifest]]:
    """Those whose manifest can be read, without submitted copies."""
    for path in sorted(parent.glob(f"[!.]*/{MANIFEST}")):
        with suppress(BadInput):
            if not (manifest := read_manifest(path.parent)).submission:
                yield path.parent, manifest


def find_stored(
    wanted: Identity, earlier_hashes: Sequence[str | None], place: Place, taken: Collection[tuple[Identity, Path]]
) -> tuple[Identity, Path] | None:
    """The identity and the folder under which this run holds play. `taken` are those of the command's other players."""

    def stored(identity: Identity) -> Manifest | None:
        manifest = read_manifest(place.of(identity)) if (place.of(identity) / MANIFEST).exists() else None
        return manifest if manifest and manifest.identity == identity else None

    def is_anothers(manifest: Manifest) -> bool:
        """The first player to go on with a coarsely named run has it, until that player starts one of its own."""
        owner = manifest.exact_player
        if manifest.identity == wanted or owner in (None, wanted.player_hash, *earlier_hashes[:-1]):
            return False
        return owner == manifest.identity.player_hash or not stored(replace(wanted, player_hash=owner))

    def renamed() -> Iterator[tuple[Path, Manifest]]:
        beside = () if place.is_chosen else runs_in(place.of(wanted).parent)
        ours = (run for run in beside if run[1].identity in identities and not _MOVED_ASIDE.search(run[0].name))
        yield from sorted(ours, key=lambda run: run[1].updated, reverse=True)

    earlier = [each for each in earlier_identities(wanted, earlier_hashes) if all(each != other for other, _ in taken)]
    identities = [wanted] if stored(wanted) else [wanted, *earlier]
    in_place = [(place.of(identity), manifest) for identity in identities if (manifest := stored(identity))]
    for found in (in_place, () if stored(wanted) else renamed()):
        for folder, manifest in found:
            is_free = all(folder.resolve() != other.resolve() for _, other in taken)
            if is_free and holds_play(folder, manifest) and not is_anothers(manifest):
                return manifest.identity, folder
    return None


def nearly_the_same(wanted: Identity, parent: Path) -> list[str]:
    """A notice, if this player has a paid run that differs in one thing, which may be a slip of typing."""
    return [
        f"This starts a new run, and its cap from zero. It differs from {folder}: {differing[0]}."
        for folder, manifest in runs_in(parent)
        if manifest.spend.known_usd and manifest.identity.player == wanted.player
        if len(differing := differences(manifest.identity, wanted)) == 1
    ][:1]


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
