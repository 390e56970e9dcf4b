"""Finds thinking by the shape of a chat template's tokens and the words between them, whatever their names."""

import re

from arcadebench.reading.reasoning import REASONING_WORDS, STEM

_TOKEN = r"<[|\uff5c]?/?[\w\u2581:.-]{1,40}+[|\uff5c]?>|\[\|?/?[A-Z_]{2,40}+\|?\]|\[\|\w{1,40}+\|\]"
# A token, up to three words in one case that say who speaks, and then another token or the line's end.
_SPEAKER = r"[a-z_]{2,20}+(?: [a-z_=]{2,20}+){0,2}|[A-Z_]{2,20}+|(?<=\|>)[A-Z][a-z]{2,20}+"
_HEADER = re.compile(rf"(?P<token>{_TOKEN}) ?(?P<name>{_SPEAKER}) ?(?:{_TOKEN}|\r?\n)")
_THINKS = re.compile(rf"{REASONING_WORDS}|commentary|\bcot\b|\bself\b", re.IGNORECASE)
_ANSWERS = re.compile("assistant|model|final|answer|response|reply|output", re.IGNORECASE)
_ASKS = re.compile("user|human", re.IGNORECASE)
_SPECIAL = re.compile(r"[|\uff5c\u2581_]")  # HTML has none of these
_END = re.compile(r"<[|\uff5c]?(?:/|\w{0,20}?(?:end|eo[tms]))[\w\u2581]{0,40}+[|\uff5c]?>", re.IGNORECASE)
_SIDE = re.compile(r"begin|start|open|end|close|stop|(?<![a-z])of(?![a-z])|[\W_]", re.IGNORECASE)
_HOLDS_ANSWER = re.compile(
    rf"{_ANSWERS.pattern}|solution|result|box|choice|segment|action|command|move|plan|call|text|turn|message|^im$|^s?$"
)


def without_thinking(text: str) -> str:
    """Drops what `without_any_reasoning` would not know for thinking, and leaves the rest to that."""
    return _outside_leading_pair(_outside_thinking_turns(text)) if "<" in text or "[" in text else text


def _outside_thinking_turns(text: str) -> str:
    """As in `<|role|>reasoning<|body|>`. Such a turn lasts until the next one, or else until a token that ends it."""
    headers = [
        header
        for header in _HEADER.finditer(text)
        if "/" not in header["token"]
        and not STEM.search(header["token"].lower())
        and any(kind.search(header["name"]) for kind in (_THINKS, _ANSWERS, _ASKS))
    ]
    thinking = [header for header in headers if _THINKS.search(header["name"])]
    if not thinking or not (_SPECIAL.search(thinking[0]["token"]) or thinking[0] is not headers[-1]):
        return text
    kept = text[: headers[0].start()]
    for header, following in zip(headers, [*headers[1:], None], strict=True):
        turn = text[header.end() : following.start() if following else None]
        if _THINKS.search(header["name"]):
            kept = kept if following else "".join(_END.split(turn, 1)[1:]).strip() or kept
        elif _ANSWERS.search(header["name"]):
            kept = turn
        elif kept.strip():  # it ran past its turn, and wrote the user's
            break
    return kept


def _outside_leading_pair(text: str) -> str:
    """As in `<|ponder|>...<|/ponder|>`, where that opens the reply and an answer follows."""
    later = re.finditer(_TOKEN, text)
    if (first := next(later, None)) is None or text[: first.start()].strip() or not _SPECIAL.search(first[0]):
        return text
    name = _SIDE.sub("", first[0]).lower()
    twins = [token for token in later if _SIDE.sub("", token[0]).lower() == name]
    if len(twins) != 1 or twins[0][0] == first[0] or _HOLDS_ANSWER.search(name) or STEM.search(name):
        return text
    rest = text[twins[0].end() :]
    return rest if re.search(r"[={]|\A\s*+\w++\s*+\Z", rest) else text
