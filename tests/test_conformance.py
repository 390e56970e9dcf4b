import itertools
import re

import pytest

from arcadebench import ArcadeError
from arcadebench.conformance import check_game
from arcadebench.contract.game import find_game
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Result
from tests.mocks import ROOT, crash


def test_snake_conforms():
    check_game("snake", crash, clock="paused")


def test_micro_mouse_conforms():
    check_game("micromouse", lambda _: "t=0.5 throttle=1 steer=0.3\nt=0.5 throttle=1", games=1)


def test_the_toy_conforms(guess):
    check_game("guess", guess.halving)


def test_a_game_that_trusts_its_claim_does_not(guess, monkeypatch):
    def trusting(_, game):
        return guess.GuessReplay(game, Result(board=str(game.seed), score=game.result))

    monkeypatch.setattr(guess.Guess, "replay", trusting)
    with pytest.raises(ArcadeError, match=r"changing \.result is not refused"):
        check_game("guess", guess.halving)


def test_a_game_that_takes_any_settings_does_not(guess, monkeypatch):
    monkeypatch.setattr(guess.Guess, "mode", lambda _, options: Mode(settings=options))
    with pytest.raises(ArcadeError, match=r"\.origin\.identity\.settings \(with a new key\) is not checked"):
        check_game("guess", guess.halving)


def test_a_game_with_a_hidden_state_does_not(guess, monkeypatch):
    asked, honest = itertools.count(), guess.question
    monkeypatch.setattr(guess, "question", lambda *given: honest(*given[:1], given[1] * (next(asked) % 2 + 1)))
    with pytest.raises(ArcadeError, match="does not conform"):
        check_game("guess", guess.halving)


def test_the_toy_gets_the_whole_harness(guess, cli):
    runs = cli("run", "guess", "python:guess:halving", "baseline/counting", "--json").json["runs"]
    assert [run["summary"]["mean"] for run in runs] == [5.375, 3.5]
    assert cli("verify").status == 0
    assert [row["rank"] for row in cli("board", "guess", "--json").json["rows"]] == ["1", None]
    assert cli("compare", *(run["run"] for run in runs), "--json").json["pairs"][0]["difference"] == 1.875
    assert cli("submit", runs[0]["run"], "--name", "Halving", "--by", "Tests").status == 0
    assert find_game("guess").title in cli("board", "guess").out


def test_nothing_outside_the_games_branches_on_a_games_name():
    naming = re.compile(r"""(==|!=|\bin) [(\[{]?["'](snake|micromouse)["']|arcadebench\.games\.""")
    sources = [
        path for path in (ROOT / "src").rglob("*.py") if not {"games", "gym.py"} & {*path.relative_to(ROOT).parts}
    ]
    assert sources
    assert [path.name for path in sources if naming.search(path.read_text(encoding="utf-8"))] == []
