"""Finds the choices that a reply gives, and the one that stands."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from arcadebench.reading import cues
from arcadebench.reading.loose_json import OPENING, Value, read_value
from arcadebench.reading.reasoning import ASIDE, without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.reading.wrapping import CLOSE, FINAL_LABEL, OPEN, unwrapped

DECORATION = " \t\r\n*_`\"'.!"
_FIELD = re.compile(r"""[-*_`"' ]*+(?:(?:my|final) )?(?:choice|move)[*_`"' ]*+[:=](.*)""", re.IGNORECASE)
_EXPLANATION = re.compile(r"[.,(]|\s(?:[\u2014\u2013-]|because|since)\s")
_VERB = re.compile(r"^(?:(?:i|will|go|move|turn|choose|pick|the|my|best|choice|is):? )++")
_REJECTED = re.compile(r"\b(?:not|never|avoid|rejected|instead of|rather than)[\s*`]*+\Z", re.IGNORECASE)
_COMMITS = re.compile(
    r"(?:[:.!?]|\A|json|\b(?:so|therefore|thus|pick|choose|select|prefer|go|with|send|take|play|use|move|better"
    r"|(?:answer|choice|move) is))[\W\d]*+\Z",
    re.IGNORECASE,
)
_RUNS_ON = re.compile(r"[\s`*,]*+(?!because|since|(?:is|would be) (?:better|safer|best))\w", re.IGNORECASE)
_IN_A_SENTENCE, _ON_ITS_OWN, _MARKED = range(3)


class Given(NamedTuple):
    lead: str  # the words since the choice before
    name: str | None  # empty if it is malformed, and None for the words that end the reply
    before: str = ""  # on its own line
    after: str = ""

    @property
    def marked(self) -> bool:
        return _marks(self.lead.rstrip().removesuffix("json").rstrip("` \n").rpartition("\n")[2])

    @property
    def rejected(self) -> bool:
        return bool(_REJECTED.search(self.lead[-40:]))

    @property
    def plain(self) -> bool:
        """Whether it has a line of its own, or ends a sentence such as "So I pick ..."."""
        return bool(_COMMITS.search(self.before)) and not _RUNS_ON.match(self.after)

    @property
    def joint(self) -> str:
        return self.lead.strip(DECORATION + ",-/").lower()


@lru_cache(maxsize=32)  # most models give the same few replies, step after step
def standing_choice(reply: str, options: frozenset[str]) -> str:
    """Reader 3: the last of the most plainly given choices, in lower case, unless a correction follows it."""
    given = scan_choices(without_thinking(reply), options)
    chosen, weight, listed = "", _IN_A_SENTENCE, set[str | None]()
    for choice, after in pairwise(given):
        sentence = cues.sentences(choice.lead.strip())[-1]
        aside = cues.only_mentions(sentence, after.lead) or cues.NEXT_REPLY.match(sentence)
        own = _MARKED if choice.marked else _ON_ITS_OWN if choice.plain and not aside else _IN_A_SENTENCE
        corrects = not aside and cues.corrects(choice.lead)
        if choice.rejected or (chosen and aside) or (own < weight and not corrects):
            continue
        offered = choice.joint == "or" or (own < _MARKED and not corrects and cues.offers(sentence))
        listed = listed | {choice.name} if offered or not choice.joint else {choice.name}
        # An alternative, or a list of the options as in the prompt, chooses none of them.
        undecided = len(listed) > 1 and (offered or len(listed) >= len(options))
        chosen, weight = ("", _IN_A_SENTENCE) if undecided else (choice.name or "", own)
    return "" if withdraws(given[-1].lead) or cues.admits_mistake(given[-1].lead) else chosen


def withdraws(tail: str) -> bool:
    """Whether the words that end a reply take its choice back, or promise another."""
    return bool(cues.RETRACTION.search(tail)) or (tail.endswith(":") and _marks(tail.rpartition("\n")[2]))


def _marks(line: str) -> bool:
    return line == OPEN or any(label.end() == len(line) for label in FINAL_LABEL.finditer(line))


def scan_choices(reply: str, options: Collection[str]) -> list[Given]:
    """Every choice in JSON or in words, and then the words that are left."""
    text = unwrapped(without_any_reasoning(reply)).strip()
    lines = text.splitlines()
    alone = [line for line in lines if _word(line) in options]
    # Options that stand alone in several places are headings.
    bare = alone[0] if len(alone) == 1 and alone[0] in (lines[0], lines[-1]) else None
    given: list[Given] = []
    lead: list[str] = []
    for part, name, *beside in _parts(text):
        if name is None:
            label, name = _in_words(part, lead[-1] if lead else "", options)
            if part == bare:
                label, name = "", _word(part)
            lead += filter(str.strip, [part if name is None else label])
        if name is not None:
            given.append(Given("\n".join(lead), name, *beside))
            lead = []
    return [*given, Given("\n".join(lead), None)]


def _parts(text: str) -> Iterator[Given]:
    """The lines of prose, and between them each JSON value that has a choice."""
    position = 0
    while opening := OPENING.search(text, position):
        start = opening.start()
        yield from (Given(line, None) for line in text[position:start].splitlines())
        value, position = read_value(text, start)
        before = text[max(0, start - 80) : start].rpartition("\n")[2]
        after = text[position : position + 80].partition("\n")[0]
        if value is not None and (name := _named(value)) is not None:
            yield Given("", name, before, after)
        elif value is None and "choice" in text[start:position]:
            yield Given("", "", before, after)
    yield from (Given(line, None) for line in text[position:].splitlines())


def _named(value: Value) -> str | None:
    """The choice in a JSON value, or the one on which its parts agree."""
    if isinstance(value, str):
        return None
    if isinstance(value, dict) and "choice" in value:
        return _word(value["choice"]) if isinstance(value["choice"], str) else ""
    parts = value if isinstance(value, list) else [part for key, part in value.items() if not ASIDE.search(key)]
    names = set(map(_named, parts)) - {None}
    return "" if len(names) > 1 else next(iter(names), None)


def _in_words(line: str, before: str, options: Collection[str]) -> tuple[str, str | None]:
    """A line's label, and the choice that follows it or that follows a mark on the line before."""
    if label := FINAL_LABEL.search(line):
        start, marked = label.end(), True
    elif field := _FIELD.match(line):
        start, marked = field.start(1), False
    elif line != CLOSE and _marks(before):
        start, marked = 0, True
    else:
        return "", None
    name = _word(_VERB.sub("", _word(_EXPLANATION.split(line[start:], 1)[0])))
    # A final answer in a sentence is not guessed at, and leaves no other option standing.
    words = re.findall(r"\w+", name)
    mentions = any(word in options for word in (words if ":" in line[:start] else words[:1])) and "than" not in words
    if marked and mentions and name not in options:
        return line[:start], ""
    return line[:start], name if name in options else None


def _word(text: str) -> str:
    return text.strip(DECORATION).lower()
