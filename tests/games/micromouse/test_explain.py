"""Each driver is the teacher with one planted fault."""

import random
from datetime import UTC, datetime
from itertools import islice, pairwise

import pytest
from msgspec.structs import replace

from arcadebench.contract.player import Answer
from arcadebench.contract.records import Identity, Origin, Suite
from arcadebench.games.micromouse.drivers.teacher import teacher_reply
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.maze import distances_from
from arcadebench.games.micromouse.engine.tape import Hold, start_state, tape_steps
from arcadebench.games.micromouse.explain import route_taken, sample
from arcadebench.games.micromouse.mazes.catalog import find_track, load_set
from arcadebench.games.micromouse.mazes.routes import reference_routes
from arcadebench.games.micromouse.protocol.referee import play_baseline
from arcadebench.games.micromouse.protocol.rulebook import Rulebook, find_mode
from arcadebench.games.micromouse.protocol.turns import write_timed_segment
from arcadebench.games.micromouse.recording import exchange_of, recording_of
from arcadebench.games.micromouse.verification import verify
from tests.games.micromouse.driving import end_state, wild_tape

TRACK = load_set()[0]
MODES = [{}, {"view": "pixels"}, {"clock": "wall"}, {"clock": "wall", "view": "pixels"}, {"latency": 0}]


def origin(options, player="scripted:one"):
    mode = find_mode(options)
    rules, prompt, reader = mode.newest()
    identity = Identity(
        game="micromouse",
        rules_version=rules,
        prompt_version=prompt,
        suite=Suite("public"),
        player=player,
        settings=mode.settings,
    )
    return Origin("run", identity, 0, datetime.now(UTC), reader)


def driven(driver, options, track=TRACK, seconds=0.0):
    """`driver(maze, state, call)` is given the state from which its reply will be driven."""
    source, maze, exchanges = origin(options), track.maze, []
    rulebook = Rulebook.of(source)
    run, answer = rulebook.start(track), Answer(latency_ms=1000 * seconds)
    while not run.end:
        braking = [(rulebook.charged(answer) or 0) * bool(exchanges), 0, 0, c.BRAKE]
        state, _ = physics.play(run.drive.state, maze.packed, maze.width, braking)
        text = (
            "t=0.5 throttle=0"
            if physics.docked(state, maze.packed, maze.width)
            else driver(maze, state, len(exchanges))
        )
        exchanges.append(exchange_of(rulebook, rulebook.prompt(run), replace(answer, text=text)))
        exchanges[-1].play(run)
    return verify(recording_of(track, source, exchanges, run))


def good(maze, state, call):
    return teacher_reply(maze, state, write_timed_segment)


def by_way_of(*cells):
    """Drives to each of these cells, and then to the dock."""
    stops = list(cells)

    def driver(maze, state, call):
        if stops and abs(state.x - stops[0][0] - 0.5) < 0.7 and abs(state.y - stops[0][1] - 0.5) < 0.7:
            stops.pop(0)
        if not stops or (int(state.x), int(state.y)) == stops[0]:
            return good(maze, state, call)
        floors = [list(row) for row in maze.floors]
        floors[stops[0][1]][stops[0][0]] = "."
        return good(replace(maze, docks=(stops[0],), floors=tuple(map("".join, floors))), state, call)

    return driver


def wrong_turn(track=TRACK):
    """Goes four cells off every good route, or as far as the maze allows."""
    maze = track.maze
    off = distances_from({cell for route in reference_routes(maze) for cell in route}, maze.neighbours)
    return by_way_of(max(off, key=lambda cell: (min(off[cell], 4) - (off[cell] > 4), maze.distances[cell])))


def hitting(maze, state, call):
    """Every fourth second, if it can, it swerves into a wall."""
    for steer in (1, -1) if call % 4 == 3 else ():
        after, _ = physics.play(state, maze.packed, maze.width, [120, 100, 100 * steer, 0])
        if after.wall_hits > state.wall_hits:
            return f"t=0.5 throttle=1 steer={steer}\n" * 2
    return good(maze, state, call)


def slow(maze, state, call):
    """It brakes for a part of each second."""
    return "t=0.5 brake=1" if call % 2 else good(maze, state, call)


def garbling(maze, state, call):
    return good(maze, state, call) if call % 9 < 3 else "Let me think."


def explained(replay):
    explanation, result = replay.explain(), replay.result
    facts = explanation.facts
    assert sum(facts["split_steps"].values()) == facts["time_lost_steps"]
    assert sum(facts["split_s"].values()) == pytest.approx(facts["time_lost_s"], abs=1e-9)
    assert all(loss >= 0 for cause, loss in explanation.split.items() if cause != "slow")
    if result.reached:
        assert facts["time_lost_steps"] == replay.recording.result.steps - replay.recording.track.bot_steps
    assert (facts["missed"] is None) == result.reached
    for finding in explanation.findings:
        assert 0 <= finding.frame <= replay.recording.result.steps
        assert finding.step is None or finding.step in replay.step_numbers()
    return explanation


@pytest.mark.parametrize("options", MODES, ids=str)
@pytest.mark.parametrize("cause", ["route", "wall_hits", "slow", "unreadable"])
def test_a_planted_fault_comes_first(cause, options):
    driver = {"route": wrong_turn(), "wall_hits": hitting, "slow": slow, "unreadable": garbling}[cause]
    explanation = explained(driven(driver, options))
    assert explanation.cause == next(iter(explanation.split)) == cause
    assert explanation.split["waiting"] == 0
    assert (explanation.split["unreadable"] > 0) == (cause == "unreadable")


