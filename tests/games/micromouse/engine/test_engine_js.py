import json
import shutil
import subprocess
from importlib.resources import files

import msgspec
import pytest

from arcadebench.games.micromouse.engine import constants
from arcadebench.games.micromouse.engine.tape import join
from arcadebench.games.micromouse.mazes.catalog import load_set
from tests.games.micromouse.driving import bits, end_state, field, replay, wild_tape, with_random_floors

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

ENGINE = (files("arcadebench.games.micromouse") / "web" / "engine.js").read_text("utf-8")


def in_node(expression, **values):
    names = msgspec.json.encode({"c": constants.table(), **values}).decode()
    script = f"""{ENGINE}
        const {{ Drive, replay, encodeTape, decodeTape }} = arcade.micromouse;
        const {{ c, {", ".join(values)} }} = {names};
        const exact = (value) => (Object.is(value, -0) ? "-0" : String(Number(value)));
        console.log(JSON.stringify({expression}));"""
    return json.loads(subprocess.check_output(["node"], input=script, encoding="utf-8"))


def test_it_replays_to_the_same_bits():
    runs = [(track.maze, track.bot_tape) for track in load_set()]
    runs += [(with_random_floors(track.maze, n), wild_tape(n)) for n, track in enumerate(load_set())]
    runs += [(with_random_floors(field("." * 12, 9, start_x=2), n), wild_tape(n)) for n in range(30)]
    results = in_node(
        """runs.map(([maze, tape]) => {
            const { reached, steps, states } = replay(maze, tape, c);
            return [reached, steps, Object.values(states.at(-1)).map(exact)];
        })""",
        runs=runs,
    )
    for (maze, tape), (reached, steps, state) in zip(runs, results, strict=True):
        outcome = replay(maze, tape)
        assert (reached, steps, bits(state)) == (outcome.reached, outcome.steps, bits(end_state(maze, tape)[0]))


def test_tapes_are_coded_as_in_python():
    tape = wild_tape(1)
    assert in_node("encodeTape(decodeTape(tape))", tape=tape) == [list(hold) for hold in join(tape)]


def test_live_play_records_only_what_a_tape_can_hold_and_stops_at_the_dock():
    play = (
        "(() => { const d = new Drive(maze, c); for (let n = 0; n < 999; n++) d.step(150, -0.4, 0); return d.tape })()"
    )
    assert in_node(play, maze=field("...")) == [[240, 100, 0, 0]]
