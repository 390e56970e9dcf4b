"""From what the user typed to a player. Each kind is imported only when it is named."""

import re
from importlib import import_module

from arcadebench.contract.player import Call, Player
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.python.player import ChildPlayer, Function, FunctionPlayer
from arcadebench.util.text import excerpt

MAX_SPEC_CHARS = 1000
_DECISION_KINDS = {"system-one": "decisions.SystemOne", "openai-decisions": "decisions.OpenAIDecisions"}
_CHAT_KINDS = {
    "chat": "chat.ChatServer",
    **dict.fromkeys(("openai", "anthropic", "google"), "hosted.player.Hosted"),
    "openrouter": "chat.OpenRouter",
    "claude-code": "programs.claude_code.ClaudeCode",
    "codex": "programs.codex.Codex",
}
_MODEL_KINDS = _DECISION_KINDS | _CHAT_KINDS
_KINDS = (
    "A player is baseline/NAME, an http:// or https:// URL, python:FILE.py:NAME, hf:MODEL, or KIND:MODEL, "
    f"where KIND is one of {', '.join(_MODEL_KINDS)}."
)
_BARE_ADDRESS = re.compile(r"(localhost|[\d.]{7,}|\[[\da-f:]+\])(:\d+)?(/.*)?|[\w.-]+:\d{2,5}(/.*)?", re.IGNORECASE)


def make_player(spec: str | Function, options: RunOptions, call: Call) -> Player:
    """Refuses, before anything runs, a player that lacks its key or cannot make this call."""
    if callable(spec):
        return FunctionPlayer(spec, options)
    spec = spec.strip()
    kind, _, target = spec.partition(":")
    kind = kind.lower()
    if kind in ("http", "https"):
        from arcadebench.players.endpoint import Endpoint

        return Endpoint(spec, options)
    if len(spec) > MAX_SPEC_CHARS:
        raise BadInput(f"A player's name has at most {MAX_SPEC_CHARS} characters.")
    if kind == "python":
        return ChildPlayer(target, options)
    if kind == "hf":
        from arcadebench.players.hf.player import CheckpointPlayer

        return CheckpointPlayer(target.strip(), options, call)
    if kind not in _MODEL_KINDS:
        raise BadInput(_what_is_wrong(spec))
    return _model_player(kind, target.strip(), options, call)


def _model_player(kind: str, model: str, options: RunOptions, call: Call) -> Player:
    if not model or not model.isprintable() or "://" in model:
        raise BadInput(f"{kind}: needs a model's name, as in {kind}:MODEL. An address goes in --base-url.")
    if kind in _DECISION_KINDS and call == "reply":
        raise BadInput(
            f"{kind}:{model} is a decision model: it chooses among options, and this game needs written replies. "
            f"Give a model of one of these kinds: {', '.join(_CHAT_KINDS)}."
        )
    module, _, name = _MODEL_KINDS[kind].rpartition(".")
    player: Player = getattr(import_module(f"arcadebench.players.{module}"), name)(kind, model, options)
    player.adapted = kind in _CHAT_KINDS and call == "choose"
    return player


def _what_is_wrong(spec: str) -> str:
    if re.search(r"[@?]|//", spec):  # it may hold a password or a key, so it is not repeated
        return f"That player looks like a URL, but does not start with http:// or https://. {_KINDS}"
    shown = excerpt(spec, 80)
    if _BARE_ADDRESS.fullmatch(spec):
        return f"'{shown}' lacks its scheme. Write http://{shown}, or for a chat server chat:MODEL --base-url URL."
    if ".py" in spec:
        return f"'{shown}' looks like a Python file. Write python:FILE.py:NAME, where NAME is the function."
    if ":" in spec:
        return f"'{shown.partition(':')[0]}' is not a kind of player. {_KINDS}"
    return f"'{shown}' does not say how to reach the model. {_KINDS}"
