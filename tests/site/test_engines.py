"""The browser's engines against Python's, in Chromium."""

import random

import msgspec
import pytest

from arcadebench.contract.game import find_game
from arcadebench.games.micromouse.engine import constants
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.games.snake.engine import MOVES, WORD, State, position, public_seed
from arcadebench.games.snake.question import build_question
from tests.games.micromouse.driving import bits, end_state, replay, wild_tape, with_random_floors


@pytest.fixture
def in_browser(visit):
    def evaluate(game, function, argument):
        page = visit("about:blank")
        page.add_script_tag(path=find_game(game).pages().web / "engine.js")
        script = f"(json) => JSON.stringify(({function})(arcade.{game}, JSON.parse(json)))"
        return msgspec.json.decode(page.evaluate(script, msgspec.json.encode(argument).decode()))

    return evaluate


def test_micro_mouse_gives_the_same_bits_on_every_bot_tape_and_on_random_ones(in_browser):
    runs = [(track.maze, track.bot_tape) for track in load_set()]
    runs += [(with_random_floors(track.maze, n), wild_tape(1000 + n)) for n, track in enumerate(load_set())]
    function = """(engine, [c, runs]) => runs.map(([maze, tape]) => {
        const { reached, steps, states } = engine.replay(maze, tape, c);
        return [reached, steps, Object.values(states.at(-1)).map((x) => (Object.is(x, -0) ? "-0" : String(+x)))];
    })"""
    results = in_browser("micromouse", function, [constants.table(), runs])
    assert [steps for _, steps, _ in results[:166]] == [track.bot_steps for track in load_set()]
    for (maze, tape), (reached, steps, state) in zip(runs, results, strict=True):
        outcome = replay(maze, tape)
        assert (reached, steps, bits(state)) == (outcome.reached, outcome.steps, bits(end_state(maze, tape)[0]))


def snake_game(seed, player):
    """Its moves, each step's state, and every seventh question."""
    state, played, facts, draw = State(seed), [], [], random.Random(seed)
    moves = BASELINES[player](state) if player else iter(lambda: draw.choice(MOVES), None)
    while not state.end:
        asked = list(build_question(state).options.values()) if state.steps % 7 == 0 else None
        played.append(next(moves))
        state.step(played[-1])
        facts.append([asked, list(position(state.body[0])), list(position(state.apple)), state.score, state.end])
    return [seed, played], facts


def test_snake_gives_the_same_questions_and_states_on_100_games_and_on_random_ones(in_browser):
    players = ["planner", "flood", *["greedy", "random"] * 4] * 10
    games = [snake_game(public_seed(number), player) for number, player in enumerate(players)]
    games += [snake_game(seed, None) for seed in (*range(10), *range(WORD - 9, WORD + 1))]
    function = """(engine, games) => games.map(([seed, moves]) => {
        const states = engine.replay(seed, moves);
        const asked = (n) => (n % 7 ? null : engine.options(states[n]).map((option) => option.text));
        return states.slice(1).map(({ body, apple, score, end }, n) => [asked(n), body[0], apple, score, end]);
    })"""
    assert {facts[-1][-1] for _, facts in games} == {"wall", "body", "starved", "steps"}
    for (_, facts), theirs in zip(games, in_browser("snake", function, [game for game, _ in games]), strict=True):
        assert theirs == facts
