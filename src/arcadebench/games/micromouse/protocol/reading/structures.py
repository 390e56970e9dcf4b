"""Reads several segments that stand in one structure. If any part of it cannot be read, none of it is."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from arcadebench.games.micromouse.protocol.reading.line import CONTROLS, Limits, Written, read_line
from arcadebench.reading.loose_json import Value
from arcadebench.reading.reasoning import ASIDE


@dataclass(frozen=True)
class Look:
    """Where the next screenshot is taken."""


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Broken:
    """A part that was meant as a segment, and cannot be read."""


class Field(NamedTuple):
    dashed: bool  # its line starts an item of a list
    name: str
    value: str


Entry = Written | Look | Note | Broken
TIMES = ("t", "duration")
NAMES = (*TIMES, *CONTROLS)


def _field(names: tuple[str, ...]) -> str:
    return rf"""(?<![^\W_])(?:{"|".join(names)})[*_`"' ]{{0,4}}+[=:]"""


ANY_FIELD = re.compile(_field(NAMES), re.IGNORECASE)
CONTROL_FIELD = re.compile(_field(CONTROLS), re.IGNORECASE)
_TIME_FIELD = re.compile(_field(TIMES), re.IGNORECASE)
_NOTE = re.compile(
    r"""(?:^(?:\d{1,3}[.)])?[-+>\u2022*_`"' ]{0,8}|[;,] ?)note[*_`"' ]{0,4}[:=](?:\*\*|__)?""", re.IGNORECASE
)
_NOTE_UP_TO_FIELD = re.compile(r"^[-*_ ]{0,6}note[*_ ]{0,3}:.*=", re.IGNORECASE | re.MULTILINE)
_TAG = re.compile(r"<[\w|/: ]{1,40}>|\[[A-Z][A-Za-z_ ]{1,30}\]|\\(?:boxed|fbox)")
_LOOK = re.compile(r"(?:\d{1,3}[.)])?\W{0,6}look(?:\W{1,3}(?:true|1))?\W{0,4}(?:(?:#|//|\().*)?", re.IGNORECASE)
_JOINT = re.compile(r";|\||\\n|->|\u2192|\b(?:and then|and|then)\b|(?=\blook\b)", re.IGNORECASE)
_STEP = re.compile(
    r"^[\W_]{0,8}(?:(?:segment|seg|step|phase|part|line|move|action|command) ?#?\d{1,3}|\d{1,2}(?:st|nd|rd|th))"
    r"(?: ?\([^()=]{0,60}\))?[*_ ]{0,3}[:.)\u2014\u2013-]?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:#|no\.?|n|id|index|order|(?:segment|seg|step|phase|move|action)?[ _#]*+\d*+)")
_ANSWER_KEYS = [re.compile(words) for words in ("final", "answer", "segment|action|command|reply|move")]
_UNITS = re.compile(r" ?[(\[].{0,20}$|_(?:s|sec|seconds)$")
_RULE = re.compile(r"[|:\s-]+")
_OFF = ("", "-", "\u2013", "\u2014")


def without_step(line: str) -> str:
    """The line without a label such as `Segment 1:`."""
    return _STEP.sub("", line, 1)


def with_plain_notes(text: str) -> str:
    """Takes out of each note the tags that would set a segment in it apart, and so get it driven."""
    return (
        _NOTE_UP_TO_FIELD.sub(lambda note: _TAG.sub("", note[0]), text)
        if "<" in text or "\\" in text or "[" in text
        else text
    )


def from_line(line: str, limits: Limits) -> list[Entry]:
    """What a line holds: segments, alone or joined, and in real time a look and a note."""
    line = without_step(line).strip()
    if written := read_line(line, limits):
        return [written]
    if limits.real_time and (note := _NOTE.search(line)):
        before = from_line(line[: note.start()], limits) if note.start() else []
        return [*before, Note(line[note.end() :].strip())] if before or not note.start() else []
    if limits.real_time and _LOOK.fullmatch(line):
        return [Look()]
    if not CONTROL_FIELD.search(line):
        return []
    entries = [_part(part, limits) for part in _parts(line)]
    if not any(isinstance(entry, Written) and entry.controlled for entry in entries):
        return []
    if None in entries:  # prose that mentions a segment, unless it also has a faulty one
        return [Broken()] if Broken() in entries else []
    return [entry for entry in entries if entry is not None]


def _parts(line: str) -> list[str]:
    parts = []
    for joined in _JOINT.split(re.split(r" #| //|\. [A-Z][a-z]++ ", line, maxsplit=1)[0]):
        joined = without_step(joined)
        starts = [time.start() for time in _TIME_FIELD.finditer(joined)][1:]
        parts += [joined[start:end].strip(" ,[]$`*\"'") for start, end in pairwise([0, *starts, len(joined)])]
    return [part[1:-1] if part[0] + part[-1] == "()" else part for part in parts if part]


def _part(part: str, limits: Limits) -> Entry | None:
    if limits.real_time and _LOOK.fullmatch(part):
        return Look()
    return read_line(part, limits) or (Broken() if ANY_FIELD.match(part) else None)


def from_json(value: Value, limits: Limits) -> list[Entry]:
    """The entries of a JSON value. It has none if it is about something else."""
    if isinstance(value, dict):
        fields = {_name(key): item for key, item in value.items()}
        timed = fields.keys() & TIMES and not any(isinstance(item, list) for item in fields.values())
        return _from_record(fields, limits) if timed or fields.keys() & CONTROLS else _from_wrapper(value, limits)
    if isinstance(value, str):
        found = [from_line(" ".join(line.split()), limits) for line in value.splitlines() if line.strip()]
    else:
        found = [from_json(item, limits) for item in value]
    return [entry for entries in found for entry in entries or [Broken()]] if any(found) else []


