import copy
from collections import Counter
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import msgspec
import pytest

from arcadebench.contract.records import Identity, Origin, Suite
from arcadebench.games.snake.baselines import flood_move, greedy_move, planned_moves
from arcadebench.games.snake.engine import MAX_STEPS, MOVES, State, cell_at, public_seed
from arcadebench.games.snake.explain import can_escape, explain
from arcadebench.games.snake.recording import Claim, SnakeRecording, Step
from arcadebench.games.snake.verification import walk
from arcadebench.store.open_games import read_game

OFFICIAL = Path(__file__).parents[3] / "leaderboard/official"
IDENTITY = Identity(game="snake", rules_version=1, prompt_version=1, suite=Suite("public"), player="scripted:one")


def played(rule, position=0, late=lambda state: False):
    state, steps = State(public_seed(position)), []
    while not state.end:
        steps.append(Step(move=rule(state), sent_ms=0, late="timeout" if late(state) else None))
        state.step(steps[-1].move)
    origin = Origin("run", IDENTITY, position, datetime.now(UTC))
    return SnakeRecording(origin=origin, seed=public_seed(position), steps=steps, result=Claim.of(state))


def verdict(recording):
    explanation = explain(recording)
    return explanation.cause, explanation.facts["step"]


def test_a_deadly_move_beside_a_safe_one_is_a_blunder():
    def rule(state):
        deadly = [move for move in MOVES if state.crash(state.target(move))]
        return deadly[0] if deadly and state.steps > 40 else flood_move(state)

    for position in range(5):
        recording = played(rule, position)
        assert verdict(recording) == ("blunder", len(recording.steps) - 1)
        assert explain(recording).split == {"blunder": MAX_STEPS - len(recording.steps)}


@pytest.mark.parametrize(("game", "trapped_at"), [("077-1264045342", 953), ("098-1218333409", 636)])
def test_a_deadly_move_beside_a_dead_end_is_no_blunder(game, trapped_at):
    recording = read_game(OFFICIAL / "snake-minilm-one-layer-tuned" / f"{game}.json.gz").replay.recording
    assert verdict(recording) == ("trapped", trapped_at)


def test_a_blunder_names_exactly_the_moves_that_had_a_way_out():
    """The greedy player's games, each cut short by a deadly move at one of its last steps."""
    causes = Counter()
    for position in range(12):
        whole = played(greedy_move, position)
        for state, _ in islice(walk(whole), len(whole.steps) - 6, None):
            deadly = [move for move in MOVES if state.crash(state.target(move))]
            if not 0 < len(deadly) < 3:
                continue
            ways = [move for move in MOVES if move not in deadly and lasts(state, len(state.body) + 12, [move])]
            steps = [*whole.steps[: state.steps], Step(move=deadly[0], sent_ms=0)]
            explanation = explain(msgspec.structs.replace(whole, steps=steps))
            assert explanation.cause == ("blunder" if ways else "trapped")
            assert not ways or f"when {' or '.join(map(state.direction, ways))} was" in explanation.findings[0].text
            causes[explanation.cause] += 1
    assert min(causes["blunder"], causes["trapped"]) >= 5


def lasts(state, steps, first=MOVES):
    """By trying every move in the engine itself, with no new apples."""
    if not steps:
        return True
    for move in (move for move in first if not state.crash(state.target(move))):
        after = copy.copy(state)
        after.body = state.body.copy()
        after.step(move)
        after.apple, after.steps_since_apple = after.apple if after.score == state.score else 0, 0
        if lasts(after, steps - 1):
            return True
    return False


def test_a_trap_is_dated_to_the_last_step_with_a_way_out():
    checked = 0
    for position in range(40):
        recording = played(greedy_move, position)
        cause, step = verdict(recording)
        assert cause == "trapped"
        if len(recording.steps) - step > 12:
            continue  # trying every move would take too long
        state = State(recording.seed)
        for each in recording.steps[:step]:
            state.step(each.move)
        assert lasts(state, len(state.body) + 12)
        state.step(recording.steps[step].move)
        assert not lasts(state, len(state.body) + 12)
        checked += 1
    assert checked >= 20


def test_winding_about_until_the_tail_has_gone_is_a_way_out_unless_an_apple_delays_it():
    """The head is below a pocket of four cells. It can stay in there for four steps at most."""
    places = (5, 1), (5, 0), (4, 0), (3, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2)
    body, far = [cell_at(*place) for place in places], cell_at(9, 9)
    free = sum(1 << cell_at(x, y) for x in (0, 1) for y in (0, 1)) | 1 << far
    assert can_escape(body[1:], free, far, 500)
    assert not can_escape(body[1:], free, cell_at(0, 1), 500)
    assert not can_escape(body, free, far, 500)
    assert can_escape(body, free, far, 4)


def test_a_trap_that_the_fallback_walked_into_is_lateness():
    _, step = verdict(played(greedy_move))
    assert verdict(played(greedy_move, late=lambda state: state.steps == step)) == ("late", step)
    assert verdict(played(greedy_move, late=lambda state: state.steps > step)) == ("trapped", step)


@pytest.mark.parametrize(("is_late", "expected"), [(False, ("starved", 149)), (True, ("late", 0))])
def test_hunger_is_lateness_if_the_fallback_was_playing(is_late, expected):
    assert verdict(played(lambda state: "left", late=lambda state: is_late)) == expected


def test_a_game_that_lasts_is_survived_and_loses_nothing():
    plans = {}
    recording = played(lambda state: next(plans.setdefault(state, planned_moves(state))))
    assert verdict(recording) == ("survived", MAX_STEPS - 1)
    assert explain(recording).split == {"survived": 0}
