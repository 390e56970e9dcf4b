"""The leaderboard: which runs rank, in what order, and why the others do not."""

import itertools
import json
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from arcadebench.contract.game import AnyGame
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Result
from arcadebench.contract.tables import Remark, Summary
from arcadebench.leaderboard.copies import resemblances
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.manifest import slug
from arcadebench.store.medians import PUBLIC
from arcadebench.store.recordings import Played, sha256
from arcadebench.store.run import CUSTOM, REFERENCE, Run, why_unranked
from arcadebench.util.text import count, excerpt, figure, natural

REPORTED = "A replay proves each score. Who played, timing, cost, and that this was the only attempt are as reported."
_STANDINGS = {
    "official": Remark("official", "The maintainers of this leaderboard ran it."),
    "self-reported": Remark("self-reported", "It was sent in. The replays prove its score, but not who played."),
    "local": Remark("local run", "It was not submitted. If you built these pages, it is your own."),
}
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
    """A run's place on one leaderboard."""

    run: Run
    summary: Summary  # of the games that count
    name: str  # with its date, if nothing else tells it from another row
    reasons: Sequence[Remark]  # for which its score does not compare with the ranked ones
    rank: str | None = None
    likenesses: Sequence[Remark] = ()  # to other rows: in play, in name, or in a score that only reads the same

    @cached_property
    def games(self) -> dict[str, Played]:
        """Those that count, by name."""
        return {played.name: played for played in self.run.counted}

    @property
    def results(self) -> list[Result]:
        return [played.result for played in self.games.values()]

    @property
    def best(self) -> Played:
        return max(self.games.values(), key=lambda played: played.result.score)

    @property
    def is_reference(self) -> bool:
        return bool(self.run.identity.reference)

    @property
    def caveat(self) -> str | None:
        return "; ".join(reason.text for reason in self.reasons) or None

    @property
    def unranked(self) -> str | None:
        """Why it has no rank, if it has none."""
        return REFERENCE.text if self.is_reference else self.caveat

    @property
    def marks(self) -> list[Remark]:
        """What a reader must know about this row, apart from why it is unranked."""
        return [*_marks_of(self.run, self.summary["repeats"]), *self.likenesses]

    @property
    def tags(self) -> list[Remark]:
        """All that stands beside its name on a page."""
        whose = [] if self.is_reference else [_STANDINGS[self.run.standing]]
        return list(dict.fromkeys([*whose, *self.reasons, *self.marks]))

    @property
    def label(self) -> str:
        """One model may have a row for each reasoning effort."""
        name, effort = self.name, self.run.identity.effort
        return f"{name} ({effort})" if effort and effort not in re.findall(r"\w+", name.lower()) else name

    @property
    def set_up(self) -> str | None:
        """For a model that the harness ran itself: which one, how it was asked, and on what."""
        manifest = self.run.manifest
        parts = manifest.model, manifest.identity.method, manifest.hardware and f"on {manifest.hardware}"
        return ", ".join(excerpt(part) for part in parts if part) if manifest.identity.method else None

    @cached_property
    def slug(self) -> str:
        """Its name in addresses. It outlasts rebuilds of a site, so that a link to a replay does."""
        return f"{slug(self.run.name) or 'run'}-{run_mark(self.run.run_id or self.run.identity.player)}"

    @property
    def page(self) -> str:
        return f"{self.run.identity.game}/runs/{self.slug}.html"

    def script(self, played: Played) -> str:
        """Where a site has that game's replay."""
        return f"{self.page.removesuffix('.html')}/{played.origin.position + 1}{played.origin.slot.suffix}.js"

    def document(self) -> dict[str, Any]:
        run, identity, submission = self.run, self.run.identity, self.run.manifest.submission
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
            "url": submission and submission.url,
            "model": run.manifest.model,
            "method": identity.method,
            "hardware": run.manifest.hardware,
            "trained": bool(submission and submission.trained),
            "adapted": identity.adapted,
            "suite": str(identity.suite),
        }
        date = run.date.date().isoformat() if run.date else None
        return own | run.mode.described | own | {"date": date}  # no setting may pose as a figure


def run_mark(run_id: str) -> str:
    """It ends the name of a run's page."""
    return sha256(run_id.encode())[:10]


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
    rows = [row_of(run, mode) for run in _listed(game, runs, mode)]
    _tell_namesakes_apart(rows)
    for leaderboard in {row.run.mode.leaderboard for row in rows}:
        rivals = [row for row in rows if row.run.mode.leaderboard == leaderboard]
        found = resemblances([row.run for row in rivals], [row.name for row in rivals])
        for row, marks in zip(rivals, found, strict=True):
            row.likenesses = marks
    rows.sort(key=lambda row: natural(row.name))
    rows.sort(key=lambda row: row.run.scorer.merit(row.summary), reverse=True)
    rows.sort(key=lambda row: (_private_suite(row), row.is_reference, row.unranked is not None))
    for _, together in itertools.groupby(rows, _private_suite):
        ranked = [row for row in together if row.unranked is None]
        ranks = ranked[0].run.scorer.ranks([row.summary for row in ranked]) if ranked else []
        for row, rank in zip(ranked, ranks, strict=True):
            row.rank = rank
        for above, row in itertools.pairwise(ranked):
            row.likenesses = [*row.likenesses, *_why_behind(above, row)]
    return rows


