"""A leaderboard as CSV, Markdown or LaTeX. In each, names stay text."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from arcadebench.contract.tables import Table, telling
from arcadebench.leaderboard.ranking import Row
from arcadebench.util.text import printable, spreadsheet_cell

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after a row's end, these would be read as its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def leaderboard_table(
    title: str, rows: Sequence[Row], suite: str = "", *, details: bool = False, for_paper: bool = False
) -> Table:
    """The last cell of a row holds its remarks. A paper gets the scores and the cost, and not who ran them."""
    title, scorer = f"{title}, {suite} suite" if suite else title, rows[0].run.scorer
    kept = [each for each in scorer.columns() if not for_paper or each.key in scorer.ranked_by or each.approximate]
    columns = telling(kept, [row.summary for row in rows], details=details)
    cells = [
        [row.rank or "-", row.name, *(each.text(row.summary) for each in columns), _remarks(row, details, for_paper)]
        for row in rows
    ]
    headings = ["Rank", "Player", *(column.heading for column in columns)]
    headings += ["Notes"] * (not for_paper or any(each[-1] for each in cells))
    return Table(title, headings, [each[: len(headings)] for each in cells], 2, scorer.meaning)


def _remarks(row: Row, details: bool, for_paper: bool) -> str:
    remarks = [
        row.unranked if details and row.is_reference else None,
        row.caveat,
        row.run.identity.effort and not details and f"effort {row.run.identity.effort}",
        row.run.standing == "official" and not for_paper and "official",
        *(mark.text for mark in row.marks),
        row.run.by and (details or not (for_paper or row.run.standing == "official")) and f"by {row.run.by}",
    ]
    return "; ".join(remark for remark in remarks if isinstance(remark, str))


def as_markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"[\\`*_\[\]<>|&~$@#]|:(?=/|\w+:)|(?<=www)\.", r"\\\g<0>", _one_line(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "".join("---|" if side == "l" else "--:|" for side in _sides(table))
    return "\n".join([f"**{table.title}**\n", line(table.headings), rule, *map(line, table.rows), "", table.note])


def as_latex(table: Table) -> str:
    """It needs no package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(_one_line(cell).translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

    opening = f"% {table.title}. {table.note}", rf"\begin{{tabular}}{{{_sides(table)}}}", r"\hline"
    return "\n".join([*opening, line(table.headings), r"\hline", *map(line, table.rows), r"\hline", r"\end{tabular}"])


def _one_line(cell: str) -> str:
    return printable(" ".join(cell.split()))


def _sides(table: Table) -> str:
    return "".join("l" if heading in ("Rank", "Player", "Notes") else "r" for heading in table.headings)


def leaderboard_csv(rows: Sequence[Row]) -> str:
    flat = [dict(_flatten("", row.document())) for row in rows]
    text = io.StringIO()
    headings = list(dict.fromkeys(["rank", "name", *(key for cells in flat for key in cells)]))
    writer = csv.DictWriter(text, headings, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: spreadsheet_cell(value) for key, value in cells.items()} for cells in flat)
    return text.getvalue()


def _flatten(key: str, value: Any) -> list[tuple[str, Any]]:
    if key.endswith("_interval"):
        return list(zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True))
    if key == "sampling.extra_body":
        return [(key, json.dumps(value))]
    if isinstance(value, dict):
        return [cell for name, part in value.items() for cell in _flatten(f"{key}.{name}" if key else name, part)]
    return [(key, "; ".join(map(str, value)) if isinstance(value, list) else value)]
