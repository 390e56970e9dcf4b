"""From what the user typed to a player. Each kind is imported only when it is named."""

import re
from pkgutil import resolve_name

from arcadebench.contract.player import Call, Player
from arcadebench.errors import BadInput
from arcadebench.options import Named, RunOptions
from arcadebench.util.text import excerpt

MAX_SPEC_CHARS = 1000
_OWN_KINDS = {
    **dict.fromkeys(("http", "https"), "endpoint:Endpoint"),
    "python": "python.player:ChildPlayer",
    "hf": "hf.player:CheckpointPlayer",
}
_MODEL_KINDS = {  # each is followed by a model's name
    "system-one": "decisions:SystemOne",
    "openai-decisions": "decisions:OpenAIDecisions",
    "chat": "chat:ChatServer",
    **{kind.lower(): f"hosted.providers:{kind}" for kind in ("OpenAI", "Anthropic", "Google")},
    "openrouter": "chat:OpenRouter",
    "claude-code": "programs.claude_code:ClaudeCode",
    "codex": "programs.codex:Codex",
}
KINDS = (
    "A player is baseline/NAME, an http:// or https:// URL, python:FILE.py:NAME, python:MODULE:NAME, hf:MODEL, "
    f"or KIND:MODEL, where KIND is one of {', '.join(_MODEL_KINDS)}."
)
_BARE_ADDRESS = re.compile(r"(localhost|[\d.]{7,}|\[[\da-f:]+\])(:\d+)?(/.*)?|[\w.-]+:\d{2,5}(/.*)?", re.IGNORECASE)


def make_player(spec: object, options: RunOptions, call: Call) -> Player:
    """Refuses, before anything runs, a player that lacks its key, or cannot take an option or make this call."""
    if isinstance(spec, tuple) or hasattr(spec, "save_pretrained"):
        return _made("hf.memory:MemoryPlayer", Named("hf", "", options, call), spec)
    if not isinstance(spec, str):
        return _made("python.player:FunctionPlayer", Named("python", "", options, call), spec)
    if len(spec := spec.strip()) > MAX_SPEC_CHARS:
        raise BadInput(f"A player's name or URL has at most {MAX_SPEC_CHARS} characters.")
    kind, _, target = spec.partition(":")
    named = Named(kind.lower(), target.strip(), options, call)
    if not (place := (_OWN_KINDS | _MODEL_KINDS).get(named.kind)):
        raise BadInput(_what_is_wrong(spec))
    if named.kind in _MODEL_KINDS and not (named.target and named.target.isprintable() and "://" not in named.target):
        raise BadInput(f"{kind}: needs a model's name, as in {kind}:MODEL. An address goes in --base-url.")
    return _made(place, named)


def _made(place: str, named: Named, *more: object) -> Player:
    kind = resolve_name(f"arcadebench.players.{place}")
    named.options.allow_only(f"{named.kind}:", kind.takes)
    player: Player = kind(named, *more)
    return player


def _what_is_wrong(spec: str) -> str:
    if re.search(r"[@?]|//", spec):  # it may hold a password or a key, so it is not repeated
        return f"That player looks like a URL, but does not start with http:// or https://. {KINDS}"
    shown = excerpt(spec, 80)
    if _BARE_ADDRESS.fullmatch(spec):
        return f"'{shown}' lacks its scheme. Write http://{shown}, or for a chat server chat:MODEL --base-url URL."
    if ".py" in spec:
        return f"'{shown}' looks like a Python file. Write python:FILE.py:NAME, where NAME is the function."
    if ":" in spec:
        return f"'{shown.partition(':')[0]}' is not a kind of player. {KINDS}"
    return f"'{shown}' does not say how to reach the model. {KINDS}"
