import string
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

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
    assert frontiers("seconds_per_reply") == {"hosted API": ["api"], "subscription CLI": ["cli"]}


@pytest.mark.parametrize("width", [1400, 360])
def test_each_letter_is_on_its_own_dot_and_a_touch_names_any_dot(field, tmp_path, visit, width):
    board = mice(field / "driver", 30)
    page = visit(write_pages(board, tmp_path).as_uri(), has_touch=True, viewport={"width": width, "height": 800})
    chart = page.locator("#chart-cost_per_game_usd")
    listed = chart.locator(".named li:visible").evaluate_all("(all) => all.map((each) => each.dataset.row)")
    lettered = chart.locator(".point:has(text)").evaluate_all(
        "(all) => Object.fromEntries(all.map((dot) => [dot.lastChild.textContent, dot.dataset.row]))"
    )
    assert len(listed) == 20 and lettered == dict(zip(string.ascii_uppercase, listed, strict=False))
    for row in board.rows[::4]:
        chart.locator(f".point[data-row='{row.slug}'] circle").tap(force=True)
        expect(chart.locator(".readout")).to_contain_text(f"{row.label} {board.columns[0].text(row.summary)}")
    page.goto(chart.get_by_role("link", name="SVG of").evaluate("(link) => link.href"))
    assert (page.locator("circle").count(), page.locator(".name").count()) == (30, 20)
