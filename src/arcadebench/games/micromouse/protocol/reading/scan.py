"""Divides a reply into pieces: segments in any form, prose, gaps, and the marks of a final answer."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from arcadebench.games.micromouse.protocol.reading import structures
from arcadebench.games.micromouse.protocol.reading.line import CONTROLS, FENCE, PAUSED, Limits, Written, read_line
from arcadebench.games.micromouse.protocol.reading.structures import ANY_FIELD, Broken, Entry, Field, Note
from arcadebench.reading.cues import CORRECTION
from arcadebench.reading.loose_json import OPENING, read_value
from arcadebench.reading.reasoning import REASONING_WORDS
from arcadebench.reading.wrapping import CLOSE, FINAL_LABEL, OPEN

_FIELD_LINE = re.compile(
    r"""([-+*\u2022] |\d{1,3}[.)] )?[*`"]{0,2}(\w{1,30}(?: \(\w{1,7}\))?)[*`"]{0,2} ?[:=](?:\*\*)?(.*)"""
)
_TEXT_BLOCK = re.compile(rf"\w{{0,20}}(?:{REASONING_WORDS}|note|explanation)\w{{0,20}}: [|>][+-]?", re.IGNORECASE)
_NEXT_VALUE = re.compile(r"[ ,;]*+(?=\{)")
_PAIR = re.compile(r"(\w+) ?[=:] ?([^ ,;]+)")
_REMARK = re.compile(r" #| //| \(")
_EXPLAINS = re.compile(r"reason|comment|why|purpose|time$")
_MORE_THAN_PROSE = re.compile(
    r"[=:\uff1a|{\[]|look|final|answer|reply|response|output|revised|corrected", re.IGNORECASE
)
_NO_WORDS = re.compile(r"[\W\d_]*+(?:json\W*+|(?:segments|commands|actions|moves)\W*+)?", re.IGNORECASE)
_LABEL_END = re.compile(
    r"(?:[:.!=\u2014\u2192]| -|\bthen|\b(?:first|then|next|finally),)[\s*_`\"'\[$]*+\Z", re.IGNORECASE
)
# What follows such a label is quoted or supposed, and not ordered.
_MENTION = re.compile(
    rf"\b(?:{REASONING_WORDS}|drove|last (?:reply|turn|time)|previous|earlier|maybe|perhaps|option|alternativ"
    r"|example|e\.g|format|consider"
    r"|suppose|skipped|cut:|clamped|avoid|reject|note|idea|(?:if|not|or|could|might|was|try|tried)\b)",
    re.IGNORECASE,
)


class Piece(NamedTuple):
    """`plain` is one segment on a line of its own, and `labelled` follows words that may or may not be a label."""

    kind: Literal["plain", "structure", "labelled", "prose", "gap", "open", "close"]
    entries: Sequence[Entry] = ()
    words: str = ""
    skipped: Sequence[str] = ()


def scan(lines: list[str], limits: Limits) -> list[Piece]:
    """The reply's pieces, in order."""
    scanner = _Scanner(lines, limits)
    pieces: list[Piece] = []
    section: list[Piece] = []
    while scanner.at < len(lines):
        for piece in scanner.take():
            if piece.kind in ("open", "close"):
                pieces += _settled(section, limits)
                section = []
            section.append(piece)
    return pieces + _settled(section, limits)


def _settled(pieces: list[Piece], limits: Limits) -> list[Piece]:
    """Labelled segments count if there are no others, or if they adjoin others and fit. Otherwise they are prose."""

    def sure(run: list[Piece]) -> bool:
        return any(piece.kind != "labelled" and isinstance(entry, Written) for piece in run for entry in piece.entries)

    settled, others = [], sure(pieces)
    for _, adjoining in groupby(pieces, lambda piece: bool(piece.entries)):
        run = list(adjoining)
        steps = sum(entry.segment.steps for piece in run for entry in piece.entries if isinstance(entry, Written))
        counts = not others or (sure(run) and steps <= limits.steps)
        for piece in run:
            if piece.kind != "labelled":
                settled.append(piece)
            elif counts:
                settled += [Piece("prose", words=piece.words), _structure(piece.entries, piece.skipped)]
            else:
                settled += map(_prose, piece.skipped)
    return settled


def _prose(line: str) -> Piece:
    return Piece("prose", (), line, (line,))


def _structure(entries: Sequence[Entry], lines: Sequence[str]) -> Piece:
    return Piece("structure", entries, skipped=lines if Broken() in entries else ())


