"""What transformers' `Trainer` leaves behind, as a curve."""

from pathlib import Path

import pytest

import arcadebench
from tests.hf import tiny


def test_one_command_gives_the_curve_of_five_adapters_and_a_second_plays_nothing(succeed, here):
    tiny.train_with_lora(here)
    command = "run", "snake", "hf:job", "--games", 1, "--clock", "paused", "--json"
    first, second = succeed(*command), succeed(*command)
    runs = [arcadebench.load(point["run"]) for point in first.json["curve"]]
    assert [run.name for run in runs] == [f"hf:job/checkpoint-{step}" for step in (2, 4, 6, 8, 10)]
    assert len({str(next(run.recordings())["steps"][0]["probabilities"]) for run in runs}) == 5
    assert Path(first.json["chart"]).read_text().count("<circle") == 5
    assert first.err.count("Playing 1 game") == 5 and "Loading" not in second.err
    assert [(point["run"], point["summary"]["reused"]) for point in second.json["curve"]] == [
        (str(run.path), 1) for run in runs
    ]
    with pytest.raises(arcadebench.ArcadeError, match="job/checkpoint-"):
        arcadebench.run("snake", "hf:job")
