"""Takes a user's hosts and paths out of a run before it becomes public."""

import re
from typing import Any

from msgspec.structs import replace

from arcadebench.records import Identity

_URL = re.compile(r"\bhttps?://\S+", re.IGNORECASE)
_FILE = re.compile(r"^(?:[/\\~]|\.{1,2}[/\\]|[A-Za-z]:[/\\])|\.(?:gguf|safetensors|bin|pt|onnx|py)$", re.IGNORECASE)


def without_path(model: str) -> str:
    """A local server names its model by its file. A hub's `owner/model` is no path, and stays."""
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1] if _FILE.search(model) else model


def public_identity(identity: Identity) -> Identity:
    kind, colon, target = identity.player.partition(":")
    if _URL.match(identity.player):
        player = "endpoint"
    else:
        player = "python" if kind == "python" else kind + colon + without_path(target)
    return replace(identity, player=player, base_url=None, name=None, player_hash=None)


def scrubbed(document: Any) -> Any:
    """Errors quote addresses, paths and whatever a server said, so only their first words stay. Answers stay whole."""
    if isinstance(document, list):
        return [scrubbed(item) for item in document]
    if not isinstance(document, dict):
        return document
    return {key: _scrubbed_field(key, value) for key, value in document.items()}


def _scrubbed_field(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return scrubbed(value)
    if key == "model":
        return "model" if _URL.search(value) else without_path(value)
    return _gist(value) if key in ("error", "cause") else value


def _gist(message: str) -> str:
    status = re.search(r"HTTP \d{3}", message)
    is_plain = re.fullmatch(r"the (run|cap) was \w+|of \d+ steps it lost [\w ]+", message)
    return message if is_plain else status.group() if status else "details withheld"
