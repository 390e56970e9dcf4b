"""A run's options, described once. The command line, plans, the Python API and a run's identity all follow from it."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from arcadebench.contract.player import Call
from arcadebench.contract.records import MAX_GAMES, MAX_HISTORY, MAX_REPEATS
from arcadebench.errors import BadInput
from arcadebench.options.extra_body import read_extra_body
from arcadebench.util.text import excerpt, flag

MAX_PARALLEL = 1000
MOST_MAX_TOKENS = 10_000_000
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_TYPE_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}
_TYPE_WORDS |= {Path: "a path in quotes", dict: "a table"}

# What an option is about. A sampling option goes into each request under its name, and into the run's identity.
Scope = Literal["command", "player", "model", "sampling"]


class Range(NamedTuple):
    least: float
    most: float = sys.float_info.max
    in_words: str = ""


def _option(scope: Scope, metavar: str | None, text: str, within: Range | None = None, default: Any = None) -> Any:
    return field(default=default, metadata={"scope": scope, "metavar": metavar, "help": text, "within": within})


@dataclass(frozen=True, repr=False)
class RunOptions:
    """Making one checks every value."""

    games: int | None = _option(
        "command", "N", "Play the first N boards. Default: as many as a rank needs.", Range(1, MAX_GAMES)
    )
    repeats: int = _option(
        "command", "N", "Play each board N times. Raising it extends the run.", Range(1, MAX_REPEATS), default=1
    )
    out: Path | None = _option("command", "DIR", "The run's folder, or the parent of several. Default: runs/GAME/ID.")
    name: str | None = _option("player", "NAME", "The name on the leaderboard.")
    parallel: int | None = _option("player", "N", "Games at once for each player.", Range(1, MAX_PARALLEL))
    suite: str | None = _option("command", "PHRASE", "Play fresh boards drawn from a secret phrase.")
    base_url: str | None = _option("model", "URL", "The server for chat:, or another host for an API.")
    api_key_env: str | None = _option("model", "VARIABLE", "The environment variable that holds the key.")
    header: list[str] | None = _option(
        "model", "NAME=VARIABLE", "Send this header, with its value from the environment. Repeatable."
    )
    instructions: Path | None = _option("model", "FILE", "Add this text to the game's own. The run does not rank.")
    history: int | None = _option(
        "model", "N", "Send a chat model the game's last N turns too. The run does not rank.", Range(0, MAX_HISTORY)
    )
    effort: str | None = _option("model", "LEVEL", "Reasoning effort, as the provider names it.")
    max_tokens: int | None = _option(
        "model", "N", "The most tokens in one answer, reasoning included.", Range(1, MOST_MAX_TOKENS)
    )
    temperature: float | None = _option("sampling", "T", "Sampling temperature. Default: the server's.", Range(0, 100))
    top_p: float | None = _option("sampling", "P", "Nucleus sampling. Default: the server's.", Range(0, 1))
    extra_body: dict[Any, Any] | str | None = _option(
        "sampling", "JSON", "More fields for each request, such as a seed."
    )
    timeout: float = _option(
        "player",
        "SECONDS",
        "The longest wait for one request. Default: 600.",
        Range(sys.float_info.min, in_words="of seconds above 0"),
        default=600.0,
    )
    max_cost: float | None = _option(
        "command", "USD", "One cap for all the players, across resumes.", Range(0, in_words="of dollars, 0 or more")
    )
    prices: Path | None = _option("player", "FILE", "Your own price table.")
    fresh: bool = _option(
        "command", None, "Start anew. The old run stays on the disk, and no longer counts.", default=False
    )
    resume: bool = _option(
        "command", None, "Go on with the stored run, unchecked: it is the same model.", default=False
    )
    insist: bool = _option("command", None, "Play on where a fault of the set-up would stop the run.", default=False)
    estimating: bool = False  # nothing will be asked, so no key is needed
    game: dict[str, Any] = field(default_factory=dict)  # the game's own options

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if (given := getattr(self, name)) is None:
                continue
            value = typed(flag(name), given, KINDS[name], strict=isinstance(given, str))  # 1 may be True, and "1" not 1
            if (within := option["within"]) and not within.least <= value <= within.most:
                words = within.in_words or f"from {within.least:,} to {within.most:,}"
                raise BadInput(f"{flag(name)} must be {_in_words(KINDS[name][0])} {words}, not {given!r:.40}.")
            is_bare = get_origin(KINDS[name][0]) is list and not isinstance(value, list)
            object.__setattr__(self, name, [value] if is_bare else value)
        object.__setattr__(self, "history", self.history or None)
        if self.fresh and self.resume:
            raise BadInput("--fresh starts anew, and --resume goes on. Give one of them.")
        if self.extra_body is not None:
            others = ({*self.sampling} - {"extra_body"}) | ({"effort"} if self.effort else set())
            object.__setattr__(self, "extra_body", read_extra_body(self.extra_body, others) or None)

    @classmethod
    def named(cls, options: Mapping[str, Any]) -> "RunOptions":
        """From options named as on the command line. Whatever is not the harness's is taken for the game's."""
        given = {name: plain(value) for name, value in options.items() if value is not None}
        own = {name: given.pop(name) for name in (*OPTIONS, "estimating") if name in given}
        return cls(**own, game=given)

    @property
    def sampling(self) -> dict[str, Any]:
        """The sampling options that were given."""
        given = {name: value for name in SAMPLING if (value := getattr(self, name)) is not None}
        return {name: 0.0 if repr(value) == "-0.0" else value for name, value in given.items()}

    def stored(self) -> dict[str, Any]:
        """For the manifest: no phrase, address or path."""
        names = "games", "repeats", "parallel", "timeout", "max_cost", "fresh", "resume", "insist"
        kept = {name: getattr(self, name) for name in names}
        switches = {name: value for name, value in self.game.items() if isinstance(value, bool)}
        return {**kept, **switches, "prices": self.prices is not None}

    def check_effort(self, player: str, efforts: Sequence[str]) -> None:
        if self.effort is not None and self.effort not in efforts:
            raise BadInput(f"{player} has no --effort '{excerpt(self.effort, 40)}'. It takes: {', '.join(efforts)}.")

    def allow_only(self, player: str, takes: Collection[str]) -> None:
        """An option that would not reach the model must not be recorded as if it had."""
        for name in FOR_MODELS:
            if name not in takes and getattr(self, name) is not None:
                only = f", which takes only {', '.join(map(flag, takes))}" if takes else ""
                raise BadInput(f"{flag(name)} does not apply to {player}{only}. Leave it out.")


class Named(NamedTuple):
    """A player as the user named it, `KIND:TARGET`, and the call that its game makes."""

    kind: str
    target: str
    options: RunOptions
    call: Call


OPTIONS = {each.name: each.metadata for each in fields(RunOptions) if each.metadata}
KINDS = {  # the types that each takes
    each.name: [kind for kind in get_args(each.type) or [each.type] if kind is not type(None)]
    for each in fields(RunOptions)
    if each.metadata
}
ACTIONS = "fresh", "resume"  # which say what to do once, and so have no place in a plan
SAMPLING = tuple(name for name in OPTIONS if OPTIONS[name]["scope"] == "sampling")
FOR_MODELS = tuple(name for name in OPTIONS if OPTIONS[name]["scope"] in ("model", "sampling"))


def plain(value: Any) -> Any:
    """numpy's numbers and arrays become Python's, and paths become text."""
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist() if hasattr(value, "tolist") else value


def typed(name: str, value: Any, kinds: Sequence[Any], *, strict: bool = True) -> Any:
    """The value as the first of these types that it can be. A repeatable option may be given one bare value."""
    for kind in (*kinds, *(get_args(each)[0] for each in kinds if get_origin(each) is list)):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(value, kind, strict=strict, dec_hook=lambda kind, text: kind(text))
    raise BadInput(f"{name} must be {' or '.join(dict.fromkeys(map(_in_words, kinds)))}.")


def _in_words(kind: Any) -> str:
    if get_origin(kind) is list:
        return f"{_in_words(get_args(kind)[0])}, or a list of those"
    return _TYPE_WORDS.get(get_origin(kind) or kind, str(kind))
