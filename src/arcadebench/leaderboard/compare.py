"""Is one run really better than another, and what does one model lose from one of a game's modes to another?"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist, mode

from arcadebench.contract.records import Result, board_scores, by_board
from arcadebench.contract.tables import Summary, Table
from arcadebench.errors import BadInput
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.recordings import sha256
from arcadebench.store.run import Run, model_of
from arcadebench.util.stats import RISK, Z_95, Difference, holm_level
from arcadebench.util.text import count, excerpt, natural

_MOST_LISTED = 5
_HOPELESS_GAMES = 10_000
_POWER = 0.8  # the chance that the games which are advised settle a real gap
_NORMAL = NormalDist()
_CAUSES = {"both": "sight and time"}  # where the key alone would not say


@dataclass(frozen=True)
class Gap:
    board: str
    first: float
    second: float


@dataclass(frozen=True)
class Lead:
    """In progress, which can tell apart runs that score alike. It has a 5% risk of its own."""

    difference: float
    interval: tuple[float, float] | None
    further: str | None


@dataclass(frozen=True)
class Comparison:
    """Two runs, paired on the boards that both played if there are any. The difference is first minus second."""

    first: str
    second: str
    first_run: Path
    second_run: Path
    paired: bool
    boards: int
    games: int  # that both played, or if unpaired the fewer of the two
    difference: float
    interval: tuple[float, float] | None  # 95%, of this pair alone
    p_value: float | None  # of this pair alone
    wins: int | None  # boards on which the first scored more; this and the next two are None if unpaired
    losses: int | None
    ties: int | None
    better: str | None
    verdict: str
    more_games: int | None  # for each, to settle it if the difference holds
    progress: Lead | None = None  # where a game of either fell short
    largest: list[Gap] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    differences: dict[str, tuple[str, str]] = field(default_factory=dict)  # the settings in which they differ
    across_modes: list[Summary] = field(default_factory=list)  # if their modes have different leaderboards


class _Match:
    """The games by which two runs are compared, and their difference. Unpaired games have no `gaps`."""

    def __init__(self, first: Run, second: Run) -> None:
        ones, others = _on_shared_boards(first, second)
        self.gaps = list(map(Gap, by_board(ones), board_scores(ones), board_scores(others)))
        self.ones, self.others = (ones, others) if self.gaps else _on_like_boards(first, second)
        self.measured = first.scorer.difference(self.ones, self.others, paired=bool(self.gaps))
        self.progress = first.scorer.progress_difference(self.ones, self.others, paired=bool(self.gaps))


def comparable_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Sorts the runs of a folder into those of one game, version of the rules, leaderboard and suite."""
    groups: dict[tuple[object, ...], list[Run]] = {}
    for run in sorted(
        distinct_runs(runs), key=lambda run: (run.game.order, list(run.added.items()), natural(run.name))
    ):
        if run.played:
            key = run.game, run.identity.rules_version, run.mode.family, run.identity.suite
            groups.setdefault(key, []).append(run)
    return list(groups.values())