def _why_behind(above: Row, row: Row) -> list[Remark]:
    """Where its score reads the same as that of the row above, and its rank does not."""
    scorer, pair = row.run.scorer, (row.summary, above.summary)
    columns = [column for column in scorer.columns() if column.key in scorer.ranked_by]
    if above.rank == row.rank or len(set(map(columns[0].value_text, pair))) > 1:
        return []
    meaning = "Its score reads the same as the one above. Ranks go by unrounded scores, and then by what breaks ties."
    gaps = zip(columns, map(operator.sub, scorer.merit(above.summary), scorer.merit(row.summary)), strict=False)
    return [Remark(f"{figure(gap, 1)} behind in {column.heading}", meaning) for column, gap in gaps if gap][:1]


def _listed(game: AnyGame, runs: Sequence[Run], mode: Mode) -> list[Run]:
    """A leaderboard whose runs are on the main one too borrows its reference players, which lose nothing to time."""
    family = [run for run in distinct_runs(runs) if run.game is game and run.played and run.mode.family == mode.family]
    if mode.family == mode.leaderboard:
        return family
    own = [run for run in family if run.mode.leaderboard == mode.leaderboard]
    suites = {PUBLIC, *(run.identity.suite for run in own)}
    players = {(run.identity.player, run.identity.suite) for run in own}
    references = (run for run in family if run.identity.reference and run.identity.suite in suites)
    return own + [run for run in references if (run.identity.player, run.identity.suite) not in players]


def _private_suite(row: Row) -> str:
    """Each private suite is a leaderboard of its own. Custom boards never rank, and are listed with the public ones."""
    return str(row.run.identity.suite) if row.run.identity.suite.kind == "private" else ""


def split_leaderboards(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    """Each leaderboard's suite, which is empty for the public one, and its rows."""
    return [(suite, list(together)) for suite, together in itertools.groupby(rows, _private_suite)]


def row_of(run: Run, mode: Mode) -> Row:
    reasons = [reason for reason in reasons_for_no_rank(run, mode) if reason != REFERENCE]
    return Row(run, run.summarize([played.result for played in run.counted]), run.name, reasons)


def _tell_namesakes_apart(rows: Sequence[Row]) -> None:
    """One address or file may have stood for several models. Rows that nothing else tells apart get their time."""

    def look(row: Row) -> tuple[object, ...]:
        identity = row.run.identity
        return row.name, row.unranked, row.run.standing, identity.effort, str(identity.sampling), identity.suite

    looks = Counter(map(look, rows))
    for row in rows:
        if looks[look(row)] > 1 and row.run.date and not row.run.identity.reference:
            row.name = f"{row.name} ({row.run.date:%Y-%m-%d %H:%M:%S})"


def reasons_for_no_rank(run: Run, on: Mode) -> list[Remark]:
    """Why it does not rank on that mode's leaderboard. With no reason, it does."""
    described, counted, needed = why_unranked(run.game, run.identity) or [], run.counted, run.game.ranking_games
    finished = len({played.origin.position for played in counted} & {*range(needed)})
    text = f"{finished} of {needed}"
    short = Remark(text, "It has not played every game that a rank needs.", in_full=f"played {text} games")
    elsewhere = on.leaderboard != run.mode.leaderboard and run.mode.unranked_on_main
    of_a_model = [
        elsewhere and Remark(elsewhere, "Its mode has a leaderboard of its own, and it can rank only there."),
        run.scorer.unranked([played.result for played in counted]),
        run.flaw and Remark(run.flaw, "Part of its record is gone, so games may have been picked."),
    ]
    shortfall = [short] if finished < needed and CUSTOM not in described else []
    return shortfall + described + [reason for reason in of_a_model if reason and REFERENCE not in described]


def _marks_of(run: Run, repeats: int) -> list[Remark]:
    manifest = run.manifest
    repeated = f"mean of {repeats} repeats", "It played each board that many times, and the score is their mean."
    aborted = (
        f"{run.aborted} aborted",
        "An outage cut that many games short. They were played again, and do not count.",
    )
    marks = {
        _STANDINGS["self-reported"]: run.standing == "self-reported",
        _TRAINED: bool(manifest.submission and manifest.submission.trained),
        Remark(*repeated): repeats > 1,
        Remark(run.game.foreign_mark, "Another harness asked the questions, in other words than ours."): run.foreign,
        _ADAPTED: run.identity.adapted,
        _OLDER_READER: any(game.read_differently for game in run.played),
        _DAMAGED: any(attempt.outcome == "damaged" for attempt in manifest.attempts),
        Remark(*aborted): run.aborted > 0,
    }
    return settings_marks(run) + [mark for mark in marks if marks[mark]]


def settings_marks(run: Run) -> list[Remark]:
    """What was asked for, and what came of it."""
    marks = [
        Remark(
            f"{name.replace('_', ' ')} {excerpt(json.dumps(value), 120)}"
            + ", ignored" * (name in run.manifest.ignored),
            "A sampling option that the run set, in place of the server's default. Some models ignore it.",
        )
        for name, value in run.identity.sampling.items()
    ]
    if limit := run.identity.max_tokens:
        marks.append(Remark(f"at most {count(limit, 'token')} a reply", "A longer reply was cut off, and not played."))
    if run.manifest.hosts[1:]:
        served = f"served by {excerpt(', '.join(run.manifest.hosts), 120)}"
        marks.append(Remark(served, "Several hosts answered under one name. They may run the model differently."))
    return [*marks, *run.scorer.remarks([played.result for played in run.counted])]
