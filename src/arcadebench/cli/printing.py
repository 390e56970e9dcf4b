"""Leaderboards, runs and estimates as text."""

from collections.abc import Sequence
from typing import Any

from arcadebench.contract.records import Spend
from arcadebench.contract.tables import Column, Summary, Table
from arcadebench.leaderboard.compare import Comparison, distinct_names, modes_table, standings
from arcadebench.leaderboard.ranking import (
    REPORTED,
    Row,
    set_up_of,
    settings_marks,
    split_leaderboards,
    unranked_reason,
)
from arcadebench.runner.estimate import Estimate, total_likely, total_range
from arcadebench.store.run import Run
from arcadebench.util.terminal import print_table, say
from arcadebench.util.text import count, dollars, excerpt

_MOST_PAIRS_IN_FULL = 3
_MOST_PAIRS_IN_WORDS = 10


def print_leaderboard(title: str, rows: Sequence[Row]) -> None:
    for suite, together in split_leaderboards(rows):
        scorer = together[0].run.scorer
        columns = _filled(scorer.columns(), [row.summary for row in together])
        say(f"{title}, {suite} suite\n" if suite else f"{title}\n")
        cells = [
            [row.rank or "-", row.name, *(column.text(row.summary) for column in columns), _remarks(row)]
            for row in together
        ]
        print_table(["Rank", "Player", *(column.heading for column in columns), ""], cells, left=(1, len(columns) + 2))
        for row in together:
            if set_up := set_up_of(row.run):
                say(f"{excerpt(row.name)}: {set_up}")
        print_game_table(scorer.breakdown([row.document() for row in together]))
        say()
    for note in (*rows[0].run.scorer.notes(), REPORTED):
        say(note)


def _filled(columns: Sequence[Column], summaries: Sequence[Summary]) -> list[Column]:
    """A terminal is narrow, so a column that no row has a value for is left out. An unknown cost is worth showing."""
    return [
        column
        for column in columns
        if column is columns[0] or column.format is dollars or any(row.get(column.key) is not None for row in summaries)
    ]


def _remarks(row: Row) -> str:
    official = "official" if row.run.standing == "official" else None
    remarks = [
        row.unranked,
        row.caveat,
        official,
        *(mark.text for mark in row.marks),
        row.run.by and f"by {row.run.by}",
    ]
    return "; ".join(dict.fromkeys(filter(None, remarks)))


def print_runs(runs: Sequence[Run], games: Sequence[int]) -> None:
    """`games` were asked of each. An unfinished run says so on its row, so that it does not pass for a whole one."""
    if len(runs) == 1 and runs[0].played:
        print_game_table(runs[0].scorer.details(runs[0].results))
    shown = [(run, asked) for run, asked in zip(runs, games, strict=True) if run.played or run.spend.usd]
    tables: dict[str, list[tuple[Run, int]]] = {}
    for run, asked in shown:
        tables.setdefault(run.game.heading(run.mode), []).append((run, asked))
    for title, rows in tables.items():
        columns = _filled(rows[0][0].scorer.columns(), [run.summary for run, _ in rows])
        cells = []
        for run, asked in rows:
            summary = run.summary
            spent = dollars(summary["spent_usd"], summary["spent_approximate"])
            cells.append([run.name, *(column.text(summary) for column in columns), spent, _state(run, asked)])
        say(f"\n{title}" if len(tables) > 1 else "")
        print_table(["Player", *(column.heading for column in columns), "Spent", ""], cells, left=(0, len(columns) + 2))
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
    say(" and ".join(dict.fromkeys(run.game.heading(run.mode) for run in runs)))
    if len(pairs) > _MOST_PAIRS_IN_WORDS:
        print_game_table(standings(runs, pairs))
        say("\nFor a pair's gap, interval and cautions, name its two runs, or add --json.")
    else:
        say()
        _print_runs_briefly(runs)
        for pair in pairs:
            _print_comparison(pair, runs[0].scorer.unit, in_full=len(pairs) <= _MOST_PAIRS_IN_FULL)
    if len(pairs) > 1:
        say(f"\nEach of these {len(pairs)} verdicts has its own 5% risk of calling equal players different.")
    say()


def _print_comparison(pair: Comparison, unit: str, *, in_full: bool) -> None:
    bounds = f" (95% interval {pair.interval[0]:+.2f} to {pair.interval[1]:+.2f})" if pair.interval else ""
    over = f"{count(pair.games, 'game')} {'that both played' if pair.paired else 'each, unpaired'}"
    say(f"\n{excerpt(pair.first)} minus {excerpt(pair.second)}")
    say(f"{pair.difference:+.2f} {unit}{bounds}, over {over}.")
    if pair.p_value is not None:
        chance = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
        say(f"Of {count(pair.boards, 'board')} it won {pair.wins}, lost {pair.losses} and tied {pair.ties} ({chance}).")
    for line in (pair.verdict, *(f"Caution: {caution}" for caution in pair.cautions)):
        say(excerpt(line, 500))
    print_game_table(modes_table(pair.across_modes))
    if pair.largest and in_full:
        rows = [
            [gap.board, *map("{:.4g}".format, (gap.first, gap.second)), f"{gap.first - gap.second:+.4g}"]
            for gap in pair.largest
        ]
        say("They differ most on:")
        print_table(["Board", "First", "Second", "Gap"], rows)


def _print_runs_briefly(runs: Sequence[Run]) -> None:
    headlines = [run.scorer.columns()[0] for run in runs]
    rows = [
        [name, str(run.identity.suite), str(len(run.played)), f"{headline.heading}: {headline.text(run.summary)}"]
        for run, name, headline in zip(runs, distinct_names(runs), headlines, strict=True)
    ]
    print_table(["Player", "Suite", "Games", ""], rows, left=(0, 1, 3))


def _state(run: Run, games: int) -> str:
    unranked = unranked_reason(run)
    marks = [mark.text for mark in settings_marks(run)]
    state = (
        f"UNFINISHED: {len(run.played)} of {games} games"
        if len(run.played) < games
        else unranked and f"unranked: {unranked}"
    )
    return "; ".join(filter(None, [state, *marks, f"{run.aborted} aborted" if run.aborted else None]))


def print_estimates(estimates: Sequence[Estimate]) -> None:
    def span(pair: tuple[float, float] | None, text: Any = "{:,}".format) -> str:
        return f"{text(pair[0])} to {text(pair[1])}" if pair else "n/a"

    rows = [
        [
            each.name,
            str(each.games),
            span(each.calls),
            f"{each.input_tokens:,}",
            span(each.output_tokens),
            span(each.cost_usd, dollars),
            dollars(each.likely_usd),
        ]
        for each in estimates
    ]
    print_table(["Player", "Games left", "Calls", "Tokens in a call", "Tokens out", "Cost", "Likely"], rows)
    likely = dollars(total_likely(estimates))
    say(f"\nIn all: {span(total_range(estimates), dollars)}, and likely {likely}. Nothing was spent.")
    say("The range is at list price, from short games and answers to the longest with long reasoning and no cache.")
    for each in filter(lambda each: each.games and each.likely_usd is not None, estimates):
        basis = count(each.earlier_games, "earlier game") + " of its own" if each.earlier_games else "typical lengths"
        say(f"The likely cost of {each.name} is from {basis}.")
    if total_range(estimates) is None:
        say("Where the cost is n/a, no price is known: give one with --prices.")


def print_game_table(table: Table | None) -> None:
    if table:
        say(f"\n{table.title}")
        print_table(table.headings, table.rows, left=range(table.labels))
