"""Leaderboards and runs as text."""

from collections.abc import Sequence

from arcadebench.contract.records import Spend
from arcadebench.contract.tables import Column, Table, telling
from arcadebench.leaderboard.compare import Comparison, Lead, distinct_names, modes_table, standings
from arcadebench.leaderboard.formats import leaderboard_table
from arcadebench.leaderboard.ranking import REPORTED, Row, row_of, settings_marks, split_leaderboards
from arcadebench.store.run import Run
from arcadebench.util.terminal import print_table, say, say_wrapped
from arcadebench.util.text import count, dollars, excerpt

_MOST_PAIRS_IN_FULL = 3
_MOST_PAIRS_IN_WORDS = 10
_SPENT = Column("spent_usd", "Spent", dollars, approximate="spent_approximate")


def print_leaderboard(title: str, rows: Sequence[Row], *, details: bool) -> None:
    for suite, together in split_leaderboards(rows):
        table = leaderboard_table(title, together, suite, details=details)
        say(f"{table.title}\n")
        _print_with_remarks(table.headings, table.rows, left=(1,), wide=details)
        if details:
            for row in together:
                if row.set_up:
                    say(f"{excerpt(row.name)}: {row.set_up}")
            print_game_table(together[0].run.scorer.breakdown([row.document() for row in together]), wide=True)
        say()
    scorer = rows[0].run.scorer
    meanings = (f"{each.heading}: {each.meaning}" for each in scorer.columns() if each.meaning and details)
    for note in filter(None, (scorer.meaning, *meanings, REPORTED)):
        say_wrapped(note)
    if not details:
        say("--details adds more columns, and says what each means.")


def print_scores(title: str, rows: Sequence[Row]) -> None:
    """A leaderboard's headline alone."""
    table = leaderboard_table(title, rows)
    say()
    headings = ["", title, table.headings[2], ""]
    _print_with_remarks(headings, [[*cells[:3], cells[-1]] for cells in table.rows], left=(1,), wide=False)


def _print_with_remarks(
    headings: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int], *, wide: bool
) -> None:
    print_table(headings[:-1], [cells[:-1] for cells in rows], left, [cells[-1] for cells in rows], wide=wide)


def print_runs(runs: Sequence[Run], games: Sequence[int], *, details: bool) -> None:
    """`games` were asked of each. An unfinished run says so on its row, so that it does not pass for a whole one."""
    shown = [(run, asked) for run, asked in zip(runs, games, strict=True) if run.played or run.spend.usd]
    tables: dict[str, list[tuple[Run, int]]] = {}
    for run, asked in shown:
        tables.setdefault(run.game.heading(run.mode), []).append((run, asked))
    for title, rows in tables.items():
        scorer, summaries = rows[0][0].scorer, [run.summary for run, _ in rows]
        columns = telling([*scorer.columns(), _SPENT], summaries, details=details)
        cells = [
            [run.name, *(column.text(summary) for column in columns), _state(run, asked)]
            for (run, asked), summary in zip(rows, summaries, strict=True)
        ]
        say(f"\n{title}" if len(tables) > 1 else "")
        _print_with_remarks(["Player", *(column.heading for column in columns), ""], cells, left=(0,), wide=details)
        if scorer.meaning:
            say_wrapped(scorer.meaning)
    if len(runs) == 1 and runs[0].played:
        print_game_table(runs[0].scorer.details(runs[0].results, in_full=details), wide=details)
    if shown:
        say()
    spend = sum((run.spend for run in runs), Spend())
    if spend.usd and len(runs) > 1:
        say(f"Spent in all: {dollars(spend.usd, spend.is_approximate)}")
    if any(run.spend.is_approximate for run in runs):
        say(f"~ includes an estimate for {count(spend.estimated_calls, 'request')}, abandoned or without a cost.")
    for run, _ in shown:
        say(f"Saved in {run.path}")


def print_comparisons(runs: Sequence[Run], pairs: Sequence[Comparison]) -> None:
    say_wrapped(" and ".join(dict.fromkeys(run.game.heading(run.mode) for run in runs)))
    if runs[0].scorer.meaning:
        say_wrapped(runs[0].scorer.meaning)
    if len(pairs) > _MOST_PAIRS_IN_WORDS:
        print_game_table(standings(runs, pairs))
        say("\nFor a pair's gap, interval and cautions, name its two runs, or add --json.")
    else:
        say()
        _print_runs_briefly(runs)
        for pair in pairs:
            _print_comparison(pair, runs[0].scorer.unit, in_full=len(pairs) <= _MOST_PAIRS_IN_FULL)
    if len(pairs) > 1:
        say(f"\nThese {len(pairs)} verdicts together have a 5% risk of calling any equal players different.")
    say()


def _print_comparison(pair: Comparison, unit: str, *, in_full: bool) -> None:
    bounds = f" (95% interval {pair.interval[0]:+.2f} to {pair.interval[1]:+.2f})" if pair.interval else ""
    over = f"{count(pair.games, 'game')} {'that both played' if pair.paired else 'each, unpaired'}"
    say_wrapped(f"\n{excerpt(pair.first)} minus {excerpt(pair.second)}")
    say_wrapped(f"{pair.difference:+.2f} {unit}{bounds}, over {over}.")
    if pair.paired and pair.p_value is not None:
        chance = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
        say(f"Of {count(pair.boards, 'board')} it won {pair.wins}, lost {pair.losses} and tied {pair.ties} ({chance}).")
    progress = [_progress_line(pair.progress)] if pair.progress else []
    for line in (pair.verdict, *progress, *(f"Note: {caution}" for caution in pair.cautions)):
        say_wrapped(excerpt(line, 500))
    print_game_table(modes_table(pair.across_modes))
    if pair.largest and in_full:
        rounded = [(gap.board, round(gap.first, 1), round(gap.second, 1)) for gap in pair.largest]
        rows = [[board, f"{one:g}", f"{other:g}", f"{round(one - other, 1):+g}"] for board, one, other in rounded]
        say("They differ most on:")
        print_table(["Board", "First", "Second", "Gap"], rows)


def _progress_line(lead: Lead) -> str:
    bounds = f" ({lead.interval[0]:+z.0%} to {lead.interval[1]:+z.0%})" if lead.interval else ""
    verdict = f"{lead.further} gets further." if lead.further else "Neither clearly gets further."
    return f"Progress: {lead.difference:+z.0%} of the way{bounds}. {verdict}"


def _print_runs_briefly(runs: Sequence[Run]) -> None:
    summaries, rows = [run.summary for run in runs], []
    for run, name, summary in zip(runs, distinct_names(runs), summaries, strict=True):
        figures = (f"{column.heading}: {column.text(summary)}" for column in run.scorer.headlines(summaries))
        rows.append([name, str(run.identity.suite), str(len(run.played)), ", ".join(figures)])
    print_table(["Player", "Suite", "Games", ""], rows, left=(0, 1, 3))


def _state(run: Run, games: int) -> str:
    unranked = row_of(run, run.mode).unranked
    marks = [mark.text for mark in settings_marks(run)]
    state = (
        f"UNFINISHED: {len(run.played)} of {games} games"
        if len(run.played) < games
        else unranked and f"unranked: {unranked}"
    )
    return "; ".join(filter(None, [state, *marks, f"{run.aborted} aborted" if run.aborted else None]))


def print_game_table(table: Table | None, *, wide: bool = False) -> None:
    if table:
        say(f"\n{table.title}")
        print_table(table.headings, table.rows, left=range(table.labels), wide=wide)
        if table.note:
            say_wrapped(table.note)
