"""The reward and the text environments."""

import json
import random
from pathlib import Path

import gymnasium
import pyarrow.parquet as pq
import pytest
from gymnasium.utils.env_checker import check_env

import arcadebench
import arcadebench.gym
from arcadebench.errors import BadInput
from arcadebench.games.micromouse.drivers.teacher import teacher_reply
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.snake.engine import cell_at
from arcadebench.training import reply_reward
from benchmarks.training import share_ranked_first, teach
from tests.players.asking import corridor
from tests.test_gym import python

both = pytest.mark.parametrize("game", ["Snake", "MicroMouse"])


def text_env(game, **arguments):
    return gymnasium.make(f"arcadebench/{game}Text-v0", **arguments)


def first_state(game):
    return text_env(game).reset(options={"board": 1 if game == "Snake" else "1-1"})[1]["state"]


def snake_state(body, apple):
    return "snake " + json.dumps({"body": [cell_at(*cell) for cell in body], "apple": cell_at(*apple)})


def snake_rewards(state, *directions):
    return reply_reward([f'{{"choice": "{direction}"}}' for direction in directions], [state] * len(directions))


def test_the_teachers_reply_is_ranked_first():
    dice = random.Random(0)
    assert share_ranked_first([lesson for track in load_set()[:3] for lesson in teach(track).lessons]) >= 0.95
    assert share_ranked_first([teach(load_set()[0], dice).lessons[0] for _ in range(40)]) >= 0.95


def test_micro_mouses_reward_is_time_and_an_unreadable_reply_gets_the_least():
    replies = ["t=0.5 throttle=1\nt=0.5 throttle=1", "t=0.25 brake=1", "t=0.5 brake=1\nt=0.5 brake=1", "Forwards!"]
    onwards, *others = reply_reward(replies, [first_state("MicroMouse")] * 4)
    assert abs(onwards) < 0.3
    assert others == pytest.approx([-1 / 1.5, -1, -10])


def test_replies_too_short_to_last_a_game_are_charged_their_share_of_the_replies():
    (short,) = reply_reward(["t=0.1 throttle=1"], [first_state("MicroMouse")])
    assert short == pytest.approx(0.1 - 1 / 1.5, abs=0.1)


@pytest.mark.parametrize("prompt", ["<|assistant|>\n<think>\n", [{"role": "assistant", "content": "<think>Well"}]])
def test_a_thought_that_the_prompt_opened_and_nothing_closed_is_unreadable(prompt):
    reply, state = '{"choice": "right"}', snake_state([(5, 0), (4, 0), (3, 0)], (9, 0))
    prompts = [prompt, prompt, "<think></think>", [{"role": "user", "content": "<think>"}], prompt]
    completions = [reply, f"up?</think>{reply}", reply, reply, reply]
    assert reply_reward(completions, [state] * 4 + [None], prompts=prompts) == [-2, 1, 1, 1, None]


@pytest.mark.parametrize("form", ["decisions", "chat", "prompts"])
def test_an_export_can_hold_the_rewards(succeed, form):
    succeed("run", "snake", "baseline/random", "--games", 1, "--out", "runs/a")
    succeed("run", "micromouse", "baseline/random", "--maze", corridor(Path()), "--out", "runs/b")
    succeed("export", "runs", "--format", "prompts", "--out", "states.jsonl")
    succeed("export", "runs", "--format", "chat", "--out", "replies.jsonl")
    for name in ("out.jsonl", "out.parquet"):
        succeed("export", "runs", "--format", form, "--rewards", "--out", name)
    rows, states, replies = (
        list(map(json.loads, Path(f"{name}.jsonl").read_text().splitlines())) for name in ("out", "states", "replies")
    )
    rewards = reply_reward([row["messages"] for row in replies], [row["state"] for row in states])
    assert [row["reward"] for row in rows] == pq.read_table("out.parquet")["reward"].to_pylist() == rewards
    options = rows[0]["option_rewards"]
    assert list(options.values()) == snake_rewards(states[0]["state"], *options) and len(set(options.values())) > 1


def test_snakes_reward_is_the_planners_judgement():
    along_the_wall = [(5, 0), (4, 0), (3, 0)]
    assert snake_rewards(snake_state(along_the_wall, (9, 0)), "right", "down", "up", "left", "?") == [1, 0, -1, -2, -2]
    assert snake_rewards(snake_state(along_the_wall, (9, 4)), "right", "down") == [1, 1]
    round_a_corner = [(1, 0), (1, 1), (0, 1), (0, 2), (0, 3), (0, 4), (0, 5)]
    assert snake_rewards(snake_state(round_a_corner, (0, 0)), "left", "right") == [-0.5, 1]


def test_completions_are_text_or_messages_and_other_columns_are_ignored():
    reply, state = "t=0.5 throttle=1", first_state("MicroMouse")
    contents = (reply, [{"type": "text", "text": reply}], None)
    completions = [reply, *([{"role": "assistant", "content": content}] for content in contents), []]
    rewards = reply_reward(prompts=None, completions=completions, completion_ids=[], state=[state] * 5)
    assert rewards == [rewards[0]] * 3 + [-10, -10] and rewards[0] > -1


