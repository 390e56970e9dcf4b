"""Each reader, with seeds. It may refuse its input with an expected error, and must raise nothing else."""

import datetime
import gzip
import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from arcadebench.contract.adapter import CHOICE_READERS, read_option
from arcadebench.contract.game import installed_games
from arcadebench.contract.player import Answer, Failure, Prompt
from arcadebench.errors import ArcadeError
from arcadebench.games.micromouse.engine.tape import Drive, Tape, check_tape
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.text import draw_maze, parse_maze, read_maze
from arcadebench.games.micromouse.medians import read_people
from arcadebench.games.micromouse.protocol.old_reply import read_1
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.reply import read_answer as read_segments
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question
from arcadebench.leaderboard.formats import leaderboard_csv
from arcadebench.leaderboard.ranking import build_leaderboard
from arcadebench.players.chat import read_completion
from arcadebench.players.http.address import parse_address
from arcadebench.players.http.parsing import parse_json, read_answer
from arcadebench.players.http.streams import fold_completion, read_events
from arcadebench.players.pricing.prices import Tokens, count_tokens, read_price_table
from arcadebench.site.replays import _view
from arcadebench.store.journal import Journal
from arcadebench.store.load import load_run
from arcadebench.store.recordings import verify_recording

PINNED = Path(__file__).parents[1] / "tests" / "formats" / "v1"
QUESTION = build_question(State(1))
TRACK = load_set()[0]
_SCRATCH = tempfile.TemporaryDirectory()


def saved(name: str, data: bytes) -> Path:
    path = Path(_SCRATCH.name, name)
    path.write_bytes(data)
    return path


