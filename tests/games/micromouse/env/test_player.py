import gymnasium
import numpy as np
import pytest

import arcadebench
from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.env import as_player
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.protocol.rulebook import MODES, Rulebook


def follow_the_route(seen):
    ahead, right = seen["route"][0, :2]
    return 0.36 if seen["route"][:2, 2].any() else 0.55, 2 * np.arctan2(right, ahead), 0, 0


@pytest.mark.parametrize("hold", [12, 25])
def test_a_policy_scores_as_in_the_environment(here, hold):
    run = arcadebench.run("micromouse", as_player(follow_the_route, hold), maze=["1-1", "1-4"], quiet=True)
    env = gymnasium.make("arcadebench.gym:arcadebench/MicroMouse-v0", hold=hold)
    for game in run.games:
        seen, info = env.reset(options={"board": game["board"]})
        while "score" not in info:
            seen, *_, info = env.step(follow_the_route(seen))
        assert game["score"] == pytest.approx(info["score"], abs=3) and game["reached"]


def test_the_policy_sees_what_the_environment_shows_up_to_rounding():
    env = gymnasium.make("arcadebench.gym:arcadebench/MicroMouse-v0")
    truth, rulebook, shown = env.reset(options={"board": "1-1"})[0], Rulebook(), []
    turns = rulebook.start(env.unwrapped._boards.find_track("1-1"))
    player = as_player(lambda seen: shown.append(seen) or (0, 0, 0, 0))
    for step in range(150):
        shown.clear()
        player(rulebook.request(turns).body())
        assert abs(shown[0]["robot"]) == pytest.approx(abs(truth["robot"]), abs=0.021)
        assert abs(truth["robot"][7]) == 1 or shown[0]["robot"][7] == pytest.approx(truth["robot"][7], abs=0.01)
        assert (shown[0]["maze"] == truth["maze"]).all()
        truth = env.step((1, follow_the_route(truth)[1], step % 20 < 15, 0))[0]
        controls = env.unwrapped._actions[-1]
        line = f"t=0.1 throttle=1 steer={controls.steer / 100} drift={controls.drift:d}"
        turns.take(Answer(text=line))
        turns.replies = 0


@pytest.mark.parametrize("mode", [("pixels", "paused"), ("text", "wall")])
def test_other_modes_are_refused(mode):
    rulebook = Rulebook(mode=MODES[mode])
    with pytest.raises(arcadebench.ArcadeError, match="paused time, from text"):
        as_player(follow_the_route)(rulebook.request(rulebook.start(load_set()[0])).body())
