"""Keeps users' and models' text plain text, and secrets out of it."""

import re

# Control characters other than newline and tab, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHORTEST_SECRET = 8  # hiding a dummy key such as "x" would garble every reply
_secrets: set[str] = set()


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def excerpt(text: str, limit: int = 200) -> str:
    """The start of a text, on one line and without secrets, to quote in a message."""
    line = " ".join(redact(text)[: limit * 8].split())
    return printable(line if len(line) <= limit else line[:limit] + "...")


def shortened(text: str, limit: int) -> str:
    """Keeps both ends of a long text, since a reply usually thinks first and answers last."""
    if (over := len(text) - limit) <= 0:
        return text
    return f"{text[: limit // 2]}\n[{over:,} characters left out]\n{text[-limit // 2 :]}"


def is_shortened(text: str) -> bool:
    return " characters left out]\n" in text


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet runs a text cell that starts like a formula, unless a quote comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def keep_secret(secret: str) -> None:
    """From now on `redact` hides this key, token or password."""
    if len(secret) >= _SHORTEST_SECRET:
        _secrets.add(secret)


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text


def natural(name: object) -> str:
    """A key to sort by, under which checkpoint-500 comes before checkpoint-1000."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), str(name))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(value: float, decimals: int = 0, unit: str = "") -> str:
    """With more decimals where it would read as zero, and is not."""
    while value and not round(value, decimals) and decimals < 6:
        decimals += 1
    return f"{value:.{decimals}f}{unit}"


def percent(share: float, decimals: int = 0) -> str:
    return figure(100 * share, decimals, "%")


def dollars(amount: float | None, approximate: bool = False) -> str:
    if amount is None:
        return "n/a"
    decimals = 2 if amount >= 0.995 or amount == 0 else 4 if amount >= 0.001 else 6
    return f"{'~' * approximate}${amount:,.{decimals}f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
