"""Tells a model's thinking from its answer, by the names of its markers."""

import re
from collections.abc import Iterator

REASONING_WORDS = "think|thought|reason|rationale|analys|scratch|reflect|monologue|deliberat|planning|draft"
# The name of a field that holds something other than the answer.
ASIDE = re.compile(
    rf"{REASONING_WORDS}|expla|comment|why|note|purpose|next|later|previous|last|alternat|reject|candidate|option"
)
STEM = re.compile(rf"{REASONING_WORDS}|channel|inner_(?=prefix|suffix)|\bcot\b")
_MARKER = re.compile(
    r"<[|\uff5c]?(?P<angle>/? ?[a-z][\w:.\u2581-]{0,40}+)(?:\s++[\w:-]++=[^<>]{0,300}+(?<!/)| )?[|\uff5c]?>"
    r"|\u25c1(?P<triangle>/?\w{1,20})\u25b7"
    r"|\[\|?(?P<square>(?:/|(?:start|begin|end)[ _](?:of[ _])?)?\w{1,20})\|?\]",
    re.IGNORECASE,
)
_BLOCK = re.compile(
    r"```(?:think|thinking|thoughts?|reasoning)\s.*?(?:```|\Z)|<details type=.reasoning.*?(?:</details>|\Z)", re.DOTALL
)
_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_CLOSER = re.compile(r"^/|^end|_end$|suffix$")
_Marker = tuple[re.Match[str], str, bool]  # where it stands, the word that it is named after, and whether it closes

_CHANNEL = re.compile(
    r"<\|channel\|> ?(analysis|commentary|final)(?:(?:[^<\n]|<\|constrain\|>){0,80}+<\|message\|>)?"
    r"|assistant\n?(analysis|commentary|final)(?: ?json\b)?"
    r"|\A\s*+(analysis|commentary)(?=[A-Za-z<]| to=)"
    r"|\A\s*+(final)(?=[A-Z{\[<`]|t=)"
)
_BARE_THOUGHT = re.compile(r"\s*+thought\r?\n")
_LAST_THOUGHT = re.compile(
    r"(?<=[^\W\d]|\))[.!?](?=[a-z]++=|[{\[`]|[a-z]{2,9}+\s*+\Z|look\n)|^(?!note:)[^=\n]*[.!?:]\r?\n(?=\s*+\S)",
    re.MULTILINE,
)


def without_any_reasoning(text: str) -> str:
    """Drops reasoning in any common marking."""
    text = _final_channel(text)
    if "```" in text or "<details" in text:
        text = _BLOCK.sub("\n", text)
    # A plan is reasoning when an answer follows it, and otherwise it is the answer.
    if "</plan>" in text and re.search("[={]", text.rpartition("</plan>")[2]):
        text = text.replace("<plan>", "<planning>").replace("</plan>", "</planning>")
    if "<" in text or "[" in text or "\u25c1" in text:
        text = _outside(text, _markers(text))
    if opener := _BARE_THOUGHT.match(text):
        # With Gemma's tokens stripped nothing closes the thought, so the answer is what follows its last sentence.
        return text[max((end.end() for end in _LAST_THOUGHT.finditer(text, opener.end())), default=opener.end()) :]
    return text


def _final_channel(text: str) -> str:
    """Harmony's last final channel. Without one, what comes before the first channel."""
    if "assistant" not in text and "<|" not in text and not _CHANNEL.match(text):
        return text
    kept, name, position = "", "final", 0
    for header in _CHANNEL.finditer(text):
        if name == "final":
            kept = text[position : header.start()]
        name, position = header[header.lastindex or 0], header.end()
    return text[position:] if name == "final" else kept


def without_think_tags(text: str) -> str:
    """For reader 1, which knows only `<think>` and `<thinking>`."""
    return _outside(text, ((tag, "think", bool(tag[1])) for tag in _THINK_TAG.finditer(text)))


def _markers(text: str) -> Iterator[_Marker]:
    """An opener in backticks is only quoted, and `[Analysis]` with no closer is a heading."""
    closes_squares = "[/" in text
    for marker in _MARKER.finditer(text):
        name = marker[marker.lastindex or 0].lower()
        if stem := STEM.search(name):
            closes = bool(_CLOSER.search(name)) or marker[0] == "<channel|>"
            quoted = text[marker.start() - 1 : marker.start()] == text[marker.end() : marker.end() + 1] == "`"
            heading = marker["square"] and not closes_squares and name != "think" and " " not in name
            if closes or not (quoted or heading):
                yield marker, stem[0].replace("thought", "think"), closes


def _outside(text: str, markers: Iterator[_Marker]) -> str:
    """Drops all between markers, closed or not, and all before a closer that nothing opened."""
    kept: list[str] = []
    depth, position, outermost = 0, 0, ""
    for marker, family, closes in markers:
        if depth and family != outermost:
            continue
        if depth == 0 and closes:
            kept.clear()
        elif depth == 0:
            kept.append(text[position : marker.start()])
            outermost = family
        depth = max(0, depth - 1) if closes else depth + 1
        position = marker.end()
    if depth == 0:
        kept.append(text[position:])
    return "\n".join(kept)