def _after_label(label: str, entries: list[Entry], lines: list[str]) -> list[Piece]:
    """Segments that follow other words on their line. Nothing, if those words only mention them."""
    final = max((mark.end() for mark in FINAL_LABEL.finditer(label)), default=0)
    marks = [Piece("open", words=label[:final])] if final else []
    words = structures.without_step(label[final:])
    if _NO_WORDS.fullmatch(words) and "#" not in words and "//" not in words:
        return [*marks, _structure(entries, lines)]
    if len(lines) > 1 or (_LABEL_END.search(words) and CORRECTION.search(words)):
        return [*marks, Piece("prose", words=words), _structure(entries, lines)]
    if _LABEL_END.search(words) and not _MENTION.search(words) and not words.startswith(("#", "//")):
        return [*marks, Piece("labelled", entries, words, lines)]
    return []


def _is_mark(label: re.Match[str]) -> bool:
    """Whether a label with no segment after it marks the lines below. "Final: brake hard" names a step."""
    words = label[0].lower()
    if label.end() == len(label.string):
        return label.start() == 0 or ":" in words or "answer" in words
    return "answer" in words and (":" in words or "final" in words)


def _fields_of(line: str) -> list[Field]:
    """The field of a line that has just one, or the controls of a line that has no time."""
    match = _FIELD_LINE.fullmatch(line)
    if match is None or OPENING.search(line) or _TEXT_BLOCK.fullmatch(line):
        return []
    dashed, name, value = bool(match[1]), match[2].lower(), _REMARK.split(match[3], 1)[0].strip(" ,*`\"'")
    if name == "note":
        return [Field(dashed, name, match[3].strip(" \"'"))]
    if name in structures.NAMES:
        if not ANY_FIELD.search(value):
            written = read_line(line, PAUSED)
            return [] if written and written.controlled else [Field(dashed, name, value)]
        controls = _PAIR.findall(f"{name}={value}") if read_line(f"t=1 {name}={value}", PAUSED) else []
        return [Field(dashed, *control) for control in controls]
    # Other words before a colon may be a label that brings in new segments.
    label = (not value and name != "controls") or ANY_FIELD.match(value) or (match[2].istitle() and not dashed)
    if (label and not (value and _EXPLAINS.match(name))) or FINAL_LABEL.match(line) or CORRECTION.match(line):
        return []
    return [Field(dashed, name, value)]


