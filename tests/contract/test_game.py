"""Plug-ins, and modes with leaderboards of their own."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import arcadebench
from arcadebench.conformance import check_game
from arcadebench.contract.game import Option, installed_games
from arcadebench.contract.mode import Mode
from arcadebench.site import builder
from tests.mocks import ROOT, crash, editing, process, recordings
from tests.simulated import Scripted, simulate


@pytest.fixture
def install(here, monkeypatch, own_cache):
    """Makes a module, given as source, the plug-in `extra`, for commands in processes of their own."""

    def run(source, *arguments):
        (info := here / "plug-ins" / "extra-1.dist-info").mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[arcadebench.games]\nextra = extra:Guess\n")
        info.with_name("extra.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(info.parent))
        with process(*arguments) as command:
            return *command.communicate(), command.returncode

    return run


GUESS = (ROOT / "examples/guess/guess.py").read_text()
BROKEN = {
    "import": "import not_installed",
    "exit": "raise SystemExit(3)",
    "no game": "class Guess: pass",
    "commands": GUESS + "\nGuess.commands = lambda self: 1 / 0",
}


@pytest.mark.slow
def test_pages_that_do_not_load_are_left_out_with_a_notice_and_every_game_keeps_its_table(install):
    source = GUESS + "\nGuess.pages = lambda self: 1 / 0\n"
    source += "from arcadebench.games.snake.game import Snake\nSnake.references = ('random',)\n"
    source += "from arcadebench.games.micromouse.game import MicroMouse\nMicroMouse.references = ('bot',)\n"
    assert install(source, "run", "guess", "python:extra:halving", "--out", "one")[2] == 0
    for number in range(12):  # enough for several processes
        shutil.copytree("one", f"demo/runs/{number}")
    _, err, status = install(source, "demo")
    assert status == 0 and err.count("guess's pages() does not load") == 1, err
    assert (
        "extra:halving" in Path("demo/site/guess/index.html").read_text()
        and Path("demo/site/snake/index.html").exists()
    )


@pytest.mark.parametrize("source", BROKEN.values(), ids=BROKEN)
def test_a_broken_plug_in_is_named_and_stops_no_other_game(install, source):
    out, err, status = install(source, "run", "snake", "baseline/greedy", "--games", 1)
    assert status == 0 and "Saved in" in out and err.count("does not load") == 1 and "Traceback" not in err


@pytest.fixture
def blitz(guess, here, monkeypatch):
    """The toy game with a second mode, which has a leaderboard of its own."""
    mode = Mode(settings={"pace": "blitz"}, title="blitz", leaderboard="blitz")
    monkeypatch.setattr(guess.Guess, "options", (Option("pace", str, "Or blitz.", picks_mode=True),))
    monkeypatch.setattr(guess.Guess, "more_leaderboards", (mode,))
    usual = Mode(implied={"pace": "usual"})
    monkeypatch.setattr(guess.Guess, "mode", lambda _, options: mode if options.get("pace") == "blitz" else usual)
    monkeypatch.setattr(builder, "installed_games", lambda: {"guess": installed_games()["guess"]})
    return [arcadebench.run("guess", guess.halving, quiet=True, **pace).path for pace in ({}, {"pace": "blitz"})]


def test_one_model_enters_two_leaderboards(blitz, guess, cli):
    check_game("guess", guess.halving, pace="blitz")
    for run in blitz:
        assert cli("submit", run, "--name", "Halving", "--by", "Tests").status == 0
    assert sorted(path.name for path in Path("leaderboard/self-reported").iterdir()) == [
        "guess-blitz-halving",
        "guess-halving",
    ]
    assert cli("verify", "leaderboard").status == 0
    for flags, pace in (([], "usual"), (["--pace", "blitz"], "blitz")):
        (row,) = cli("board", "guess", *flags, "--json").json["rows"]
        assert (row["rank"], row["name"], row["pace"]) == ("1", "Halving", pace)
    assert "Guess in blitz\n  arcadebench board guess --pace blitz" in cli("board", "guess").out
    assert cli("compare", *blitz, "--json").json["pairs"][0]["cautions"] == ["The pace differs: usual against blitz."]
    pages = cli("site", "--out", "site", "--json").json["boards"]
    assert [(page["page"], page["rows"]) for page in pages] == [
        ("site/guess/index.html", 2),
        ("site/guess/blitz.html", 2),
    ]


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("micromouse", {"score": "140", "standing": "official"}),
        ("micromouse", {"tiers": "x"}),
        ("snake", {"clock": "wall", "mean": "99"}),
        ("snake", {"clock": "sundial"}),
        ("snake", {}),
    ],
)
@pytest.mark.parametrize("with_games", [True, False])
def test_settings_that_are_no_mode_are_refused(cli, game, settings, with_games):
    folder = shutil.copytree(ROOT / f"tests/formats/v1/{game}-run", Path("runs/forged"))
    for path in recordings(folder):
        with editing(path) as recording:
            recording["origin"]["identity"]["settings"] = settings
        if not with_games:
            path.unlink()
    with editing(folder / "run.json") as manifest:
        manifest["identity"]["settings"] = settings
        manifest["attempts"] *= with_games
    for command in (["verify"], ["board", game, "--json"], *(["verify", path] for path in recordings(folder))):
        printed = cli(*command)
        assert printed.status == 1 and "no mode of" in printed.err and "140" not in printed.out


def test_numpys_numbers_are_numbers(here):
    options = {"games": np.int64(2), "parallel": np.int32(2), "timeout": np.float32(9), "quiet": True}
    for seeds, boards in ((np.int64(7), ["7"]), (np.arange(2), ["0", "1"]), ([np.uint32(5), 6], ["5", "6"])):
        run = arcadebench.run("snake", "baseline/greedy", seed=seeds, **options)
        assert [game["board"] for game in run.games] == boards


def test_a_choice_that_only_starts_like_an_option_is_an_invalid_step(here):
    player = Scripted(lambda body, _: (0.1, crash(body) + (" " * 30_000 + "x") * (body["state"]["step"] == 3)))
    simulate("snake", player, games=1)
    assert arcadebench.load("run").games[0]["late_causes"] == {"invalid": 1}
