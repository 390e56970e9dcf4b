"""The leaderboard: which runs rank, in what order, and why the others do not."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arcadebench.contract.game import AnyGame
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Result, Suite
from arcadebench.contract.tables import Remark, Summary
from arcadebench.leaderboard.copies import resemblances
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.medians import PUBLIC
from arcadebench.store.run import Run
from arcadebench.util.text import count, excerpt

REFERENCE = "reference player"
REPORTED = "A replay proves each score. Who played, timing, cost, and that this was the only attempt are as reported."
_CUSTOM = Remark("custom boards", "It played boards of its own choice, so its score does not compare.")
_INSTRUCTED = Remark("own instructions", "It was given more text than the benchmark's, so its score does not compare.")
_REMEMBERS = "It was sent its earlier turns, which the benchmark does not do, so its score does not compare."
_OLDER = Remark("an older version of the rules or prompt", "The rules or the request have changed since it played.")
_SELF_REPORTED = Remark("self-reported", "It was sent in. The replays prove its score, but not who played.")
_TRAINED = Remark("trained on the game", "Its submitter trained it on this game, so it is no general model.")
_ADAPTED = Remark(
    "chat model, through the adapter", "A chat model was given the options as text, and its reply was read as a choice."
)
_OLDER_READER = Remark(
    "older reader: some replies are now read differently",
    "Today's code would drive some of its replies another way. Its score is as it was played.",
)
_DAMAGED = Remark(
    "resumed from a damaged journal", "It was stopped, and some saved answers were lost and asked for again."
)


@dataclass
class Row:
    run: Run
    results: Sequence[Result]  # those that the row is made from
    summary: Summary
    name: str
    reasons: Sequence[Remark]  # for which its score does not compare with the ranked ones
    rank: str | None = None
    resemblances: Sequence[Remark] = ()  # to other rows, in play or in name

    @property
    def suite(self) -> Suite:
        return self.run.identity.suite

    @property
    def caveat(self) -> str | None:
        return _joined(self.reasons)

    @property
    def unranked(self) -> str | None:
        """The reason."""
        return REFERENCE if self.run.identity.reference else self.caveat

    @property
    def marks(self) -> list[Remark]:
        """What a reader must know about this row, apart from why it is unranked."""
        return [*marks_of(self.run, self.summary["repeats"]), *self.resemblances]

    def document(self) -> dict[str, Any]:
        run, identity = self.run, self.run.identity
        own = {
            "rank": self.rank,
            "name": self.name,
            **self.summary,
            "self_reported": run.standing == "self-reported",
            "standing": run.standing,
            "unranked": self.unranked,
            "caveat": self.caveat,
            "marks": [mark.text for mark in self.marks],
            "by": run.by,
            "url": run.url,
            "model": run.model,
            "method": identity.method,
            "hardware": run.hardware,
            "trained": run.trained,
            "adapted": identity.adapted,
            "suite": str(identity.suite),
        }
        date = run.date.date().isoformat() if run.date else None
        return own | run.mode.described | own | {"date": date}  # no setting may pose as a figure


def leaderboard_modes(game: AnyGame, runs: Sequence[Run]) -> list[Mode]:
    """A mode for each of the game's own leaderboards, the main one first, and for each other that these runs are on."""
    modes: dict[str, Mode] = {}
    for mode in (
        game.mode({}),
        *game.more_leaderboards,
        *(run.mode for run in runs if run.game is game and run.played),
    ):
        modes.setdefault(mode.leaderboard, mode)
    return list(modes.values())


def build_leaderboard(game: AnyGame, runs: Sequence[Run], mode: Mode) -> list[Row]:
    """Public rows first, then each other suite's. Within a suite: ranked, unranked, then reference players."""
    rows = [_row(run, mode) for run in _listed(game, runs, mode)]
    _tell_namesakes_apart(rows)
    for leaderboard in {row.run.mode.leaderboard for row in rows}:
        rivals = [row for row in rows if row.run.mode.leaderboard == leaderboard]
        found = resemblances([row.run for row in rivals], [row.name for row in rivals])
        for row, marks in zip(rivals, found, strict=True):
            row.resemblances = marks
    rows.sort(key=lambda row: row.name)
    rows.sort(key=lambda row: row.run.scorer.merit(row.summary), reverse=True)
    rows.sort(key=lambda row: (*_leaderboard_of(row), row.unranked == REFERENCE, row.unranked is not None))
    for _, together in itertools.groupby(rows, _leaderboard_of):
        ranked = [row for row in together if row.unranked is None]
        ranks = ranked[0].run.scorer.ranks([row.summary for row in ranked]) if ranked else []
        for row, rank in zip(ranked, ranks, strict=True):
            row.rank = rank
    return rows


def _listed(game: AnyGame, runs: Sequence[Run], mode: Mode) -> list[Run]:
    """A leaderboard whose runs are on the main one too borrows its reference players, which lose nothing to time."""
    family = [run for run in distinct_runs(runs) if run.game is game and run.played and run.mode.family == mode.family]
    if mode.family == mode.leaderboard:
        return family
    own = [run for run in family if run.mode.leaderboard == mode.leaderboard]
    suites, players = (
        {PUBLIC, *(run.identity.suite for run in own)},
        {(run.identity.player, run.identity.suite) for run in own},
    )
    references = (run for run in family if run.identity.reference and run.identity.suite in suites)
    return own + [run for run in references if (run.identity.player, run.identity.suite) not in players]


