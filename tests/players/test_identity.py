"""Different players never share a run, and the same player always finds its own."""

import enum
import functools
import itertools
import operator
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import arcadebench
from arcadebench.options import RunOptions
from arcadebench.players.python.old_fingerprint import OldFingerprint
from arcadebench.players.registry import make_player
from arcadebench.util.secret_names import names_a_secret
from tests.mocks import ROOT, crash


def made(spec):
    return make_player(spec, RunOptions(), "choose")


def pick(body, setting=None, api_key=None):
    return setting


def keyed(api_key, setting, body):
    return setting


def closure(setting, access_token=""):
    calls = 0

    def count():
        nonlocal calls
        calls += 1

    def play(body):
        count()
        return calls and access_token and play and setting

    return play


def defaulted(setting, password=""):
    return lambda body, setting=setting, *, password=password: setting


def decorated(setting, secret=""):
    @functools.wraps(pick)
    def wrapper(body):
        return secret and pick(body, setting)

    return wrapper


class Bot:
    def __init__(self, setting, api_key=""):
        self.setting, self.api_key, self.calls, self.history, self.again = setting, api_key, 0, [], self.play

    def __call__(self, body):
        return self.play(body)

    def configure(self, setting):
        self.setting = setting

    def play(self, body):
        self.calls += 1
        self.last = self.calls * self.loaded
        self.history.append(body)
        request = Slotted(None)
        request.setting = self.setting

    @functools.cached_property
    def loaded(self):
        return 7


@dataclass(slots=True)
class Slotted:
    setting: object
    token: str = ""

    def __call__(self, body):
        return self.setting


@dataclass
class Config:
    depth: int


class Decorator:
    def __init__(self, function):
        self.function = function

    def __get__(self, owner, kind):
        return partial(self, owner)

    def __call__(self, body):
        return self.function(body)


CLOCK = itertools.count()
Way = enum.Enum("Way", "UP DOWN")
MAKERS = [
    lambda setting, key: partial(pick, setting=setting, api_key=key),
    lambda setting, key: partial(keyed, key, setting),
    lambda setting, key: partial(partial(Bot(setting, key))),
    lambda setting, key: Bot(setting, key).play,
    lambda setting, key: Decorator(closure(setting, key)),
    closure,
    defaulted,
    decorated,
    Bot,
    Slotted,
]
SETTINGS = [1, 1.5, True, "1", b"1", None, Way.UP, Way.DOWN, Path("a"), (1, ("a",)), (1, ("b",)), min, max, pick]
SETTINGS += [frozenset("abc"), frozenset({pick, keyed}), lambda: 1, lambda: 2, closure(1), closure(2)]
SETTINGS += [functools.cache(closure(1)), functools.cache(closure(2)), "a".format, "b".format]
SETTINGS += [operator.itemgetter(1)]


def fingerprints():
    return [made(make(setting, "key")).fingerprint for make in MAKERS for setting in SETTINGS]


def test_every_plain_value_in_every_kind_of_callable_makes_another_player():
    assert len(set(fingerprints())) == len(MAKERS) * len(SETTINGS)


def test_another_process_finds_the_same_fingerprints():
    script = "from tests.players.test_identity import *; print(fingerprints())"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(Path(__file__).parents[2])}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == str(fingerprints())


@pytest.mark.parametrize("make", MAKERS)
def test_playing_a_new_key_and_other_data_make_no_other_player(make):
    function = make(np.ones(1), "old key")
    before = made(function).fingerprint
    function({})
    assert before == made(function).fingerprint == made(make(object(), "new key")).fingerprint


@pytest.mark.parametrize("make", [*MAKERS[:4], Bot, Slotted])
def test_what_a_player_was_made_with_counts_by_its_contents(make):
    loop = []
    loop.append(loop)
    settings = [{"depth": 1}, {"depth": 2}, {"width": 2}, {"a": [1]}, {"a": [2]}, [1, 2], [2, 1], {1}, {2}, loop]
    settings += [Config(1), Config(2)]
    assert len({made(make(setting, "key")).fingerprint for setting in settings}) == len(settings)
    one, other = {"a": 1, "b": 2, "api_key": "old"}, {"api_key": "new", "b": 2, "a": 1}
    assert made(make(one, "key")).fingerprint == made(make(other, "key")).fingerprint


class Timed:
    def __init__(self, depth, _width):
        self.__depth, self.width_, self.started = depth, _width, next(CLOCK)

    def __call__(self, body):
        return crash(body)


def test_another_attribute_resumes_with_a_notice_that_names_it(here, capfd):
    def play(*made_with):
        return arcadebench.run("snake", Timed(*made_with), games=1, clock="paused"), capfd.readouterr().err

    (first, said), (again, notice) = play(1, 1), play(1, 1)
    assert (again.path, again.reused) == (first.path, 1) and "Timed.started" in notice and "Timed.started" not in said
    assert [play(*others)[0].reused for others in ((2, 1), (1, 2))] == [0, 0]


def released_fingerprint():
    source = (ROOT / "tests/formats/v2/fingerprint.txt").read_text().replace("players.secret", "util.secret")
    exec(source, module := {})
    return module["fingerprint"]


def test_every_player_knows_the_fingerprint_that_format_2_gave_it():
    released = released_fingerprint()
    for function in (make(setting, "key") for make in MAKERS for setting in (*SETTINGS, [1], {"a": 1}, Config(1))):
        assert made(function).earlier_fingerprints[0] == released(function)


def test_a_run_stored_under_that_fingerprint_goes_on_for_one_player(here):
    def play(function):
        return arcadebench.run("snake", function, games=1, clock="paused", quiet=True).reused

    one, other = (partial(lambda body, config: crash(body), config={"depth": depth}) for depth in (1, 2))
    with mock.patch("arcadebench.players.python.player.Fingerprint", OldFingerprint):
        assert [play(one), play(other)] == [0, 1]
    assert [play(one), play(other), play(one), play(other)] == [1, 0, 1, 1]


def test_a_plain_function_keeps_its_fingerprint_and_the_others_know_their_first_one():
    def first(function):
        return made(function).earlier_fingerprints[-1]

    assert made(plain := lambda body: "up").fingerprint == first(plain) is not None
    assert first(partial(pick)) is first(Bot(1)) is None
    assert first(decorated(1)) == first(pick) != made(pick).fingerprint


@pytest.mark.parametrize("name", ["decoder", "max_tokens", "passes", "design", "author", "stop_token", "monkey"])
def test_a_setting_in_a_query_makes_another_player(name):
    one, other = (made(f"http://127.0.0.1:1/?{name}={value}") for value in (16, 4096))
    assert one.fingerprint != other.fingerprint and one.spec == other.spec == f"http://127.0.0.1:1?{name}=..."
    assert one.earlier_fingerprints == [None] and not names_a_secret(name)


@pytest.mark.parametrize(
    "name", ["api_key", "accessToken", "apikey", "X-Amz-Signature", "code", "AWSAccessKeyId", "sig", "KEY2", "hftoken"]
)
def test_a_secret_in_a_query_does_not(name):
    player = made(f"http://127.0.0.1:1/?model=a&{name}=1")
    assert [player.fingerprint] == player.earlier_fingerprints == ["71dc133be3ba434f"]