def groups_across_modes(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of each model that has played one suite in modes whose leaderboards are apart."""
    players: dict[object, list[Run]] = {}
    for run in (run for group in comparable_groups(runs) for run in group if not run.identity.reference):
        players.setdefault((run.game, run.identity.rules_version, run.identity.suite, model_of(run)), []).append(run)
    return [own for own in players.values() if len({run.mode.family for run in own}) > 1]


def compare_runs(runs: Sequence[Run], *, only_apart: bool = False) -> Iterator[Comparison]:
    """Every pair, or only those whose leaderboards are apart. All their verdicts together run one 5% risk."""
    if len(runs) < 2:
        raise BadInput("Name two runs or more to compare.")
    for run in runs:
        if not run.played:
            raise BadInput(f"{run.path}: has no finished game to compare.")
        if (run.game, run.identity.rules_version) != (runs[0].game, runs[0].identity.rules_version):
            raise BadInput(f"{run.path} and {runs[0].path} are of different games, or versions of the rules.")
    pairs = [
        (first, second, (one, other), _Match(first, second))
        for (first, one), (second, other) in itertools.combinations(zip(runs, distinct_names(runs), strict=True), 2)
        if not (only_apart and first.mode.family == second.mode.family)
    ]
    level = table_level([match.measured for *_, match in pairs])
    progress_level = table_level([match.progress for *_, match in pairs if match.progress])
    return (_compare(*pair, level, progress_level) for pair in pairs)


def table_level(table: Sequence[Difference]) -> float:
    """The chance at or under which a pair of this table has a winner. One with too few boards takes no share."""
    return holm_level([chance(measured) for measured in table if measured.interval])


def chance(measured: Difference) -> float:
    """The chance that equal players would differ this much."""
    if measured.interval is None:
        return 1.0
    return 2 * _NORMAL.cdf(-_errors_from_zero(measured)) if measured.p_value is None else measured.p_value


def _errors_from_zero(measured: Difference) -> float:
    if not (measured.interval and measured.mean):
        return 0.0
    towards_zero = measured.mean - measured.interval[measured.mean < 0]
    return Z_95 * measured.mean / towards_zero if towards_zero else math.inf


def standings(runs: Sequence[Run], pairs: Sequence[Comparison]) -> Table:
    """Many verdicts in one table, best first."""
    named = sorted(
        zip(runs, distinct_names(runs), strict=True), key=lambda each: each[0].scorer.merit(each[0].summary)
    )[::-1]
    places = {name: place for place, (_, name) in enumerate(named, 1)}
    headlines, rows = runs[0].scorer.headlines([run.summary for run in runs]), []
    for place, (run, name) in enumerate(named, 1):
        own = {
            pair.second if pair.first == name else pair.first: pair.better
            for pair in pairs
            if name in (pair.first, pair.second)
        }
        sides = (
            [places[other] for other, better in own.items() if better == name],
            [places[other] for other, better in own.items() if better is None],
            [places[other] for other, better in own.items() if better == other],
        )
        figures = (column.text(run.summary) for column in headlines)
        rows.append([str(place), name, str(len(run.played)), *figures, *map(_in_ranges, sides)])
    headings = ["No.", "Player", "Games", *(column.heading for column in headlines)]
    headings += "Better than", "No clear difference", "Worse than"
    return Table("Each player against the others, by their numbers", headings, rows, labels=2)


def _in_ranges(numbers: Sequence[int]) -> str:
    stretches = itertools.groupby(enumerate(sorted(numbers)), lambda each: each[1] - each[0])
    ends = [[number for _, number in stretch] for _, stretch in stretches]
    return ", ".join(f"{each[0]}-{each[-1]}" if each[1:] else str(each[0]) for each in ends) or "-"


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """As short as will tell the runs apart."""
    details = [run.identity.suite.kind for run in runs], [run.mode.title for run in runs], _changes(runs)
    detailed = ([f"{run.name} ({detail})" for run, detail in zip(runs, each, strict=True)] for each in details)
    for names in ([run.name for run in runs], *detailed):
        if len(set(names)) == len(names):
            return names
    return [f"{run.name} ({run.path})" for run in runs]


def _changes(runs: Sequence[Run]) -> list[str]:
    """For each run, its settings that are not the usual one of these runs."""
    settings = list(map(_settings, runs))
    usual = {name: mode(each.get(name) for each in settings) for name in set().union(*settings)}
    changed = ([f"{name} {value}" for name, value in each.items() if value != usual[name]] for each in settings)
    return [", ".join(each) or "plain" for each in changed]


def _settings(run: Run) -> dict[str, str]:
    identity = run.identity
    given = {**run.added, "effort": identity.effort, "max_tokens": identity.max_tokens, **identity.sampling}
    if text := identity.instructions:  # the hash tells apart two texts that begin alike
        given["instructions"] = f'"{excerpt(text, 24)}" {sha256(text.encode())[:6]}'
    return run.mode.described | {name: excerpt(str(value), 80) for name, value in given.items() if value is not None}


def _differences(first: Run, second: Run) -> dict[str, tuple[str, str]]:
    """A reference player has no settings to speak of."""
    ours, theirs = _settings(first), _settings(second)
    pairs = {name: (ours.get(name, "none"), theirs.get(name, "none")) for name in ours | theirs}
    has_reference = first.identity.reference or second.identity.reference
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1] and not has_reference}


def _compare(
    first: Run, second: Run, names: tuple[str, str], match: _Match, level: float, gain_level: float
) -> Comparison:
    ones, others, gaps, measured = match.ones, match.others, match.gaps, match.measured
    paired, leads = bool(gaps), [gap.first - gap.second for gap in gaps]
    boards, games = min(len(by_board(ones)), len(by_board(others))), min(len(ones), len(others))
    better, gain = _winner(names, measured, level), match.progress
    more = None if better else more_games(measured, leads, games, level)
    widest = sorted((gap for gap in gaps if gap.first != gap.second), key=lambda gap: -abs(gap.first - gap.second))
    # The fixed order may end before the games that are advised do.
    room = first.game.public_games if "public" in (first.identity.suite.kind, second.identity.suite.kind) else None
    is_in_reach = more is None or room is None or (games + more) * boards / games <= room
    is_one_model = first.name == second.name or first.mode.family != second.mode.family
    shows_a_loss = is_one_model and first.added == second.added
    return Comparison(
        first=names[0],
        second=names[1],
        first_run=first.path,
        second_run=second.path,
        paired=paired,
        boards=boards,
        games=games,
        difference=measured.mean,
        interval=measured.interval,
        p_value=measured.p_value,
        wins=sum(lead > 0 for lead in leads) if paired else None,
        losses=sum(lead < 0 for lead in leads) if paired else None,
        ties=leads.count(0) if paired else None,
        better=better,
        verdict="No difference: they scored the same on every board."
        if paired and measured.interval and not widest
        else _verdict(measured, better, more, is_in_reach=is_in_reach),
        more_games=more,
        progress=Lead(gain.mean, gain.interval, _winner(names, gain, gain_level)) if gain else None,
        largest=widest[:_MOST_LISTED],
        cautions=_cautions(first, second, paired=paired),
        differences=_differences(first, second),
        across_modes=[
            {"name": first.name if first.name == second.name else " and ".join(names), **row}
            for row in (across_modes([first, second]) if shows_a_loss else ())
        ],
    )


def _winner(names: tuple[str, str], measured: Difference, level: float) -> str | None:
    return names[measured.mean < 0] if chance(measured) <= level else None


def _on_shared_boards(first: Run, second: Run) -> tuple[list[Result], list[Result]]:
    """As many games of each on every board, since only then are equal players' differences symmetric."""
    ours, theirs = by_board(first.results), by_board(second.results)
    ones: list[Result] = []
    others: list[Result] = []
    # A reference player always plays a board alike, so its one game stands for any number.
    models = [boards for run, boards in ((first, ours), (second, theirs)) if not run.identity.reference]
    for board in filter(theirs.__contains__, ours):
        repeats = min([len(boards[board]) for boards in models] or [1])
        ones += (ours[board] * repeats)[:repeats]
        others += (theirs[board] * repeats)[:repeats]
    return ones, others


def _on_like_boards(first: Run, second: Run) -> tuple[list[Result], list[Result]]:
    """Where kinds of board differ in difficulty, suites only compare over the same stretch of their order."""
    kinds = {first.identity.suite.kind, second.identity.suite.kind}
    if "private" not in kinds or "custom" in kinds:
        raise BadInput(f"{first.path} and {second.path} have no board in common.")
    if not first.scorer.has_tiers:
        return first.results, second.results
    common = {played.origin.position for played in first.played} & {played.origin.position for played in second.played}
    if not common:
        raise BadInput(f"{first.path} and {second.path} have no stretch of the order in common.")
    ones, others = ([game.result for game in run.played if game.origin.position in common] for run in (first, second))
    return ones, others


def more_games(measured: Difference, leads: Sequence[float], games: int, level: float) -> int | None:
    """How many more games would probably settle it. Evidence grows with the square root of their number."""
    if measured.interval is None or abs(measured.mean) < 1e-9:
        return None
    # To the sign-flip test a tie is no evidence, and a win is only so much, however narrow the interval.
    is_flipped = sum(leads) and measured.p_value is not None
    evidence = abs(sum(leads)) / math.hypot(*leads) if is_flipped else _errors_from_zero(measured)
    needed = _NORMAL.inv_cdf(1 - level / 2) + _NORMAL.inv_cdf(_POWER)
    more = max(1, math.ceil(games * (needed / evidence) ** 2) - games)
    return int(float(f"{more:.2g}"))


def _verdict(measured: Difference, better: str | None, more: int | None, *, is_in_reach: bool) -> str:
    """It says why, wherever the interval alone would suggest another verdict."""
    if measured.interval is None:
        return "Too few games to tell."
    holds_zero = measured.interval[0] <= 0 <= measured.interval[1]
    if better:
        why = " The interval still holds zero, since it allows for rare large gaps that these boards cannot rule out."
        return f"{better} is better." + why * holds_zero
    if holds_zero:
        why = ""
    elif chance(measured) <= RISK:
        why = " The interval leaves out zero, but among this many pairs such a gap can be luck."
    else:
        why = " The interval leaves out zero, but these wins and losses can still be luck."
    if more is None or more > _HOPELESS_GAMES:
        return f"No clear difference, and any there is would take thousands of games to find.{why}"
    advice = f"If this gap is real, about {count(more, 'more game')} each, on new boards, would probably settle it."
    beyond = "" if is_in_reach else " The public boards are too few for that, but --suite draws any number."
    return f"No clear difference.{why} {advice}{beyond}"


def _cautions(first: Run, second: Run, *, paired: bool) -> list[str]:
    one, other = first.identity, second.identity
    cautions = [
        f"The {name} {'differ' if name.endswith('s') else 'differs'}: {ours} against {theirs}."
        for name, (ours, theirs) in _differences(first, second).items()
    ]
    if (one.prompt_version, first.foreign) != (other.prompt_version, second.foreign):
        cautions.append("They were asked in different words.")
    repeats = [max(map(len, by_board(run.results).values())) for run in (first, second) if not run.identity.reference]
    if paired and len(set(repeats)) > 1:
        cautions.append(f"They have {repeats[0]} and {repeats[1]} repeats. Only those that both played are compared.")
    if not paired:
        cautions.append(
            "They played different boards, so the gap is unpaired. "
            "A model that does clearly better on the public boards may have been tuned to them."
        )
    return cautions


def models_across_modes(runs: Sequence[Run]) -> list[Summary]:
    """For each model that has public runs on several of a game's leaderboards. Its longest run stands for each."""
    models: dict[object, dict[str, Run]] = {}
    for run in sorted(distinct_runs(runs), key=lambda run: (len(run.played), not run.mode.unranked)):
        identity = run.identity
        if run.played and identity.suite.kind == "public" and not identity.reference:
            model = model_of(run), identity.effort, str(identity.sampling), str(run.added)
            models.setdefault(model, {})[run.mode.leaderboard] = run
    rows = [
        {"name": next(iter(own.values())).name, **row}
        for own in models.values()
        for row in across_modes(list(own.values()))
    ]
    return sorted(rows, key=lambda row: natural(row["name"]))


def across_modes(runs: Sequence[Run]) -> list[Summary]:
    """On the boards that all of them played."""
    boards = set.intersection(*({game.result.board for game in run.counted} for run in runs))
    if len({run.mode.leaderboard for run in runs}) < 2 or not boards:
        return []
    ordered = sorted(runs, key=lambda run: (run.mode.timed, run.mode.images, run.mode.title))
    results = [(run.mode, [game.result for game in run.counted if game.result.board in boards]) for run in ordered]
    scorer = ordered[0].scorer
    return [{**row, "games": len(boards), "note": scorer.losses_note} for row in scorer.across_modes(results)]


def modes_table(rows: Sequence[Summary]) -> Table | None:
    if not rows:
        return None
    titles, causes = (list(dict.fromkeys(key for row in rows for key in row[part])) for part in ("scores", "loses"))
    cells = []
    for row in rows:
        # A loss is taken from the rounded scores, so that it agrees with them.
        scores = {title: round(score, 1) for title, score in row["scores"].items()}
        lost = row["loses"] | {
            cause: scores[one] - scores[other] for cause, (one, other) in row.get("between", {}).items()
        }
        figures = [*map(scores.get, titles), *map(lost.get, causes)]
        texts = ("-" if figure is None else f"{figure:z.1f}" for figure in figures)
        cells.append([row["name"], row["measure"], *texts, str(row["games"])])
    losses = (f"Lost to {_CAUSES.get(cause, cause)}" for cause in causes)
    headings = ["Player", "Measure", *map(str.capitalize, titles), *losses]
    note = f"A model is listed once it has played two modes under one name. A dash is a missing run. {rows[0]['note']}"
    return Table("The same model in each mode", [*headings, "Games played in all its modes"], cells, 2, note)