def _leaderboard_of(row: Row) -> tuple[bool, str]:
    """Each private suite is a leaderboard of its own. Custom boards never rank, and are listed with the public ones."""
    return (True, str(row.suite)) if row.suite.kind == "private" else (False, "")


def split_leaderboards(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    """Each leaderboard's suite, which is empty for the public one, and its rows."""
    return [(suite, list(together)) for (_, suite), together in itertools.groupby(rows, _leaderboard_of)]


def _row(run: Run, mode: Mode) -> Row:
    results = [played.result for played in run.counted]
    return Row(run, results, run.summarize(results), run.name, reasons_for_no_rank(run, on=mode))


def unranked_reason(run: Run, *, as_played: bool = False) -> str | None:
    return REFERENCE if run.identity.reference else _joined(reasons_for_no_rank(run, as_played=as_played))


def _joined(reasons: Sequence[Remark]) -> str | None:
    return "; ".join(reason.text for reason in reasons) or None


def _tell_namesakes_apart(rows: Sequence[Row]) -> None:
    """One address or file may have stood for several models. Rows that nothing else tells apart get their time."""

    def look(row: Row) -> tuple[object, ...]:
        return (
            row.name,
            row.unranked,
            row.run.standing,
            row.run.identity.effort,
            str(row.run.identity.sampling),
            row.suite,
        )

    looks = Counter(map(look, rows))
    for row in rows:
        if looks[look(row)] > 1 and row.run.date and not row.run.identity.reference:
            row.name = f"{row.name} ({row.run.date:%Y-%m-%d %H:%M:%S})"


def reasons_for_no_rank(run: Run, *, on: Mode | None = None, as_played: bool = False) -> list[Remark]:
    """On that mode's leaderboard, or else on its own.

    `as_played` overlooks a later change of version, after which an old submission must still stand.
    A reference player never ranks, so it gets only the reason that keeps its score from comparing.
    """
    mode, identity = run.mode, run.identity
    if identity.reference:
        return _shortfall(run)
    is_current = (identity.rules_version, identity.prompt_version) == mode.newest()[:2]
    elsewhere = mode.unranked_on_main if on and on.leaderboard != mode.leaderboard else None
    reasons = [
        elsewhere and Remark(elsewhere, "Its mode has a leaderboard of its own, and it can rank only there."),
        mode.unranked and Remark(mode.unranked, "It was played in a mode that has no ranks."),
        _INSTRUCTED if identity.instructions else None,
        Remark(f"history of {count(identity.history, 'turn')}", _REMEMBERS) if identity.history else None,
        run.scorer.unranked([played.result for played in run.counted]),
        None if is_current or as_played else _OLDER,
        run.flaw and Remark(run.flaw, "Part of its record is gone, so games may have been picked."),
    ]
    return _shortfall(run) + [reason for reason in reasons if reason]


def _shortfall(run: Run) -> list[Remark]:
    """How its boards differ from those that a rank needs."""
    if run.identity.suite.kind == "custom":
        return [_CUSTOM]
    needed = run.game.ranking_games
    finished = len({played.origin.position for played in run.counted} & {*range(needed)})
    text, meaning = f"{finished} of {needed}", "It has not played every game that a rank needs."
    return [Remark(text, meaning, in_full=f"played {text} games")] if finished < needed else []


def marks_of(run: Run, repeats: int) -> list[Remark]:
    repeated = f"mean of {repeats} repeats", "It played each board that many times, and the score is their mean."
    aborted = f"{run.aborted} aborted", "An outage cut that many games short. They were played again, and do not count."
    marks = {
        _SELF_REPORTED: run.standing == "self-reported",
        _TRAINED: run.trained,
        Remark(*repeated): repeats > 1,
        Remark(run.game.foreign_mark, "Another harness asked the questions, in other words than ours."): run.foreign,
        _ADAPTED: run.identity.adapted,
        _OLDER_READER: any(game.read_differently for game in run.played),
        _DAMAGED: run.damaged,
        Remark(*aborted): run.aborted > 0,
    }
    return settings_marks(run) + [mark for mark in marks if marks[mark]]


def set_up_of(run: Run) -> str | None:
    """For a model that the harness ran itself: which one, how it was asked, and on what."""
    parts = run.model, run.identity.method, run.hardware and f"on {run.hardware}"
    return ", ".join(excerpt(part) for part in parts if part) if run.identity.method else None


def settings_marks(run: Run) -> list[Remark]:
    """What was asked for, and what came of it."""
    marks = [
        Remark(
            f"{name.replace('_', ' ')} {excerpt(json.dumps(value), 120)}" + ", ignored" * (name in run.ignored),
            "A sampling option that the run set, in place of the server's default. Some models ignore it.",
        )
        for name, value in run.identity.sampling.items()
    ]
    if run.hosts[1:]:
        served = f"served by {excerpt(', '.join(run.hosts), 120)}"
        marks.append(Remark(served, "Several hosts answered under one name. They may run the model differently."))
    return [*marks, *run.scorer.remarks([played.result for played in run.counted])]
