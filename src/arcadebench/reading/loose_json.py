"""Reads JSON as models write it: with comments, single quotes, bare words, and commas missing or to spare."""

import json
import re
from typing import TypeAlias

Value: TypeAlias = "str | list[Value] | dict[str, Value]"  # numbers and truth values stay as they were written

OPENING = re.compile(r"""\[(?=\s*+(?:[{"']|//|#))|\{(?=\s*+(?:["']|//|\w{1,30}+ ?:))""")
_DEEPEST = 20
_TOKEN = re.compile(
    r"""(?P<prose>\n(?=```|~~~|</?answer>|[^\W\d](?!\w*+: ?(?:[-\d."'\[{]|true|false))))"""
    r"|(?P<space>[^\S\n]++|[\n,]|(?://|#)[^\n]*+|/\*[^*\n]*+\*/)"
    r"""|(?P<string>"(?:[^"\\]|\\.)*+"(?=\s*+[,:\]}])|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
    r"|(?P<open>[\[{])|(?P<close>[\]}])|(?P<colon>:)"
    r"""|(?P<word>(?:\\.|[^\[\]{}:,"\n#/\\])++|.)""",
    re.DOTALL,
)


def read_value(text: str, start: int) -> "tuple[Value | None, int]":
    """The array or object that opens at `start`, or None if it is malformed, too deep or never closed, and its end.

    One that is never closed ends where prose or a fence begins.
    """
    frames: list[tuple[str, list[Value | None]]] = []  # each open bracket and its items, with None for a colon
    depth, sound = 0, True
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup
        if kind == "prose":
            return None, token.start()
        depth += (kind == "open") - (kind == "close")
        sound = sound and depth <= _DEEPEST
        value = None
        if sound and kind == "open":
            frames.append((token[0], []))
        elif sound and kind != "space":
            value = _closed(*frames.pop(), token[0]) if kind == "close" else _scalar(kind, token[0])
            sound = value is not None or kind == "colon"
            if frames:
                frames[-1][1].append(value)
        if depth == 0:
            return value, token.end()
    return None, len(text)


def _scalar(kind: str | None, written: str) -> str | None:
    if kind != "string":
        return None if kind == "colon" else written.strip()
    try:
        return str(json.loads(f'"{written[1:-1]}"', strict=False)).encode(errors="replace").decode()
    except ValueError:
        return written[1:-1]


def _closed(opener: str, items: "list[Value | None]", closer: str) -> "Value | None":
    values = [item for item in items if item is not None]
    if opener + closer == "[]":
        return values if len(values) == len(items) else None
    pairs = {
        key.strip().lower(): value
        for key, value in zip(values[::2], values[1::2], strict=False)
        if isinstance(key, str)
    }
    whole = len(items) == 3 * len(pairs) and all(item is None for item in items[1::3])
    return pairs if opener + closer == "{}" and whole else None
