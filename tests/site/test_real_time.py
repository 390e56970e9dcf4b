"""Micro Mouse's other modes on the site."""

from pathlib import Path

from playwright.sync_api import expect

from arcadebench.site.leaderboards import published_modes_table
from arcadebench.store.load import load_run
from tests.site.crowds import altered
from tests.site.pages import run_page


def test_the_real_time_leaderboard_is_a_click_away_and_compares_the_modes(built, visit):
    page = visit((built / "index.html").as_uri())
    page.get_by_role("link", name="Micro Mouse in real time").click()
    expect(page.locator(".lede")).to_contain_text("the clock runs while it thinks")
    expect(page.locator("#leaderboard thead")).to_contain_text("Waiting")
    expect(page.get_by_role("region", name="The same model in each mode")).to_contain_text("driver")
    page.get_by_role("link", name="Leaderboard", exact=True).click()
    expect(page.locator(".lede")).to_contain_text("Paused time")


def test_modes_are_compared_under_published_names_and_only_within_one_player(field):
    def unnamed(folder, player):
        return altered(load_run(field / folder), name=None, player=player)

    paused = unnamed("driver", "http://gpu7.corp.example")
    table = published_modes_table(paused.game, [paused, unnamed("looker", "http://gpu7.corp.example")])
    assert {cells[0] for cells in table.rows} == {"endpoint"}
    assert published_modes_table(paused.game, [paused, unnamed("looker", "http://gpu8.corp.example")]) is None


def test_a_replay_shows_looks_queues_arrivals_waits_and_timeouts(built, visit, field):
    (result,) = load_run(field / "looker").results
    page = visit(f"{run_page(built, 'micromouse', 'driver', 'real-time').as_uri()}#{result.maze}@120")

    def slots(**expected):
        for name, text in expected.items():
            expect(page.locator(f"[data-slot={name}]")).to_contain_text(text)

    slots(verdict="Reply 1 of", doing="The robot drives this reply. The model thinks about reply 2.")
    page.locator("#scrub").fill("200")
    slots(looked="1.00 s", arrived="2.00 s", waited="0.50 s", queue="t=0.5 throttle=1", doing="The robot waits.")
    page.locator("#scrub").fill("240")
    slots(verdict="Reply 2 of", doing="The robot drives this reply.")
    page.keyboard.press("ArrowRight")
    slots(remarks="timed out", driven="drove nothing", started="never")
    for lane in (
        f"looked ({result.replies})",
        "queued",
        "reply arrived",
        "waiting",
        "timeout (1)",
        "unreadable reply (1)",
    ):
        expect(page.locator("#lanes")).to_contain_text(lane)
    page.locator("#scrub").press("End")
    slots(verdict="Out of allowance")
    expect(page.locator("#games tbody")).to_contain_text(f"{result.waiting_s:.2f} s")


def test_the_method_page_shows_the_request_that_the_docs_show(built):
    documented = Path(__file__).parents[2] / "docs/images/request.png"
    assert (built / "assets/micromouse/request.png").read_bytes() == documented.read_bytes()