@pytest.mark.parametrize("maze", ["workbench-12", "fast-lane-17"])
def test_turning_round_at_a_junction_belongs_to_the_wrong_turn(maze):
    track = find_track(maze)
    assert explained(driven(wrong_turn(track), {}, track)).cause == "route"


def planted_turn(track):
    """Three cells up a side way, on which the dock is at least four cells further off. None if the maze has none."""
    maze, route = track.maze, route_taken(track.maze, list(sample(track.maze, track.bot_tape, [track.bot_steps])))
    off, gone = distances_from(set(route), maze.neighbours), distances_from([maze.start], maze.neighbours)
    far = [cell for cell in sorted(off) if off[cell] == 3 and gone[cell] + maze.distances[cell] >= len(route) + 3]
    return by_way_of(random.Random(track.id).choice(far)) if far and not {*far} & {*maze.docks} else None


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 80])
def test_a_planted_wrong_turn_is_named_first_in_26_of_28_mazes(first):
    plants = ((track, driver) for track in load_set()[first:] if (driver := planted_turn(track)))
    causes = [explained(driven(driver, {}, track)).findings[0].text for track, driver in islice(plants, 28)]
    assert len(causes) == 28 and sum(text.startswith("Leaving the route") for text in causes) >= 26


@pytest.mark.parametrize("options", [{"clock": "wall"}, {"clock": "wall", "view": "pixels"}, {"latency": 2}], ids=str)
def test_latency_is_waiting(options):
    replay = driven(good, options, seconds=2)
    explanation = explained(replay)
    assert explanation.cause == "waiting"
    assert explanation.facts["split_s"]["waiting"] > 0.8 * explanation.facts["time_lost_s"]
    worst = explanation.findings[0]
    assert any(worst.frame in wait for wait in replay.turns[worst.step - 1].waits)


def test_waiting_for_an_unreadable_reply_is_put_down_to_that_reply():
    split = explained(driven(garbling, {"latency": 2})).split
    assert split["unreadable"] > split["waiting"] > 0


def test_a_retry_that_is_read_costs_no_paused_time():
    replay = driven(lambda maze, state, call: good(maze, state, call) if call % 2 else "Hm.", {})
    assert replay.result.unreadable > 0
    assert explained(replay).split["unreadable"] == 0


def test_a_longer_way_round_is_put_down_to_its_fork():
    routes = reference_routes(TRACK.maze)
    taken = set()
    for route in routes:
        walls = [[15] * TRACK.maze.width for _ in TRACK.maze.walls]
        for one, other in [*pairwise(route), *pairwise(route[::-1])]:
            walls[one[1]][one[0]] -= {(0, -1): 1, (1, 0): 2, (0, 1): 4, (-1, 0): 8}[
                other[0] - one[0], other[1] - one[1]
            ]
        corridor = replace(TRACK.maze, walls=tuple("".join(f"{cell:x}" for cell in row) for row in walls))
        replay = driven(lambda _, state, call, corridor=corridor: good(corridor, state, call), {})
        assert replay.result.reached
        explanation = explained(replay)
        assert (explanation.cause == "route") == (len(route) > len(routes[0]))
        if explanation.cause == "route":
            assert any(f"in cell {cell}" in explanation.findings[0].text for cell in {*route} & {*routes[0]})
        taken.add(
            route_taken(TRACK.maze, list(sample(TRACK.maze, replay.recording.tape, [replay.recording.result.steps])))
        )
    assert taken == set(routes)
    assert len(taken) > 1


def test_a_missed_dock_says_how_far_it_got_and_where_it_stopped_gaining():
    replay = driven(lambda maze, state, call: good(maze, state, call) if call < 8 else "t=0.5 brake=1\n" * 2, {})
    explanation = explained(replay)
    missed, (state, _) = explanation.facts["missed"], end_state(TRACK.maze, replay.recording.tape)
    assert missed["cell"] == (int(state.x), int(state.y))
    assert 4 <= missed["cells"] < missed["of"]
    assert 6 < missed["time_s"] < 9
    assert missed["step"] == int(missed["time_s"]) + 1
    assert "missed the dock" in explanation.findings[0].text


@pytest.mark.parametrize("level", ["1-1", "2-5", "3-5", "4-5"])
def test_the_reference_players(level):
    bot, pilot, aimless = (
        explained(verify(play_baseline(name, find_track(level), origin({}, f"baseline/{name}"))))
        for name in ("bot", "pilot", "random")
    )
    assert (bot.cause, set(bot.split.values())) == (None, {0})
    assert pilot.cause == "slow"
    assert aimless.cause in ("wall_hits", "route")


@pytest.mark.parametrize("seed", range(5))
def test_samples_are_the_states_of_the_tape(seed):
    maze, tape = TRACK.maze, (Hold(100, 0, 0, 0), *wild_tape(seed, 8), Hold(2000, 0, 0, c.BRAKE), *wild_tape(seed, 3))
    states = [start_state(maze)]
    for steps, *controls in tape:
        for _ in range(steps):
            states.append(physics.step(states[-1], maze.packed, maze.width, *controls))
    marks = [0, 7, 7, 100, 333, tape_steps(tape) - 900, tape_steps(tape)]
    samples = list(sample(maze, tape, marks))
    assert [each.state for each in samples] == [states[each.step] for each in samples]
    assert set(marks) <= {each.step for each in samples}