class _Scanner:
    """Walks the lines once. Each kind of structure remembers how far it has looked, which keeps reading linear."""

    def __init__(self, lines: list[str], limits: Limits) -> None:
        self.at = 0
        self._limits = limits
        self._indents = [len(line) - len(line.lstrip()) for line in lines]
        self._lines = [" ".join(line.split()) for line in lines]
        self._text = "\n".join(
            " " * bool(indent) + line for indent, line in zip(self._indents, self._lines, strict=True)
        )
        self._ends = list(
            accumulate(len(line) + bool(indent) + 1 for indent, line in zip(self._indents, self._lines, strict=True))
        )
        self._looked = {"label": 0, "table": 0, "fields": 0, "json": 0}

    def take(self) -> list[Piece]:
        """The pieces of the next line, or of the structure that starts on it."""
        line = self._lines[self.at]
        if not line or FENCE.fullmatch(line) or line in (OPEN, CLOSE):
            self.at += 1
            return [Piece("open" if line == OPEN else "close" if line == CLOSE else "gap")]
        if not _MORE_THAN_PROSE.search(line):
            self.at += 1
            return [_prose(line)]
        written = read_line(line, self._limits)
        if written and written.controlled:
            self.at += 1
            return [Piece("plain", [written], line)]
        if found := self._label() or self._text_block() or self._fields() or self._table():
            return found
        if not written and (found := self._json()):
            return found
        self.at += 1
        return [Piece("plain", [written], line)] if written else self._words(line)

    def _words(self, line: str) -> list[Piece]:
        entries = structures.from_line(line, self._limits)
        below = "".join(self._lines[self.at : self.at + 1])
        if entries == [Note("")] and below and not (_MORE_THAN_PROSE.search(below) or FENCE.fullmatch(below)):
            self.at += 1
            entries = [Note(below)]
        if entries:
            return [_structure(entries, [line])]
        field, final = ANY_FIELD.search(line), FINAL_LABEL.search(line)
        for start in filter(None, (final and final.end(), field and field.start())):
            entries = structures.from_line(line[start:], self._limits)
            # After other words, a time with no control is working-out.
            if (structures.CONTROL_FIELD.search(line) or (final and start == final.end())) and entries:
                return _after_label(line[:start], entries, [line]) or [_prose(line)]
        if final and _is_mark(final):
            return [Piece("open", (), line[: final.end()], (line,)), Piece("prose", words=line[final.end() :])]
        return [_prose(line)]

    def _run(self, kind: str, belongs: Callable[[int], object]) -> list[str]:
        """The lines from here on that belong together, unless they have been looked at."""
        end = self.at
        if end >= self._looked[kind]:
            while end < len(self._lines) and belongs(end):
                end += 1
            self._looked[kind] = end
        return self._lines[self.at : end]

    def _taken(self, entries: list[Entry], lines: list[str]) -> list[Piece]:
        self.at += len(lines) if entries else 0
        return [_structure(entries, lines)] if entries else []

    def _label(self) -> list[Piece]:
        """Parts a label from the table or the fields that start on its line, which is then read again."""
        line = self._lines[self.at]
        final = FINAL_LABEL.search(line)
        rest = line[final.end() :] if final else structures.without_step(line).lstrip()
        if rest == line or self.at < self._looked["label"] or line.lower().startswith("note"):
            return []
        fields = _fields_of(rest) if self._fields_below(self.at) else []
        if not (rest.startswith("|") or any(field.name in structures.NAMES for field in fields)):
            return []
        self._lines[self.at], self._looked["label"] = rest, self.at + 1
        return [Piece("open" if final else "prose", words=line.removesuffix(rest))]

    def _text_block(self) -> list[Piece]:
        """YAML's `reasoning: |`, with the indented lines below it."""
        start, line = self.at, self._lines[self.at]
        if not _TEXT_BLOCK.fullmatch(line):
            return []
        self.at += 1
        while self.at < len(self._lines) and (
            self._indents[self.at] > self._indents[start] or not self._lines[self.at]
        ):
            self.at += 1
        lines = list(filter(None, self._lines[start : self.at]))
        if self._limits.real_time and line.lower().startswith("note:"):
            return [Piece("structure", [Note(" ".join(lines[1:]))])]
        return [Piece("prose", skipped=lines)]

    def _table(self) -> list[Piece]:
        lines = self._run("table", lambda at: "|" in self._lines[at])
        return self._taken(structures.from_table(lines, self._limits), lines) if len(lines) > 1 else []

    def _fields(self) -> list[Piece]:
        first = _fields_of(self._lines[self.at])
        if not first or not (first[0].dashed or first[0].name.startswith((*structures.NAMES, "seconds"))):
            return []
        lines = self._run("fields", self._among_fields)
        fields = [field for line in lines for field in _fields_of(line)]
        return self._taken(structures.from_fields(fields, self._limits), lines)

    def _among_fields(self, at: int) -> object:
        """Whether a line is a field, a comment, or a blank line before a control."""
        line = self._lines[at]
        if not line:
            return any(field.name in CONTROLS for field in self._fields_below(at)[:1])
        return _fields_of(line) or (line.startswith("#") and self._indents[at])

    def _fields_below(self, at: int) -> list[Field]:
        return _fields_of(self._lines[at + 1]) if at + 1 < len(self._lines) else []

    def _json(self) -> list[Piece]:
        line = self._lines[self.at]
        start = self._ends[self.at] - 1 - len(line)
        if ("{" not in line and "[" not in line) or start < self._looked["json"]:
            return []
        # The search sees two lines more, since what a bracket opens may start below it.
        opening = OPENING.search(self._text, start, self._ends[min(self.at + 2, len(self._ends) - 1)])
        if opening is None or opening.start() >= start + len(line):
            return []
        label = self._text[start : opening.start()]
        if self._limits.real_time and any(
            isinstance(entry, Note) for entry in structures.from_line(label, self._limits)
        ):
            return []
        entries, end = self._values(opening.start())
        self._looked["json"], last = end, self.at
        while self._ends[last] <= end:
            last += 1
        lines = list(filter(None, self._lines[self.at : last + 1]))
        after = self._text[end : self._ends[last] - 1]
        # A faulty object on one line is skipped like any faulty line, and one in a sentence is only mentioned.
        lone = entries == [Broken()] and line.endswith(("}", "},")) and line.count("{") == 1 and opening[0] == "{"
        if len(lines) == 1 and (lone or ((label or opening[0] == "{") and re.match(r"[\s,`*]*+\w", after))):
            return []
        self.at = last + 1
        if entries and (pieces := _after_label(label, entries, lines)):
            return pieces
        return list(map(_prose, lines))

    def _values(self, start: int) -> tuple[list[Entry], int]:
        """The entries of the JSON values that follow one another on a line, and where they end."""
        entries: list[Entry] = []
        while True:
            value, end = read_value(self._text, start)
            if value is not None:
                entries += structures.from_json(value, self._limits)
            elif ANY_FIELD.search(self._text, start, end):
                entries.append(Broken())
            following = _NEXT_VALUE.match(self._text, end)
            if following is None:
                return entries, end
            start = following.end()
