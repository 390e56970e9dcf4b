"""The docs say what the code does, and what they tell a reader to copy works."""

import os
import pkgutil
import re
import sqlite3
from contextlib import closing

import pytest

from tests.manual import PAGES, follow, needs_torch, script_of, tables, text_of
from tests.mocks import ROOT

COMMANDS = ROOT / "docs/reference/commands.md"


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the blocks are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page) and not needs_torch(page)], ids=name_of)
def test_the_documented_commands_work(page, here, request):
    if "guess" in script_of(page):
        request.getfixturevalue("guess")
    if "people freeze" in script_of(page):  # somebody must have raced
        (here / "people-data").mkdir()
        with closing(sqlite3.connect(here / "people-data/people.sqlite")) as database:
            database.executescript(text_of(ROOT / "tests/formats/v3/scripted-people.sql"))
    follow(page, here)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r'(?:]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', text_of(page)):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE) if anchor and path.is_file() else []
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_pages_that_the_product_names_are_there():
    sources = [path for kind in ("py", "html") for path in (ROOT / "src").rglob(f"*.{kind}")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", text_of(path))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_tables_of_commands_and_options_are_the_codes():
    assert [table for table in tables() if f"\n\n{table}\n\n" not in text_of(COMMANDS)] == []


def test_the_reference_lists_every_json_key_of_a_run(succeed):
    for game, player in (("snake", "baseline/greedy"), ("micromouse", "baseline/bot")):
        run = succeed("run", game, player, "--games", 1, "--json").json
        (row,) = succeed("board", game, "--json").json["rows"]
        keys = [key.removesuffix("_interval") for key in (*run, *run["games"][0], *run["summary"], *row)]
        assert [key for key in keys if f"`{key}`" not in text_of(COMMANDS)] == []


LIMITS = {
    "contract.records.MAX_GAMES": "`--games`",
    "runner.plan.MAX_PLAN_BYTES": "A plan",
    "runner.plan.MAX_PLAYERS": "A plan",
    "contract.records.MAX_REPEATS": "`--repeats`",
    "contract.records.MAX_INSTRUCTION_BYTES": "`--instructions`",
    "contract.records.MAX_HISTORY": "`--history`",
    "options.MAX_PARALLEL": "`--parallel`",
    "options.MOST_MAX_TOKENS": "`--max-tokens`",
    "players.programs.claude_code.MOST_OUTPUT_TOKENS": "`--max-tokens`",
    "contract.records.MAX_NAME_CHARS": "`--name`",
    "games.micromouse.protocol.rulebook.MAX_LATENCY_S": "`--latency`",
    "players.registry.MAX_SPEC_CHARS": "A player",
    "players.http.parsing.MAX_ANSWER_BYTES": "An answer from",
    "players.http.client.MAX_STREAM_BYTES": "A chat",
    "options.extra_body.MAX_EXTRA_BODY_CHARS": "`--extra-body`",
    "players.programs.base.MAX_OUTPUT_BYTES": "A subscription",
    "players.http.client.CHOICE_BODY_S": "The body",
    "players.http.parsing.MAX_USAGE_CHARS": "An answer's `usage`",
    "players.http.parsing.MAX_MODEL_CHARS": "An answer's `model`",
    "contract.framing.MAX_CHOICE_CHARS": "Each text",
    "runner.client.MAX_JOURNAL_BYTES": "One game's",
    "games.micromouse.pages.MAX_PUBLISHED_CHARS": "A reply",
    "store.recordings.MAX_RECORDING_BYTES": "A recording",
    "store.manifest.MAX_MANIFEST_BYTES": "`run.json`",
    "games.micromouse.medians.MAX_PEOPLE_FILE_BYTES": "People's",
    "players.pricing.prices.MAX_PRICE_TABLE_BYTES": "A price",
    "games.micromouse.mazes.text.MAX_FILE_BYTES": "A maze",
    "games.micromouse.engine.tape.MAX_TAPE_STEPS": "A tape",
    "leaderboard.audit.MAX_FILE_BYTES": "One file",
    "leaderboard.audit.MAX_UNPACKED_BYTES": "One file",
    "leaderboard.audit.MAX_PACKING": "Unpacked",
    "leaderboard.audit.MAX_ENTRY_BYTES": "One folder",
    "server.limits.MAX_BODY_BYTES": "A post",
    "server.limits.MAX_NICKNAME_CHARS": "A nickname",
    "games.micromouse.medians.MAX_PERSON_STEPS": "A person's",
    "server.limits.REQUESTS_BY_ADDRESS.burst": "Requests",
    "server.limits.JOINS_BY_ADDRESS.burst": "New people",
    "server.limits.DEALS_BY_PERSON.burst": "Deals",
    "server.limits.RENAMES_BY_PERSON.burst": "Renames",
    "server.limits.ENTRIES_BY_PERSON.burst": "Entries",
}


@pytest.mark.parametrize(("constant", "row"), LIMITS.items())
def test_the_table_of_limits_holds_the_real_ones(constant, row):
    value = pkgutil.resolve_name(f"arcadebench.{constant}")
    (line,) = (line for line in text_of(ROOT / "docs/reference/limits.md").splitlines() if line.startswith(f"| {row}"))
    assert f" {value:,}" in line or f" {value / 1e6:g} MB" in line