@pytest.mark.parametrize(
    ("completions", "states", "message"),
    [
        (["a", "b"], ["snake {}"], "one state for each"),
        ("a", "b", "one state for each"),
        ([5], ["snake {}"], "text or a list of chat messages"),
        (["a"], ["chess {}"], "no installed game"),
        (["a"], ["micromouse {"], "not a `state`"),
        (["a"], [snake_state([(1, 1), (3, 1), (4, 1)], (9, 9))], "no play leads"),
    ],
)
def test_bad_input_to_the_reward_is_refused(completions, states, message):
    with pytest.raises(BadInput, match=message):
        reply_reward(completions, states)


@pytest.mark.parametrize(("place", "value"), [(0, 99.0), (0, 0.001), (1, -1.0), (2, 5.0), (4, 1e9), (8, 10**30)])
def test_an_impossible_robot_never_reaches_compiled_code(place, value):
    state = json.loads(first_state("MicroMouse").partition(" ")[2])
    state["robot"][place] = value
    with pytest.raises(BadInput, match="robot"):
        reply_reward(["t=0.5 throttle=1"], [f"micromouse {json.dumps(state)}"])


def episode(env, policy, **reset):
    """Gives each observation with its state, the return, and the last step's flags and info."""
    (observation, info), seen, total = env.reset(**reset), [], 0
    while "end" not in info:
        seen.append((observation, info["state"]))
        observation, reward, *flags, info = env.step(policy(len(seen), info["state"]))
        total += reward
    return seen, total, flags, info


def exported_prompts(cli):
    assert cli("export", "run", "--format", "prompts", "--out", "out.jsonl").status == 0
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    return [({"system": r["prompt"][0]["content"], "prompt": r["prompt"][1]["content"]}, r["state"]) for r in rows]


@pytest.mark.parametrize("end", ["dock", "replies"])
def test_a_micro_mouse_episode_gives_the_same_prompts_and_score_in_the_benchmark(cli, end):
    env = text_env("MicroMouse", tier="cold-storage")
    inner = env.unwrapped

    def policy(number, _):
        good = teacher_reply(inner._track.maze, inner._turns.drive.state) if end == "dock" else "t=0.05 throttle=1"
        return "H\u00e9, let me think." if number in (3, 6, 7) else good

    seen, total, flags, info = episode(env, policy, seed=0)
    answers = iter(info["answers"])
    run = arcadebench.run("micromouse", lambda _: next(answers), maze=info["board"], out="run", quiet=True)
    assert (run.games[0]["score"], run.games[0]["end"]) == (total, end) == (info["score"], info["end"])
    assert flags == [end == "dock", end != "dock"] and (total > 70) == (end == "dock")
    assert exported_prompts(cli) == seen


def test_a_snake_episode_gives_the_same_prompts_and_score_in_the_benchmark(cli, endpoint):
    def policy(number, state):
        replies = [f'Going {way}: {{"choice": "{way}"}}' for way in ("up", "down", "left", "right")]
        rewards = reply_reward(replies, [state] * 4)
        return "Hm." if number == 5 else replies[rewards.index(max(rewards)) if number < 60 else 0]

    seen, total, flags, info = episode(text_env("Snake"), policy, seed=0)
    answers = {observation["prompt"]: answer for (observation, _), answer in zip(seen, info["answers"], strict=True)}

    def complete(body):
        message = {"role": "assistant", "content": answers.get(body["messages"][-1]["content"], "up")}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    options = "--base-url", f"{endpoint(complete).url}/v1", "--seed", info["board"], "--clock", "paused"
    (game,) = cli("run", "snake", "chat:m", *options, "--out", "run", "--json").json["games"]
    assert (game["score"], game["end"], flags) == (total, info["end"], [True, False]) and total == info["score"] > 2
    assert info["board"] >= 2**31 and exported_prompts(cli) == seen


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("game", ["Snake", pytest.param("MicroMouse", marks=pytest.mark.slow)])
def test_gymnasiums_checker_passes(game):
    check_env(text_env(game).unwrapped)


@both
def test_text_environments_work_in_a_vector_and_refuse_what_is_not_text(game):
    envs = gymnasium.make_vec(f"arcadebench/{game}Text-v0", 2)
    first = envs.reset(options={"board": 1 if game == "Snake" else "1-1"})[0]["prompt"]
    second = envs.step(("up", "t=0.5 throttle=1"))[0]["prompt"]
    assert first[0] == first[1] and len({first[0], *second}) == 3
    with pytest.raises(BadInput, match="reply, as text"):
        envs.step((1, 1))


def test_snakes_text_environment_and_reward_never_import_numba():
    done = python(
        "import sys, gymnasium\n"
        "from arcadebench.training import reply_reward\n"
        "_, info = gymnasium.make('arcadebench.gym:arcadebench/SnakeText-v0').reset()\n"
        "print(reply_reward(['?'], [info['state']]), 'numba' in sys.modules)"
    )
    assert done.stdout == "[-2.0] False\n", done.stderr
