"""Is one run really better than another? Paired on the boards that both played, wherever there are any."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode

from arcadebench.contract.records import Result, board_scores, by_board
from arcadebench.contract.tables import Summary, Table
from arcadebench.errors import BadInput
from arcadebench.leaderboard.modes import across_modes
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.recordings import sha256
from arcadebench.store.run import Run
from arcadebench.util.stats import Difference
from arcadebench.util.text import count, excerpt

_MOST_LISTED = 5
_HOPELESS_GAMES = 10_000


@dataclass(frozen=True)
class Gap:
    board: str
    first: float
    second: float


@dataclass(frozen=True)
class Comparison:
    """The difference is first minus second."""

    first: str
    second: str
    first_run: Path
    second_run: Path
    paired: bool
    boards: int
    games: int  # that both played, or if unpaired the fewer of the two
    difference: float
    interval: tuple[float, float] | None  # 95%
    p_value: float | None  # this and the next three are None if unpaired
    wins: int | None  # boards on which the first scored more
    losses: int | None
    ties: int | None
    better: str | None
    verdict: str
    more_games: int | None  # for each, to settle it if the difference holds
    largest: list[Gap] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    differences: dict[str, tuple[str, str]] = field(default_factory=dict)  # the settings in which they differ
    across_modes: list[Summary] = field(default_factory=list)  # if their modes have different leaderboards


def comparable_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """Sorts the runs of a folder into those of one game, version of the rules, leaderboard and suite."""
    groups: dict[tuple[object, ...], list[Run]] = {}
    for run in sorted(distinct_runs(runs), key=lambda run: (run.game.order, _added(run), run.name)):
        if run.played:
            key = run.game, run.identity.rules_version, run.mode.family, run.identity.suite
            groups.setdefault(key, []).append(run)
    return list(groups.values())


def _added(run: Run) -> tuple[str, int]:
    """To the benchmark's requests. A plain run sorts first."""
    return run.identity.instructions or "", run.identity.history


def groups_across_modes(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of each player that has played one suite in modes whose leaderboards are apart."""
    players: dict[object, list[Run]] = {}
    for run in (run for group in comparable_groups(runs) for run in group if not run.identity.reference):
        identity, public_name = run.identity, run.by and (run.name, run.by)  # a submission hides the address
        player = identity.player, identity.base_url, identity.player_hash, run.model, public_name
        players.setdefault((run.game, identity.rules_version, identity.suite, player), []).append(run)
    return [own for own in players.values() if len({run.mode.family for run in own}) > 1]


def compare_runs(runs: Sequence[Run], *, only_apart: bool = False) -> Iterator[Comparison]:
    """Every pair, or only those whose leaderboards are apart."""
    if len(runs) < 2:
        raise BadInput("Name two runs or more to compare.")
    for run in runs:
        if not run.played:
            raise BadInput(f"{run.path}: has no finished game to compare.")
        if (run.game, run.identity.rules_version) != (runs[0].game, runs[0].identity.rules_version):
            raise BadInput(f"{run.path} and {runs[0].path} are of different games, or versions of the rules.")
    named = zip(runs, distinct_names(runs), strict=True)
    for (first, one), (second, other) in itertools.combinations(named, 2):
        if not (only_apart and first.mode.family == second.mode.family):
            yield _compare(first, second, names=(one, other))


def standings(runs: Sequence[Run], pairs: Sequence[Comparison]) -> Table:
    """Many verdicts in one table, best first."""
    named = sorted(
        zip(runs, distinct_names(runs), strict=True), key=lambda each: each[0].scorer.merit(each[0].summary)
    )[::-1]
    places = {name: place for place, (_, name) in enumerate(named, 1)}
    headline, rows = runs[0].scorer.columns()[0], []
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
        rows.append([str(place), name, str(len(run.played)), headline.text(run.summary), *map(_in_ranges, sides)])
    headings = ["No.", "Player", "Games", headline.heading, "Better than", "No clear difference", "Worse than"]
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
    own = (
        identity.instructions and f'"{excerpt(identity.instructions, 24)}" {sha256(identity.instructions.encode())[:6]}'
    )
    given = {"instructions": own, "history": identity.history or None, "effort": identity.effort}
    given |= {"max_tokens": identity.max_tokens, **identity.sampling}
    return run.mode.described | {name: excerpt(str(value), 80) for name, value in given.items() if value is not None}


def _differences(first: Run, second: Run) -> dict[str, tuple[str, str]]:
    """A reference player has no settings to speak of."""
    ours, theirs = _settings(first), _settings(second)
    pairs = {name: (ours.get(name, "none"), theirs.get(name, "none")) for name in ours | theirs}
    has_reference = first.identity.reference or second.identity.reference
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1] and not has_reference}


def _compare(first: Run, second: Run, names: tuple[str, str]) -> Comparison:
    from arcadebench.util.sign_flip import sign_flip  # numpy, which commands that only print do not need

    ones, others = _on_shared_boards(first, second)
    paired = bool(ones)
    if not paired:
        ones, others = _on_like_boards(first, second)
    ours, theirs = board_scores(ones), board_scores(others)
    gaps = [Gap(*scores) for scores in zip(by_board(ones), ours, theirs, strict=True)] if paired else []
    leads = [gap.first - gap.second for gap in gaps]
    measured = first.scorer.difference(ones, others, paired=paired)
    measured = measured or (sign_flip(leads) if paired else first.scorer.unpaired_difference(ours, theirs))
    boards, games = min(len(ours), len(theirs)), min(len(ones), len(others))
    is_settled = measured.interval is not None and not measured.interval[0] <= 0 <= measured.interval[1]
    more_games = None if is_settled else _more_games(measured, games)
    better = names[measured.mean < 0] if is_settled else None
    widest = sorted((gap for gap in gaps if gap.first != gap.second), key=lambda gap: -abs(gap.first - gap.second))
    unseen = [
        f"{name} {caution}"
        for run, name, results in zip((first, second), names, (ones, others), strict=True)
        if paired and measured.interval and not run.identity.reference and (caution := run.scorer.caution(results))
    ]
    is_one_model = first.name == second.name or first.mode.family != second.mode.family
    shows_a_loss = is_one_model and _added(first) == _added(second)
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
        verdict=_verdict(measured, better, more_games, is_same=paired and not widest),
        more_games=more_games,
        largest=widest[:_MOST_LISTED],
        cautions=[*_cautions(first, second, paired=paired), *unseen],
        differences=_differences(first, second),
        across_modes=[
            {"name": first.name if first.name == second.name else " and ".join(names), **row}
            for row in (across_modes([first, second]) if shows_a_loss else ())
        ],
    )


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


def _more_games(measured: Difference, games: int) -> int | None:
    """How many more games would settle it, given that an interval narrows with the square root of their number."""
    if measured.interval is None or abs(measured.mean) < 1e-9:
        return None
    towards_zero = measured.mean - measured.interval[measured.mean < 0]
    more = max(1, math.ceil(games * (towards_zero / measured.mean) ** 2) - games)
    return int(float(f"{more:.2g}"))


def _verdict(measured: Difference, better: str | None, more_games: int | None, *, is_same: bool) -> str:
    if measured.interval is None:
        return "Too few games to tell."
    if better:
        return f"{better} is better."
    if is_same:
        return "No difference: they scored the same on every board."
    if more_games is None or more_games > _HOPELESS_GAMES:
        return "No clear difference, and any there is would take thousands of games to find."
    more = count(more_games, "more game")
    return f"No clear difference. If this gap is real, about {more} each, on new boards, would settle it."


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