def reply(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert sum(segment.steps for segment in read_1(text).segments) <= 120
    turns = Rulebook().start(TRACK)
    turns.take(Answer(text=text))
    Rulebook().request(turns).prompt.encode()


def segments(data: bytes) -> None:
    for limits in (PAUSED, REAL_TIME):
        reading = read_segments(data.decode(errors="replace"), limits)
        assert sum(segment.steps for segment in reading.segments) <= limits.steps
        assert (reading.look or 0) <= len(reading.segments)
        assert len((reading.note or "").encode().decode()) <= 500
        assert limits.real_time or (reading.look, reading.note) == (None, None)


def choice(data: bytes) -> None:
    for version in CHOICE_READERS:
        assert read_option(QUESTION.options, Answer(text=data.decode(errors="replace")), version) in (
            None,
            *QUESTION.options,
        )


def answer(data: bytes) -> None:
    document = parse_json("it", data)
    readers = (
        lambda: read_answer("it", QUESTION, document),
        lambda: read_answer("it", Prompt("", ""), document),
        lambda: read_completion("it", document, "the key"),
        lambda: read_completion("it", fold_completion(read_events(b"data: " + data)), "the key"),
    )
    for read in readers:
        with suppress(Failure):
            found = read()
            assert msgspec.json.decode(msgspec.json.encode(found), type=Answer) == found
            assert min(count or 0 for count in count_tokens(found.usage) or [0]) >= 0


def address(data: bytes) -> None:
    parse_address(data.decode(errors="replace")).shown.encode()


def maze(data: bytes) -> None:
    found = read_maze(saved("maze.txt", data))
    assert parse_maze(draw_maze(found)) == found


def tape(data: bytes) -> None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        found = msgspec.json.decode(data, type=Tape)
        check_tape(found, 3000)
        (drive := Drive(TRACK.maze)).follow(found)
        assert drive.steps <= 3000


def tabulate(path: Path) -> None:
    run = load_run(path)
    rows = build_leaderboard(run.game, [run], run.mode)
    leaderboard_csv(rows)
    for row in rows:
        json.dumps(row.document(), allow_nan=False)
        assert all(column.text(row.summary) is not None for column in run.scorer.columns())


def recording(data: bytes) -> None:
    path = saved("game.json", data)
    verified = verify_recording(path)
    assert any(list(verified.replay.show()))
    _view(verified.game, verified.replay)
    tabulate(path)


@cache
def _snake_run() -> Path:
    return shutil.copytree(PINNED / "snake-run", Path(_SCRATCH.name, "run"))


def manifest(data: bytes) -> None:
    (_snake_run() / "run.json").write_bytes(data)
    tabulate(_snake_run())


def journal(data: bytes) -> None:
    assert Journal.read(saved("001.a.journal", data)).size <= len(data)


def prices(data: bytes) -> None:
    assert all(0 <= rates.cost(Tokens(10, 10)) < 1e9 for rates in read_price_table(saved("prices.json", data)).values())


def medians(data: bytes) -> None:
    assert read_people(saved("people.json", data)).head_count


def entry(data: bytes) -> None:
    for game in installed_games().values():
        if arena := game.arena():
            course = arena.courses(datetime.date(2026, 12, 1))[0]
            with suppress(msgspec.DecodeError, UnicodeDecodeError, ArcadeError):
                inputs = msgspec.json.decode(data, type=arena.inputs_type)
                assert arena.judge(course, "1" if game.name == "snake" else course.id, inputs).seconds > 0


READERS: dict[str, Callable[[bytes], None]] = {
    reader.__name__: reader
    for reader in (
        reply,
        segments,
        choice,
        answer,
        address,
        maze,
        tape,
        recording,
        manifest,
        journal,
        prices,
        medians,
        entry,
    )
}


def try_reader(name: str, data: bytes) -> None:
    with suppress(ArcadeError, Failure):
        READERS[name](data)


def seeds() -> dict[str, list[bytes]]:
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 2,
        "total_tokens": 12,
        "prompt_tokens_details": {"cached_tokens": 3},
    }
    extras = {"usage": usage, "costUsd": 0.1, "model": "m", "reasoning": "so"}
    completion = {"choices": [{"message": {"content": [{"type": "text", "text": "t=0.5"}]}, "finish_reason": "stop"}]}
    answers = [
        {"answers": {"snake": {"choice": "up", "probabilities": {"up": 1}}}},
        {"reply": "t=0.5", "stop": "ok"},
        completion,
    ]
    steps = [{"choice": "straight", "source": "model", "latencyMs": 9, "costUsd": 0.1, "probabilities": {"up": 1}}] * 8
    opper = {"format": 1, "game": "snake", "benchVersion": 3, "seed": 1327217880, "model": "m", "steps": steps}
    opper["result"] = {"score": 0, "steps": 8, "end": "wall"}
    bot_tape = msgspec.json.encode(TRACK.bot_tape)
    return {
        "reply": [
            b'<think>a</think>\n1. **t=0.3s, steer=-.4 drift** # b\n{"t": 0.2, "brake": true}',
            b'{"choice": "up"}',
        ],
        "segments": [
            b"[THINK]a[/THINK]Draft:\nt=0.5 brake=1; look; t=6 steer=1\nWait, better:\nStep 1: t=0.5 drift\nnote: a",
            b'<|channel|>final<|message|>Answer: {"segments": [{"t": 1, "brake": true}, "look"], "look": 1}',
            b"<answer>\n- t: 0.5\n  steer: 1\nnote: |\n a\n</answer>\nNext turn:\n|t|brake|\n|-|-|\n|1|1|\\boxed{1}",
        ],
        "choice": [b'<think>a</think>{"choice": "up", "p": {"up": 1}} or\nFinal answer: \\boxed{up}', b"thought\nA.up"],
        "answer": [json.dumps(each | extras).encode() for each in answers],
        "address": [b"http://me:word@localhost:8787/a%20b?key=1&model=b#c", b"https://[::1]/v1"],
        "maze": [draw_maze(TRACK.maze, coordinates=True).encode(), b"title\r\no---o---o\r\n| S   G |\r\no---o---o\r\n"],
        "tape": [b"[[60,100,-40,2],[30,0,0,4]]", bot_tape],
        "recording": [
            json.dumps(opper).encode(),
            *(gzip.decompress(path.read_bytes()) for path in PINNED.glob("*/*.json.gz")),
        ],
        "manifest": [(PINNED / "snake-run" / "run.json").read_bytes()],
        "journal": [path.read_bytes() for path in PINNED.glob("*/*.journal")],
        "prices": [b'{"chat:m": {"input_per_million": 2, "output_per_million": 10, "cache_read_per_million": 0.1}}'],
        "medians": [path.read_bytes() for path in PINNED.glob("*medians*.json")],
        "entry": [b'"ssssssss"', msgspec.json.encode([[1, 0, 0, 0], *TRACK.bot_tape])],
    }
