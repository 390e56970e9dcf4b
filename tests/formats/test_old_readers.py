"""Readers 1 and 2 give what they gave at 849cc47, whose digests are pinned beside the corpus's replies."""

import hashlib
import json
import random
from functools import cache
from pathlib import Path

import msgspec
import pytest

from arcadebench.contract.adapter import read_option
from arcadebench.contract.player import Answer, Question
from arcadebench.games.micromouse.protocol.rulebook import READERS, REAL_TIME_READERS

PINNED = json.loads((Path(__file__).parent / "v2" / "readers.json").read_text())
QUESTION = Question("snake", {}, "", dict.fromkeys(("up", "left", "down"), ""))
OLD = {
    "segments 1": READERS[1],
    "segments 2": READERS[2],
    "segments 2 in real time": REAL_TIME_READERS[2],
    "choice 1": lambda text: read_option(QUESTION.options, Answer(text=text), 1),
    "choice 2": lambda text: read_option(QUESTION.options, Answer(text=text), 2),
}


@cache
def corpus(kind):
    """The pinned replies, and stretches of their lines spliced together."""
    dice, replies = random.Random(2), PINNED[kind]

    def below(count):
        return int(dice.random() * count)  # the one method whose results Python keeps across versions

    def stretch():
        lines = replies[below(len(replies))].split("\n")
        return "\n".join(lines[below(len(lines)) :][: 1 + below(6)])

    return [*replies, *("\n".join(stretch() for _ in range(2 + below(3))) for _ in range(2000))]


def digest(name):
    return hashlib.sha256(msgspec.json.encode(list(map(OLD[name], corpus(name.split()[0]))))).hexdigest()


@pytest.mark.parametrize("name", OLD)
def test_an_old_reader_never_changes(name):
    assert digest(name) == PINNED["digests"][name]
