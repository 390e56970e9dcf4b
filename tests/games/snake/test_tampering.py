import gzip
import json
import shutil

import pytest

from arcadebench import ArcadeError, load, verify
from arcadebench.games.snake.engine import public_seed
from tests.mocks import editing, greedy, read, recordings
from tests.simulated import Scripted, simulate


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """Two games in which every step 5 timed out."""
    folder = tmp_path_factory.mktemp("honest") / "run"
    simulate(
        "snake",
        Scripted(lambda body, _: (1 if body["state"]["step"] == 5 else 0.1, greedy(body))),
        games=2,
        parallel=1,
        out=folder,
    )
    return folder


@pytest.fixture
def run(honest, here):
    return shutil.copytree(honest, here / "run")


def turned(move):
    return "left" if move != "left" else "right"


FORGERIES = {
    "score": (lambda game: game["result"].update(score=999), r"step \d+: .*claimed result"),
    "ending": (lambda game: game["result"].update(end="full"), r"step \d+: .*claimed result"),
    "unfinished": (lambda game: game["steps"].pop(), r"step \d+: .*unfinished"),
    "no steps": (lambda game: game["steps"].clear(), r"step 0: .*unfinished"),
    "after the end": (lambda game: game["steps"].append(game["steps"][-1]), r"step \d+: a move after"),
    "fallback": (lambda game: game["steps"][5].update(move=turned(game["steps"][5]["move"])), "step 5: a late step"),
    "move": (lambda game: game["steps"][3].update(move=turned(game["steps"][3]["move"])), "step 3: .*recorded answer"),
    "answer": (lambda game: game["steps"][3].update(choice="north"), "step 3: .*recorded answer"),
    "hidden lateness": (lambda game: game["steps"][5].pop("late"), "step 5: .*recorded answer"),
    "sent early": (lambda game: game["steps"][9].update(sent_ms=1000), "step 9: sent at"),
    "sent late": (lambda game: game["steps"][9].update(sent_ms=2700), "step 9: .*after its tick"),
    "slow answer": (lambda game: game["steps"][9].update(latency_ms=551), "step 9: .*after its tick"),
    "short timeout": (lambda game: game["steps"][5].update(latency_ms=1), "step 5: timed out"),
    "skipped time": (lambda game: game.update(elapsed_ms=900), r"step \d+: .*cannot pass"),
    "other clock": (lambda game: game["origin"]["identity"]["settings"].update(clock="paused"), r"step \d+: sent at"),
    "other place": (lambda game: game["origin"].update(position=7), "step 0: .*not the suite's"),
}


@pytest.mark.parametrize(("forge", "refusal"), FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_is_refused_naming_file_and_step(run, forge, refusal):
    path = recordings(run)[0]
    with editing(path) as game:
        forge(game)
    for target in (run, path):
        with pytest.raises(ArcadeError, match=f"{path.name}: {refusal}"):
            verify(target)


def chat_run(text):
    player = Scripted(lambda body, _: (0.1, text("right" if "- right:" in body["prompt"] else "up")))
    player.having(adapted=True)
    simulate("snake", player, games=1, clock="paused")
    return recordings("run")[0]


def test_a_chat_reply_must_read_as_its_recorded_choice(here):
    with editing(path := chat_run(str)) as game:
        game["steps"][2]["text"] = "I give up."
    with pytest.raises(ArcadeError, match="step 2: the reply reads as None"):
        verify(path)
    with editing(path) as game:
        game["origin"]["reader_version"] = 2  # such runs were accepted without this check
    assert verify(path)


def test_a_reply_that_was_shortened_after_it_was_read_verifies(here):
    path = chat_run(lambda move: f'{"So. " * 5000}\n{{"choice": "{move}"}}\n{"So. " * 5000}')
    assert "choice" not in read(path)["steps"][0]["text"] and verify("run")[0].games[0]["late"] == 0


def test_an_edit_that_changes_nothing_is_accepted(run):
    with editing(recordings(run)[0]):
        pass
    assert len(verify(run)[0].games) == 2


def test_a_lucky_seed_cannot_stand_in(run, cli):
    cli("run", "snake", "baseline/planner", "--seed", 5, "--out", "lucky")
    with editing(recordings(run)[0]) as game:
        lucky = read(recordings("lucky")[0])
        game.update(seed=5, steps=lucky["steps"], result=lucky["result"], elapsed_ms=10**6)
    printed = cli("verify", run)
    assert printed.status == 1
    assert f"step 0: its seed or board, 5, is not the suite's: game 1 there is {public_seed(0)}" in printed.err


def test_a_repeated_seed_is_refused(run):
    shutil.copy(*recordings(run))
    with pytest.raises(ArcadeError, match=r"002-.*step 0: a repeated seed"):
        verify(run)


def test_a_cost_edited_behind_the_manifests_back_is_refused(run):
    path = recordings(run)[0]
    game = read(path)
    game["steps"][0]["cost_usd"] = 0
    path.write_bytes(gzip.compress(json.dumps(game).encode()))
    with pytest.raises(ArcadeError, match="its hash"):
        verify(run)


def test_a_bad_game_cannot_be_dropped(run):
    recordings(run)[1].unlink()
    with pytest.raises(ArcadeError, match="is missing"):
        verify(run)
    with editing(run / "run.json") as manifest:
        manifest["attempts"] = []
    with pytest.raises(ArcadeError, match="not listed"):
        verify(run)


def test_the_manifest_cannot_name_another_player(run):
    with editing(run / "run.json") as manifest:
        manifest["identity"]["player"] = "famous:model"
    with pytest.raises(ArcadeError, match="player or settings"):
        load(run)
