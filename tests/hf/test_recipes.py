"""The PPO recipes learn, and their players give the environment's scores."""

import subprocess
import sys

from tests.mocks import ROOT


def train(game, amount):
    recipe = ROOT / "examples" / f"train_{game}.py"
    subprocess.run([sys.executable, recipe, str(amount)], check=True, capture_output=True)
    return "run", game, f"python:{recipe}:play", "--clock", "paused", "--json", "--games"


def test_snakes_learns_and_a_run_never_mixes_two_policies(succeed):
    before = succeed(*train("snake", 0), 1).json
    after = succeed(*train("snake", 30), 2).json
    assert after["run"] != before["run"] and after["summary"]["reused"] == 0
    assert after["summary"]["mean"] >= before["summary"]["mean"] + 20


def test_micro_mouses_trains_and_drives_whole_readable_replies(succeed):
    (game,) = succeed(*train("micromouse", 50_000), 1).json["games"]
    assert (game["end"], game["unreadable"], game["cut"]) == ("clock", 0, 0)
