import hashlib
import json
import statistics
from collections import Counter, deque

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from arcadebench.games.snake.baselines import BASELINES, baseline_moves, flood_move, leaves_room
from arcadebench.games.snake.engine import CELLS, INSIDE, MOVES, State, cell_at, position, public_seed
from arcadebench.games.snake.game import Snake
from arcadebench.games.snake.question import INSTRUCTIONS, build_question, chosen_move, outlooks
from examples.snake_endpoint import choose


def played(name, seed, steps=1000):
    state = State(seed)
    moves = BASELINES[name](state)
    while not state.end and state.steps < steps:
        state.step(next(moves))
    return state


def lying(cells, heading, apple=(0, 15)):
    state = State(1)
    state.body = deque(cell_at(*cell) for cell in cells)
    state.free = INSIDE ^ sum(1 << cell for cell in state.body)
    state.heading, state.apple = heading, cell_at(*apple)
    return state


def test_the_fixed_seeds():
    assert [public_seed(index) for index in range(3)] == [1327217880, 506952113, 1834169993]


@pytest.mark.parametrize(
    ("name", "mean", "error", "best", "steps", "ends"),
    [
        ("random", 0.45, 0.098, 5, 181.7, {"wall": 1, "body": 1, "starved": 98}),
        ("greedy", 29.30, 1.051, 60, 375.0, {"wall": 21, "body": 79}),
        ("flood", 48.85, 1.192, 68, 773.7, {"body": 55, "starved": 12, "steps": 33}),
    ],
)
def test_baselines_give_the_published_figures(name, mean, error, best, steps, ends):
    games = [played(name, public_seed(index)) for index in range(100)]
    scores = [game.score for game in games]
    assert (statistics.mean(scores), round(statistics.stdev(scores) / 10, 3), max(scores)) == (mean, error, best)
    assert round(statistics.mean(game.steps for game in games), 1) == steps
    assert Counter(game.end for game in games) == ends


@pytest.mark.slow
def test_the_hints_baseline_is_the_example_endpoints_rule():
    assert statistics.mean(played("hints", public_seed(index)).score for index in range(100)) == 59.21
    for seed in range(5):
        state = State(seed)
        for move in baseline_moves("hints", State, seed):
            assert state.direction(move) == choose(build_question(state).body())
            state.step(move)


def test_the_planner_shows_the_headroom():
    assert statistics.mean(played("planner", public_seed(index)).score for index in range(100)) >= 70


def test_the_tail_is_free_and_the_body_is_not():
    square = [(5, 5), (5, 6), (6, 6), (6, 5)]
    onto_tail, onto_body = lying(square, heading=0), lying([*square, (7, 5)], heading=0)
    onto_tail.step("right")
    onto_body.step("right")
    assert (onto_tail.end, onto_tail.free.bit_count()) == (None, 252)
    assert (onto_body.end, onto_body.steps) == ("body", 1)


def test_eating_the_last_free_cell_fills_the_board():
    winding = [(x if y % 2 == 0 else 15 - x, y) for y in range(16) for x in range(16)]
    state = lying(winding[1:], heading=3, apple=(0, 0))
    state.step("straight")
    assert (state.end, state.score) == ("full", 1)


def test_starving_comes_before_the_step_limit():
    state = State(1)
    state.steps, state.steps_since_apple = 999, 149
    state.step("left")
    assert state.end == "starved"


@pytest.mark.parametrize(
    ("cells", "heading", "move"),
    [
        ([(5, 5), (4, 5), (3, 5)], 1, "straight"),
        ([(15, 5), (14, 5), (13, 5)], 1, "left"),
        ([(15, 0), (14, 0), (13, 0)], 1, "right"),
        ([(15, 0), (14, 0), (14, 1), (15, 1), (15, 2)], 1, "straight"),
    ],
)
def test_the_fallback(cells, heading, move):
    assert lying(cells, heading).fallback() == move


@given(st.integers(0, 2**32 - 1), st.integers(0, 400))
def test_reachable_cells_match_a_plain_search(seed, steps):
    state = played("greedy", seed, steps)
    safe = [] if state.end else [outlook for outlook in outlooks(state) if not outlook.crash]
    assume(safe)
    for outlook in safe:
        body = [state.target(outlook.move), *state.body][: outlook.length]
        free, found = set(map(position, set(CELLS) - set(body))), [position(body[0])]
        for x, y in found:
            beside = free & {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}
            free -= beside
            found += beside
        assert outlook.reachable == len(found) - 1


def test_the_short_flood_finds_room_just_where_the_options_do():
    margins = set()
    for seed in range(20):
        state = State(seed)
        while not state.end:
            for outlook in outlooks(state):
                has_room = not outlook.crash and outlook.reachable >= outlook.length
                assert leaves_room(state, outlook.move) == has_room
                margins.add(None if outlook.crash else outlook.reachable - outlook.length)
            state.step(flood_move(state))
    assert {None, -1, 0} <= margins


def test_the_published_requests(shared):
    cases = json.loads((shared / "snake/requests.json").read_text())["cases"]
    assert cases
    for case in cases:
        state = State(case["seed"])
        for letter in case["moves"]:
            state.step(MOVES["LSR".index(letter)])
        question = build_question(state)
        assert json.dumps([question.state, question.options]) == json.dumps([case["state"], case["criteria"]])


def test_the_instructions_state_every_rule_and_favour_no_move():
    for rule in ("scores 1", "wall", "tail's cell is free", "150 steps", "1000 steps", "full", "275 ms", "late"):
        assert rule in INSTRUCTIONS
    text = json.dumps(build_question(State(5)).body())
    assert not any(word in text for word in ("safe", "best", "seed", "heading"))


def test_the_prompt_version_is_pinned():
    bodies = [build_question(played("flood", 7, steps)).body() for steps in range(0, 300, 10)]
    assert (Snake().mode({}).newest().prompt, hashlib.sha256(json.dumps(bodies).encode()).hexdigest()[:16]) == (
        1,
        "92e725d59e916b2b",
    )


@pytest.mark.parametrize(
    ("said", "move"),
    [
        ("up", "left"),
        (" RIGHT\n", "straight"),
        ("Down", "right"),
        ("left", None),
        ("straight", None),
        ("up!", None),
        (None, None),
    ],
)
def test_a_choice_is_a_board_direction(said, move):
    assert chosen_move(State(1), said) == move
