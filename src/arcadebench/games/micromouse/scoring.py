"""Micro Mouse's scores and their 95% intervals: 100 x a reference time / the run's time, or 0 without the dock."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Self

from msgspec import structs

from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Result, by_board
from arcadebench.contract.scorer import Scorer, losses
from arcadebench.contract.tables import COST, Column, Remark, Summary, Table, telling
from arcadebench.games.holds import held_column, held_too_often
from arcadebench.games.micromouse.intervals import Tier, gap_with_interval, pace_with_interval, score_with_interval
from arcadebench.games.micromouse.mazes.catalog import CAMPAIGN_TIERS, CUSTOM, DAILY, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from arcadebench.games.micromouse.medians import People, read_people
from arcadebench.games.micromouse.recording import End
from arcadebench.util import stats
from arcadebench.util.text import count, figure, percent

TIER_NAMES = {tier: TIERS[tier].name for tier in TIERS} | {CUSTOM: "Maze files"}
ENDINGS = {"dock": "Docked", "clock": "Out of time", "replies": "Out of replies", "driving": "Out of allowance"}
_ROUTES = {"API": "hosted API", "CLI": "subscription CLI", "local": "self-hosted"}
_MEANINGS = {
    "pace": "The score on the daily mazes that were reached. It can tell strong drivers apart.",
    "campaign": "The mean of the four campaign tiers, against the bot. It breaks ties.",
    "progress": "The share of the route that the robot covered, as a mean over all mazes. It decides no rank.",
    "unreadable_share": "The share of replies in which no segment could be read.",
    "seconds_per_reply": "They compare only within one kind of access.",
    "effort": "How hard the model was asked to reason. Without one, its provider chose.",
}
_lower = partial(Column, lower_is_better=True)
_WHOLE, _SECONDS = "{:.0f}".format, "{:.2f} s".format
_PROGRESS = Column("progress", "Progress", "{:.0%}".format, blank_at=1)


class MouseResult(Result, kw_only=True):
    """Its `score` is against the bot."""

    maze: str
    tier: str
    end: End
    reached: bool
    progress: float  # the share of the route that lay behind it, at its nearest to the dock
    time_s: float | None
    bot_time_s: float
    wall_hits: int
    replies: int
    clamped: int
    cut: int
    skipped: int
    retries: int
    unreadable: int = 0  # of its requests, retries included
    reply_seconds: float | None  # of all its requests together


class RealTimeResult(MouseResult, kw_only=True):
    clock_s: float  # its whole time, dock or no dock
    waiting_s: float
    held: int  # requests that the player's own failures held
    holds: dict[str, int]  # the same, by outage


def maze_score(reference: float, taken: float | None) -> float:
    """From two times in one unit. A run that missed the dock has none."""
    return 100 * reference / taken if taken else 0.0


@dataclass(frozen=True)
class MouseScorer(Scorer[MouseResult]):
    people: People | None = None

    unit = "points a maze, against the bot"
    has_tiers = True
    takes_medians = True
    ranked_by = "score", "campaign"
    progress = _PROGRESS
    losses_note = (
        "What is lost to sight needs runs from text and from screenshots on one clock, and to time, runs of one view "
        "on both clocks. A run with --view pixels alone completes both."
    )

    def with_medians(self, path: Path) -> Self:
        return replace(self, people=read_people(path))

    @property
    def against(self) -> str:
        return "the median person" if self.people and self.people.complete else "the bot"

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return f"The score is speed: 100 is as fast as {self.against}, 50 is half as fast, and a missed dock is 0."

    def summarize(self, results: Sequence[MouseResult]) -> Summary:
        people = self.people
        by_tier = {tier: runs for tier in TIER_NAMES if (runs := [result for result in results if result.tier == tier])}
        # The bot scores 100 against itself, which leaves nothing uncertain.
        is_bot = all(result.replies == 0 and result.time_s == result.bot_time_s for result in results)
        daily = by_tier.get(DAILY, [])
        mazes = by_board(daily)
        medians = {maze: people.mazes[maze].median_s for maze in mazes if people and maze in people.mazes}
        versus_people = _against(medians, daily)
        has_people = bool(people and people.complete)
        all_against_people = has_people and len(medians) == len(mazes)
        replies = sum(result.replies for result in results)
        requests = replies + sum(result.retries for result in results)
        seconds = [result.reply_seconds for result in results if result.reply_seconds is not None]
        summary = {
            **_scored("score_bot", daily, _by_maze, is_bot),
            **_scored("score_people", daily if all_against_people else [], partial(_against, medians), False),
            **_scored("campaign", [result for result in results if result.tier in CAMPAIGN_TIERS], _by_maze, is_bot),
            "tiers": {tier: _tier_summary(runs, is_bot) for tier, runs in by_tier.items()},
            "beat_median": sum(statistics.fmean(runs) > 100 for runs in versus_people) if versus_people else None,
            "medians": len(versus_people),
            "people_date": people.frozen.isoformat() if people else None,
            "people_count": people.head_count if people else None,
            "reached": sum(result.reached for result in results),
            "runs": len(results),
            "progress": stats.mean([result.progress for result in results]),
            "wall_hits_per_run": stats.mean([result.wall_hits for result in results]),
            "replies_per_run": replies / len(results) if replies else None,
            "seconds_per_reply": sum(seconds) / replies if seconds else None,
            "unreadable_share": sum(result.unreadable for result in results) / requests if requests else None,
        }
        headline = "score_people" if has_people else "score_bot"
        shown = {"score": summary[headline], "score_interval": summary[f"{headline}_interval"]}
        pace, bounds = pace_with_interval(
            (versus_people if all_against_people else []) if has_people else _by_maze(daily)
        )
        shown |= {"pace": pace, "pace_interval": None if is_bot and not has_people else bounds}
        return {**shown, "score_against": self.against, **summary}

    def columns(self) -> Sequence[Column]:
        detail, tenths = partial(Column, is_detail=True), partial(figure, decimals=1)
        columns = (
            Column("score", f"Score against {self.against}", _WHOLE, interval="score_interval"),
            detail("pace", "Pace", _WHOLE, "pace_interval"),
            Column("campaign", "Campaign", _WHOLE, interval="campaign_interval"),
            *([detail("beat_median", "Beat the median", of="medians")] if self.people else []),
            Column("reached", "Reached", of="runs"),
            _PROGRESS,
            detail("wall_hits_per_run", "Wall hits a maze", tenths, lower_is_better=True),
            detail("replies_per_run", "Replies a maze", _WHOLE, lower_is_better=True),
            _lower("unreadable_share", "Unreadable", percent, blank_at=0),
            replace(COST, key="cost_per_game_usd", heading="Cost per maze"),
            detail("seconds_per_reply", "Seconds per reply", tenths, lower_is_better=True, reported=True),
            detail("effort", "Effort"),
            detail("route", "Access", _ROUTES.__getitem__),
        )
        meanings = _MEANINGS | {"score": f"{self.yardstick} Its 95% interval allows for misses that did not show."}
        return [replace(column, meaning=meanings.get(column.key, "")) for column in columns]

    def result_columns(self) -> Sequence[Column]:
        mishaps = partial(_lower, blank_at=0)
        return (
            Column("score", "Against the bot", _WHOLE, meaning="The score: 100 x the bot's time / Time."),
            Column("end", "End", ENDINGS.__getitem__),
            _PROGRESS,
            _lower("time_s", "Time", _SECONDS),
            _lower("bot_time_s", "Bot", _SECONDS, meaning="The time of a program that knows the way."),
            _lower("waiting_s", "Waiting", _SECONDS, reported=True),
            mishaps("held", "Held", reported=True),
            mishaps("wall_hits", "Wall hits"),
            mishaps("replies", "Replies"),
            mishaps("clamped", "Clamped", meaning="Values that were out of range, and were moved into it."),
            mishaps("cut", "Cut", meaning="Segments that ran past one reply's time, and were shortened or dropped."),
            mishaps("skipped", "Skipped", meaning="Lines of a reply that were no segment, and drove nothing."),
            mishaps("unreadable", "Unreadable"),
            replace(COST, is_detail=True),
        )

    @property
    def yardstick(self) -> str:  # type: ignore[override]
        people = self.people
        if people and people.complete:
            source = f"The medians were frozen on {people.frozen}, from {people.head_count} a maze."
        elif people:
            few = count(len(people.mazes), "daily maze has", "daily mazes have")
            source = f"Only {few} a median ({people.frozen}, {people.head_count} a maze)."
        else:
            source = "No people's times are on file."
        return f"It is the mean over the daily mazes. {source}"

    def details(self, results: Sequence[MouseResult], *, in_full: bool) -> Table:
        games = list(map(structs.asdict, results))
        columns = telling(self.result_columns(), games, details=in_full)
        name = "{maze}" + ", repeat {repeat}" * any(result.repeat > 1 for result in results)
        rows = [[name.format(**game), *(column.text(game) for column in columns)] for game in games]
        return Table("Each maze", ["Maze", *(column.heading for column in columns)], rows)

    def breakdown(self, rows: Sequence[Summary]) -> Table:
        columns = [Column("score", "Against the bot", _WHOLE, "score_interval"), Column("reached", "Reached", of="n")]
        columns += Column("pace", "Pace", _WHOLE), Column("wall_hits", "Wall hits", "{:.1f}".format)
        cells = [
            [row["name"], TIER_NAMES[tier], *(column.text(figures) for column in columns)]
            for row in rows
            for tier, figures in row["tiers"].items()
        ]
        return Table("By tier", ["Player", "Tier", *(column.heading for column in columns)], cells, labels=2)

    def across_modes(self, results: Sequence[tuple[Mode, Sequence[MouseResult]]]) -> list[Summary]:
        summaries = [(mode, self.summarize(each)) for mode, each in results]
        return [
            {
                "measure": measure,
                "scores": {mode.title: summary[key] for mode, summary in summaries},
                **_losses([(mode, summary[key]) for mode, summary in summaries]),
            }
            for key, measure in (("score", "Score"), ("campaign", "Campaign"))
            if summaries[0][1][key] is not None
        ]

    def remarks(self, results: Sequence[MouseResult]) -> Sequence[Remark]:
        daily = [result for result in results if result.tier == DAILY]
        rounds, distinct = (len({each.repeat for each in part}) for part in (daily, _without_copied_rounds(daily)))
        meaning = "Some rounds drove the daily mazes exactly as an earlier one did. Copies do not narrow the interval."
        return [Remark(f"identical rounds: the interval counts {distinct} of {rounds}", meaning)] * (distinct < rounds)

    def difference(
        self, first: Sequence[MouseResult], second: Sequence[MouseResult], *, paired: bool
    ) -> stats.Difference:
        """A few mazes often show no miss although misses happen, so the usual interval would be far too narrow."""
        ours, theirs = _by_maze(first), _by_maze(second)
        gap, interval = gap_with_interval(ours, theirs, paired=paired)
        is_enough = min(len(ours), len(theirs)) >= stats.FEWEST_TO_COMPARE
        p_value = super().difference(first, second, paired=True).p_value if paired else None
        return stats.Difference(gap, interval if is_enough else None, p_value)


class RealTimeScorer(MouseScorer):
    """The same scores over the whole time, waiting included."""

    most_held = 0.05

    def summarize(self, results: Sequence[MouseResult]) -> Summary:
        timed = [result for result in results if isinstance(result, RealTimeResult)]
        clock_s, requests = sum(result.clock_s for result in timed), sum(result.replies for result in timed)
        return super().summarize(results) | {
            "waiting_share": sum(result.waiting_s for result in timed) / clock_s if requests else None,
            "held_share": sum(result.held for result in timed) / requests if requests else None,
        }

    def columns(self) -> Sequence[Column]:
        usual, meaning = super().columns(), "The share of the time with nothing to drive. Latency changes this score."
        waiting = _lower("waiting_share", "Waiting", percent, reported=True, blank_at=0, meaning=meaning)
        return *usual[:3], waiting, held_column(self.most_held), *usual[3:]

    def unranked(self, results: Sequence[MouseResult]) -> Remark | None:
        requests = sum(result.replies for result in results)
        return held_too_often(list(map(self.holds, results)), requests, self.most_held, "requests")

    def holds(self, result: MouseResult) -> Mapping[str, int]:
        return result.holds if isinstance(result, RealTimeResult) else {}


def _losses(scores: Sequence[tuple[Mode, float]]) -> Summary:
    """From paused text towards real-time pixels, one change at a time. The wall clock goes before a fixed latency."""
    ordered = sorted(scores, key=lambda pair: "latency" not in pair[0].settings)
    at = {(mode.images, mode.timed): (mode.title, score) for mode, score in ordered}
    changes = {
        "sight": [((False, False), (True, False)), ((False, True), (True, True))],
        "time": [((True, False), (True, True)), ((False, False), (False, True))],
        "both": [((False, False), (True, True))],
    }
    return losses(at, changes)


def _by_maze(results: Sequence[MouseResult]) -> Tier:
    return [[result.score for result in runs] for runs in by_board(results).values()]


def _is_every_daily_maze(results: Sequence[MouseResult]) -> bool:
    """The public daily mazes are all that the headline is about. Any other mazes are a sample of their kind."""
    return {result.maze for result in results} == {track.id for track in load_set() if track.tier == DAILY}


def _against(medians_s: Mapping[str, float], results: Sequence[MouseResult]) -> Tier:
    mazes = by_board(result for result in results if result.maze in medians_s)
    return [[maze_score(medians_s[maze], result.time_s) for result in runs] for maze, runs in mazes.items()]


def _without_copied_rounds(results: Sequence[MouseResult]) -> list[MouseResult]:
    """A round that went exactly as an earlier one, as with a fixed sampling seed, is no new trial."""
    rounds: dict[int, set[object]] = {}
    for each in results:
        driven = each.maze, each.end, each.time_s, each.wall_hits, each.replies, each.clamped, each.cut, each.unreadable
        rounds.setdefault(each.repeat, set()).add(driven)
    copies = {later for earlier, later in combinations(sorted(rounds), 2) if rounds[later] <= rounds[earlier]}
    return [result for result in results if result.repeat not in copies]


def _scored(
    key: str, results: Sequence[MouseResult], scores: Callable[[Sequence[MouseResult]], Tier], is_certain: bool
) -> Summary:
    def tiers(of: Sequence[MouseResult]) -> list[Tier]:
        return [scores(runs) for tier in TIER_NAMES if (runs := [result for result in of if result.tier == tier])]

    if not results:
        return {key: None, f"{key}_interval": None}
    is_whole = _is_every_daily_maze(results)
    trials = tiers(_without_copied_rounds(results)) if results[0].tier == DAILY else None
    as_the_bot = scores([structs.replace(result, score=100, time_s=result.bot_time_s) for result in results])
    bot_score = statistics.fmean(runs[0] for runs in as_the_bot)
    score, interval = score_with_interval(tiers(results), is_whole=is_whole, trials=trials, bot_score=bot_score)
    return {key: score, f"{key}_interval": None if is_certain else interval}


def _tier_summary(results: Sequence[MouseResult], is_bot: bool) -> Summary:
    return {
        **_scored("score", results, _by_maze, is_bot),
        "n": len(results),
        "reached": sum(result.reached for result in results),
        "pace": stats.mean([result.score for result in results if result.reached]),
        "wall_hits": stats.mean([result.wall_hits for result in results]),
    }