def _from_wrapper(fields: dict[str, Value], limits: Limits) -> list[Entry]:
    """An object around the segments. Of several lists, the one that is named as the answer counts."""
    found = {key: from_json(value, limits) for key, value in fields.items() if not ASIDE.search(key)}
    keys = [key for key, entries in found.items() if entries]
    named = next(filter(None, ([key for key in keys if words.search(key)] for words in _ANSWER_KEYS)), keys)
    if len(named) > 1 and not all(map(_NUMBERED.fullmatch, named)):
        return [Broken()]
    entries = [entry for key in fields for entry in (found[key] if key in named else _extra(key, fields[key], limits))]
    if limits.real_time and named and re.fullmatch(r"[0-9]{1,3}", str(look := fields.get("look"))):
        segments = [entry for entry in entries if isinstance(entry, Written | Broken)]
        count = int(str(look))  # of the segments before it
        return [*segments[:count], Look(), *segments[count:], *(entry for entry in entries if isinstance(entry, Note))]
    return entries


def _extra(key: str, value: Value, limits: Limits) -> list[Entry]:
    if not limits.real_time or not isinstance(value, str):
        return []
    if key == "note" and value != "null":
        return [Note(" ".join(value.split()))]
    return [Look()] if key == "look" and value.lower() in ("true", "1", "yes") else []


def _from_record(fields: dict[str, Value], limits: Limits) -> list[Entry]:
    """One segment's fields. Words beside them are a comment, but an unknown number may be a control."""
    if isinstance(nested := fields.get("controls"), dict):
        fields = {key: value for key, value in fields.items() if key != "controls"} | nested
    known = {key: value for key, value in fields.items() if key in NAMES}
    others = {key: value for key, value in fields.items() if key not in (*NAMES, "look") and not ASIDE.search(key)}
    extras = [entry for key, value in fields.items() for entry in _extra(key, value, limits)]
    if any(_is_data(key, value) for key, value in others.items() if not _NUMBERED.fullmatch(key)):
        return [Broken()] if known.keys() & CONTROLS else []
    if not all(isinstance(value, str) and re.fullmatch(r"[^#/(=:,;]+", value) for value in known.values()):
        return [Broken()]
    line = " ".join(f"{key}={value}" for key, value in known.items())
    return [read_line(re.sub(r"=no\b", "=0", re.sub(r"=yes\b", "=1", line.lower())), limits) or Broken(), *extras]


def _is_data(name: str, value: Value) -> bool:
    """Whether a field of unknown name holds more than a comment."""
    if not isinstance(value, str) or name in ("steering", "turn", "direction"):
        return True
    return bool(re.fullmatch(r"[-+.]*+\d[-+.\d]*+|true", value, re.IGNORECASE))


def _name(key: str) -> str:
    name = _UNITS.sub("", key.strip("*_` ").lower())
    return "t" if name in ("time", "seconds", "dt") else name


def from_table(lines: list[str], limits: Limits) -> list[Entry]:
    """A Markdown table with a column for each field, or with whole segments in one column."""
    head, *rows = (
        [cell.strip("*` ") for cell in line.removeprefix("|").removesuffix("|").split("|")] for line in lines
    )
    names = list(map(_name, head))
    rows = [row for row in rows if not _RULE.fullmatch("|".join(row) + "|")]
    by_field = bool(set(names) & set(TIMES) and set(names) & set(CONTROLS))
    # A table that also has positions or speeds is working-out.
    unknown = {n for n, name in enumerate(names) if name not in (*NAMES, "look") and not _NUMBERED.fullmatch(name)}
    if by_field and any(_is_data(names[n], cell) for row in rows for n, cell in enumerate(row) if n in unknown):
        return []
    found: list[list[Entry]] = []
    for row in rows:
        if limits.real_time and any(_LOOK.fullmatch(cell) for cell in row):
            found.append([Look()])
        elif by_field and len(row) == len(names):
            fields: dict[str, Value] = {name: cell for name, cell in zip(names, row, strict=True) if cell not in _OFF}
            found.append(_from_record(fields, limits))
        else:
            cells = [entries for cell in row if CONTROL_FIELD.search(cell) and (entries := from_line(cell, limits))]
            found.append(cells[0] if len(cells) == 1 else from_line(" ".join(row), limits))
    return [entry for entries in found for entry in entries or [Broken()]] if any(found) else []


def from_fields(fields: list[Field], limits: Limits) -> list[Entry]:
    """Lines of one field each, as in YAML."""
    names = [name for _, key, _ in fields if (name := _name(key)) in NAMES]
    if not (set(names) & set(TIMES) and set(names) & set(CONTROLS)):
        return []
    dashed = fields[0].dashed and not all(field.dashed for field in fields)
    time_last = names[0] not in TIMES and names[-1] in TIMES
    records: list[dict[str, Value]] = [{}]
    for dash, key, value in fields:
        name, record = _name(key), records[-1]
        if dash if dashed else record.keys() & TIMES if time_last else name == names[0]:
            records.append(record := {})
        if name in record and name in NAMES:
            return [Broken()]
        record[name] = value
    return [entry for record in records for entry in from_json(record, limits)]
