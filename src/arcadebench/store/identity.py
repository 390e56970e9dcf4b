"""A run's identity picks its folder, and keeps any other run out of it."""

import hashlib
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arcadebench.contract.records import MAX_NAME_CHARS, Identity
from arcadebench.errors import BadInput
from arcadebench.options import OPTIONS
from arcadebench.util.text import flag

_WORDS = {name: flag(name) for name in OPTIONS if name != "suite"} | {
    "player_hash": "the player's code, query or weights"
}


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def checked_name(option: str, name: str) -> str:
    name = name.strip()
    if not 1 <= len(name) <= MAX_NAME_CHARS or re.search("[\ud800-\udfff]", name):
        raise BadInput(f"{option} must be 1 to {MAX_NAME_CHARS} characters of valid text.")
    return name


def default_folder(identity: Identity) -> Path:
    digest = hashlib.sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:8]
    return Path("runs", identity.game, f"{slug(identity.label.removeprefix('http://')) or 'run'}-{digest}")


def earlier_identities(identity: Identity, earlier_hashes: Sequence[str | None]) -> list[Identity]:
    """Each identity under which an older release may have stored this run, newest first."""
    versions = product(range(identity.rules_version, 0, -1), range(identity.prompt_version, 0, -1))
    return [
        replace(identity, rules_version=rules, prompt_version=prompt, player_hash=player_hash)
        for (rules, prompt), player_hash in product(versions, dict.fromkeys((identity.player_hash, *earlier_hashes)))
    ][1:]


def differences(stored: Identity, wanted: Identity) -> list[str]:
    there, here = (
        {**msgspec.structs.asdict(identity), **identity.settings, **identity.sampling} for identity in (stored, wanted)
    )
    return [
        f"{_WORDS.get(key, key.replace('_', ' '))} is {there.get(key)} there and {here.get(key)} here"
        for key in dict.fromkeys([*there, *here])
        if key not in ("settings", "sampling") and there.get(key) != here.get(key)
    ]
