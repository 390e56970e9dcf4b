"""What `run` prints in place of its runs: an estimate, or a training job's curve."""

import shlex
from collections.abc import Sequence
from typing import Any

from arcadebench.contract.tables import telling
from arcadebench.options import OPTIONS, RunOptions
from arcadebench.runner.curve import Point
from arcadebench.runner.entrants import Entrant
from arcadebench.runner.estimate import estimate_runs, total_likely, total_range
from arcadebench.site.charts import round_levels
from arcadebench.site.rendering import Templates
from arcadebench.store.medians import Scorers
from arcadebench.util.files import write_whole
from arcadebench.util.terminal import print_json, print_table, remark, say, say_wrapped
from arcadebench.util.text import count, dollars, duration, flag


def report_estimates(entrants: Sequence[Entrant], *, as_json: bool, alike: bool = False) -> None:
    def span(pair: Sequence[float] | None, text: Any = "{:,}".format) -> str:
        return f"{text(pair[0])} to {text(pair[1])}" if pair else "n/a"

    def time(hours: float) -> str:
        return duration(hours * 3600)

    estimates = estimate_runs(entrants, remark, alike=alike)
    if as_json:
        print_json({"estimates": estimates, "cost_usd": total_range(estimates), "likely_usd": total_likely(estimates)})
        return
    if timed := [each for each in estimates if each.hours]:
        rows = [[each.name, str(each.games), span(each.hours, time)] for each in timed]
        print_table(["Player", "Games", "Time"], rows, notes=[f"by {each.hours_from}" for each in timed])
        total = [sum(each.hours[end] for each in timed if each.hours) for end in (0, 1)]
        say(f"\nIn all: {span(total, time)}, from the shortest games to the longest.")
        if not (estimates := [each for each in estimates if each.games and not each.hours]):
            return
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
    print_table(["Player", "Games", "Calls", "Tokens in", "Tokens out", "Cost", "Likely"], rows)
    likely = dollars(total_likely(estimates))
    say(f"\nIn all: {span(total_range(estimates), dollars)}, and likely {likely}. Nothing was spent.")
    say_wrapped("The most is for the longest games, with every reply at the token limit. --max-tokens lowers that.")
    for each in filter(lambda each: each.games and each.likely_usd is not None, estimates):
        own = count(each.earlier_games, "earlier game") + " of its own"
        replies = f"replies of {count(each.likely_output_tokens, 'token')}, " if each.likely_output_tokens else ""
        basis = f"as in {own}" if each.earlier_games else "which is a guess, whatever its effort"
        say_wrapped(f"The likely cost of {each.name} is for {replies or 'games '}{basis}.")
    if total_range(estimates) is None:
        say("Where the cost is n/a, no price is known: give one with --prices.")
        say("A local model is given hours instead, once it has played a game.")


def report_curve(points: Sequence[Point], first: Entrant, options: RunOptions, *, details: bool, as_json: bool) -> None:
    """Also saves the chart. The best is one that is still there, and of equals the latest."""
    scorer, chart, best, command = Scorers().of(first.game, first.mode), None, None, None
    summaries = [point.summary for point in points if point.summary]
    if drawn := [point for point in points if point.summary and point.summary[scorer.columns()[0].key] is not None]:
        panels = [(column, round_levels(column.greatest(summaries))) for column in scorer.headlines(summaries)]
        steps = round_levels(max(point.step or 1 for point in drawn))
        shown = {"title": first.game.heading(first.mode), "panels": panels, "steps": steps}
        chart = first.folder.parent / "curve.svg"
        write_whole(chart, Templates().environment.get_template("curve.svg").render(shown, points=drawn).encode())
    merits = {each.player: scorer.merit(each.summary) for each in reversed(points) if each.summary and each.player}
    if any(max(merit) > 0 for merit in merits.values()):
        best = max(merits, key=merits.__getitem__)
        command = shlex.join(["arcadebench", "run", first.game.name, best, *_flags(first, options)])
    if as_json:
        print_json({"curve": points, "chart": chart, "best": best, "command": command})
        return
    columns, marks = telling(scorer.columns(), summaries, details=details), {best: "best", None: "since deleted"}
    rows = [[each.label, *(column.text(each.summary or {}) for column in columns)] for each in points]
    notes = [point.stopped or marks.get(point.player, "") for point in points]
    print_table(["Model", *(column.heading for column in columns)], rows, notes=notes, wide=details)
    say_wrapped(scorer.meaning + f"\nThe chart is {chart}, beside the runs." * bool(chart))
    say(f"\nTo benchmark the best:\n  {command}" if command else "\nNo checkpoint has scored, so none is the best.")


def _flags(entrant: Entrant, options: RunOptions) -> list[str]:
    """Those that were given about the model and the mode, and none about the boards or the folder."""
    names = [name for name in OPTIONS if OPTIONS[name]["scope"] != "command" or name == "insist"]
    given = {name: value for name in names if (value := getattr(options, name)) != getattr(RunOptions, name)}
    modes = [option.name for option in entrant.game.options if option.picks_mode]
    given |= {name: value for name, value in options.game.items() if name in modes}
    return [flag(name) + f"={value}" * (value is not True) for name, value in given.items()]
