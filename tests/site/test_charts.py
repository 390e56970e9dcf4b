from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcadebench.site.charts import pareto_chart
from arcadebench.site.leaderboards import leaderboards_of
from arcadebench.store.load import load_run
from tests.site.crowds import crowd, mice, write_pages


@pytest.fixture(scope="module")
def chart_of(field):
    run = load_run(field / "part")
    (board,) = leaderboards_of(run.game, run.mode, [run], run.scorer)

    def chart(pairs):
        summaries = [
            {"mean": score, "mean_interval": (score - 1, score + 1), "cost_per_game_usd": cost} for score, cost in pairs
        ]
        rows = [replace(board.rows[0], summary=summary, rank="1") for summary in summaries]
        return pareto_chart(replace(board, rows=rows), "cost_per_game_usd")

    return chart


def test_the_frontier_steps_up_through_the_models_that_nothing_beats(chart_of):
    chart = chart_of([(10, 0), (30, 0.01), (20, 0.1), (39, 1), (5, None)])
    assert [point.on_frontier for point in chart.points] == [True, True, False, True] and chart.missing == 1
    assert [line[:2] for line in chart.frontiers[0].steps[::2]] == [(p.x, p.y) for p in chart.points if p.on_frontier]
    assert (chart.points[0].x, "0") in chart.x_ticks and (chart.points[1].x, "0.01") in chart.x_ticks
    assert (chart.points[1].y, "30") in chart.y_ticks


def test_there_is_no_chart_without_a_price(chart_of):
    assert chart_of([(10, None)]) is None


@given(st.lists(st.tuples(st.floats(0, 250), st.floats(0, 1e15)), min_size=1, max_size=8))
def test_whatever_is_reported_lies_inside_the_chart(chart_of, pairs):
    chart = chart_of(pairs)
    assert all(0 <= point.x <= 100 and 0 <= point.y <= 100 for point in chart.points)
    assert 2 <= len(chart.x_ticks) <= 9 and 2 <= len(chart.y_ticks) <= 7


def test_only_ranked_models_make_a_frontier_and_seconds_have_one_for_each_kind_of_access(field):
    models = {"api": (50, 9, "API"), "cli": (40, 20, "CLI"), "slow api": (45, 10, "API"), "trial": (99, 1, "API")}
    keys = ("score", "seconds_per_reply", "route")
    board = crowd(
        field / "driver",
        {name: dict(zip(keys, own, strict=True), cost_per_game_usd=own[1]) for name, own in models.items()},
    )
    board.rows[-1].rank = None

    def frontiers(key):
        return {each.group: [point.row.label for point in each.points] for each in pareto_chart(board, key).frontiers}

    assert frontiers("cost_per_game_usd") == {"": ["api"]}
    assert frontiers("seconds_per_reply") == {"API": ["api"], "CLI": ["cli"]}


COVERED = """(plot) => {
    const boxes = (selector) => [...plot.querySelectorAll(selector)].map((each) => each.getBoundingClientRect());
    const [labels, dots] = [boxes(".label").filter((box) => box.width), boxes("circle")];
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const marks = [...dots, ...boxes("line:not(.grid)")];
    return [labels.length, dots.length, labels.filter((label) => marks.some((mark) => meet(label, mark))).length];
}"""


@pytest.mark.parametrize("seed", range(2))
def test_no_label_covers_a_dot_or_a_line_on_the_page_or_in_the_download(field, tmp_path, visit, seed):
    page = visit(write_pages(mice(field / "driver", 30, seed), tmp_path).as_uri())
    for width in (1400, 1000, 800, 390, 320):
        page.set_viewport_size({"width": width, "height": 800})
        for plot in page.locator(".plot").all():
            labels, dots, covering = plot.evaluate(COVERED)
            assert labels > 0 and (dots, covering) == (30, 0), width
    page.goto(page.get_by_role("link", name="SVG of").first.evaluate("(link) => link.href"))
    labels, dots, covering = page.locator("svg").first.evaluate(COVERED)
    assert page.url.endswith("board-cost_per_game_usd.svg") and labels > 5 and (dots, covering) == (30, 0)
