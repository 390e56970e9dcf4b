"""A chat model's choice, as readers 1 and 2 read it. Each gives it in lower case, whether or not it is an option."""

import json
import re
from collections.abc import Collection

from arcadebench.reading.choices import DECORATION, scan_choices, withdraws
from arcadebench.reading.cues import CORRECTION
from arcadebench.reading.reasoning import without_think_tags

_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")


def choice_1(reply: str, options: Collection[str]) -> str:
    """What the reply's JSON names, or else all of the reply. A reply in two minds has chosen nothing."""
    text = without_think_tags(reply)
    named = {choice for found in set(_FLAT_OBJECT.findall(text)) if '"choice"' in found for choice in _choices(found)}
    named = named or {text.strip(DECORATION).lower()}
    return named.pop() if len(named) == 1 else ""


def _choices(candidate: str) -> list[str]:
    """A malformed choice counts as one that is no option."""
    try:
        pairs = json.loads(candidate, object_pairs_hook=list)
    except (ValueError, RecursionError):
        return [""]
    return [value.strip().lower() if isinstance(value, str) else "" for name, value in pairs if name == "choice"]


def choice_2(reply: str, options: Collection[str]) -> str:
    """The last choice. One that is marked as final yields only to another such, or to a correction."""
    *choices, tail = scan_choices(reply, options)
    chosen, final, listed = "", False, set[str | None]()
    for choice in choices:
        if choice.rejected or (final and not choice.marked and not CORRECTION.search(choice.lead)):
            continue
        listed = {choice.name} if choice.joint not in ("", "or") else listed | {choice.name}
        undecided = len(listed) > 1 and (choice.joint == "or" or len(listed) >= len(options))
        chosen, final = "" if undecided else choice.name or "", choice.marked
    return "" if withdraws(tail.lead) else chosen
