import gzip
import json
import random
import shutil
from pathlib import Path

import pytest

from arcadebench.contract.game import find_game
from arcadebench.contract.player import Answer, Transient
from arcadebench.leaderboard import audit
from tests.mocks import crash, editing, read, recordings
from tests.simulated import Scripted, simulate

pytestmark = pytest.mark.slow
ENTRY = Path("leaderboard/self-reported/snake-one")


def refusal(printed):
    assert printed.status == 1, printed.out
    return printed.err


def play(out, seconds=0.1, **options):
    def script(body, call):
        failure = Transient("http://gpu7.corp.example/v1 answered HTTP 500: /home/canary/x.py")
        return seconds, failure if call == 50 else Answer(choice=crash(body), model="/home/canary/models/tiny.gguf")

    player = Scripted(script, "chat:/home/canary/models/tiny.gguf")
    player.having(base_url="http://gpu7.corp.example/v1")
    simulate("snake", player, out=out, parallel=50, **options)
    return out


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play(tmp_path_factory.mktemp("played") / "run")


@pytest.fixture
def submitted(played, succeed):
    return succeed("submit", played, "--name", "One", "--by", "Tests", "--url", "https://example.com/one")


def test_a_submission_verifies_ranks_and_holds_no_host_or_path(submitted, cli, succeed):
    assert submitted.status == 0
    assert all(words in submitted.out for words in ("becomes public", "git add", "no clone", "as reported"))
    everything = json.dumps([read(path) for path in ENTRY.iterdir()])
    assert "canary" not in everything and "corp" not in everything and "tiny.gguf" in everything
    assert cli("verify", "leaderboard").status == 0
    (row,) = succeed("board", "snake", "--json").json["rows"]
    assert (row["rank"], row["name"], row["by"], row["self_reported"]) == ("1", "One", "Tests", True)


def test_maintainers_submit_officially(played, cli, succeed):
    assert cli("submit", played, "--name", "One", "--by", "Tests", "--official", "--to", "board").status == 0
    assert succeed("board", "snake", "board", "--json").json["rows"][0]["standing"] == "official"


@pytest.mark.parametrize(
    ("options", "words"),
    [({"games": 99}, "99 of 100"), ({"clock": "fast"}, "fast clock"), ({"seed": [1]}, "custom boards")],
)
def test_only_a_complete_ranked_run_is_taken(cli, here, options, words):
    printed = cli("submit", play("run", **options), "--name", "One", "--by", "Tests")
    assert printed.status == 1 and words in printed.err
    assert not (here / "leaderboard").exists()


@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://me:secret@example.com", "https://a b", "https://[x"])
def test_a_link_must_be_a_plain_one(played, cli, url):
    assert cli("submit", played, "--name", "One", "--by", "Tests", "--url", url).status == 2


def test_a_hostile_name_stays_inside_the_leaderboard(played, succeed):
    printed = succeed("submit", played, "--name", "../../$(x); `y`", "--by", "Tests")
    assert [path.name for path in ENTRY.parent.iterdir()] == ["snake-x-y"]
    assert "$(" not in printed.out.partition("git switch")[2]


def test_a_taken_name_and_a_copied_run_are_refused_but_playing_alike_is_not(submitted, played, cli):
    assert "already taken" in refusal(cli("submit", play("other", 0.11), "--name", "o n E", "--by", "Tests"))
    assert "is a copy of" in refusal(cli("submit", played, "--name", "Two", "--by", "Tests"))
    assert "is a copy of" in refusal(cli("submit", play("twin"), "--name", "Two", "--by", "Tests"))
    assert cli("submit", "other", "--name", "Two", "--by", "Tests").status == 0
    assert sorted(path.name for path in Path("leaderboard").glob("*/*")) == ["snake-one", "snake-two"]


def rename_copy():
    shutil.copytree(ENTRY, ENTRY.with_name("zz"))
    with editing(ENTRY.with_name("zz") / "run.json") as manifest:
        manifest["submission"]["name"] = "Mine"


def drop_a_game():
    recordings(ENTRY)[4].unlink()
    with editing(ENTRY / "run.json") as manifest:
        manifest["attempts"] = [attempt for attempt in manifest["attempts"] if attempt.get("position") != 4]


def link():
    recordings(ENTRY)[0].rename("outside.json.gz")
    (ENTRY / "001-1327217880.json.gz").symlink_to(Path("outside.json.gz").absolute())


MISCHIEF = {
    "already taken": lambda: shutil.copytree(ENTRY, ENTRY.with_name("zz")),
    "is a copy of": rename_copy,
    "99 of 100": drop_a_game,
    "is a link": link,
    "zz: is a link": lambda: ENTRY.with_name("zz").symlink_to(ENTRY.absolute()),
    "index.html: is a stray file": lambda: (ENTRY / "index.html").write_text("<script>"),
    "notes.txt: is a stray file": lambda: ENTRY.with_name("notes.txt").write_text(""),
    "is not a run": lambda: ENTRY.with_name("empty").mkdir(),
    "oversized": lambda: recordings(ENTRY)[0].write_bytes(bytes(10_000_001)),
    "over-compressed": lambda: recordings(ENTRY)[0].write_bytes(gzip.compress(b" " * 30_000_000)),
}


@pytest.mark.parametrize("words", MISCHIEF)
def test_verifying_the_leaderboard_refuses(submitted, cli, words):
    MISCHIEF[words]()
    for path in ("leaderboard", "leaderboard/self-reported", "."):
        printed = cli("verify", path)
        assert printed.status != 0 and words in printed.err


def test_a_gap_after_the_ranked_games_is_refused(guess, cli, succeed):
    succeed("run", "guess", "python:guess:halving", "--games", 10, "--out", "run")
    recordings("run")[8].unlink()
    with editing(Path("run/run.json")) as manifest:
        manifest["attempts"] = [attempt for attempt in manifest["attempts"] if attempt.get("position") != 8]
    assert "gap in the fixed order: game 9" in refusal(cli("submit", "run", "--name", "One", "--by", "Tests"))


@pytest.fixture
def short_runs(monkeypatch):
    for name in ("snake", "micromouse"):
        monkeypatch.setattr(find_game(name), "ranking_games", 2)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("\u041ene l", "already taken"),
        ("On\u200be\u3164l\ufe0f", "already taken"),
        ("0ne I", "already taken"),
        ("b\u0430seline/bot", "reference player"),
        ("\u2060 BASELlNE\u2215bot", "reference player"),
        ("*base1ine/new", "reference player"),
        ("\u3164", "a letter or a digit"),
    ],
)
def test_a_name_that_only_looks_different_is_refused(short_runs, cli, succeed, name, words):
    succeed("submit", play("one"), "--name", "One l", "--by", "Tests")
    assert words in refusal(cli("submit", play("two", 0.11), "--name", name, "--by", "Tests"))


def test_honest_names_get_in_even_if_their_folders_would_have_one_name(short_runs, succeed):
    names = ["通义 7B", "文心 7B", "Модель 7B", "कि", "का", "Command R", "Command R+", "Baseline net"]
    for number, name in enumerate(names):
        succeed("submit", play(f"run-{number}", 0.1 + number / 100), "--name", name, "--by", "Tests")
    assert sorted(run["name"] for run in succeed("verify", "leaderboard", "--json").json["runs"]) == sorted(names)


def test_published_names_that_look_alike_by_chance_stay_and_are_marked(short_runs, cli, succeed):
    def rename(name):
        with editing(ENTRY / "run.json") as manifest:
            manifest["submission"]["name"] = name

    succeed("submit", play("one"), "--name", "One", "--by", "Tests")
    succeed("submit", play("two", 0.11), "--name", "Phi-1", "--by", "Tests")
    rename("Phi-I")
    succeed("verify", "leaderboard")
    assert "its name looks like Phi-1" in succeed("board", "snake").out
    for name, words in (("Ph\u0456-1", "snake-one: the name"), (" baseline/bot", "reference player")):
        rename(name)
        assert words in refusal(cli("verify", "leaderboard"))


@pytest.mark.parametrize("limit", ["MAX_ENTRY_BYTES", "MAX_FILE_BYTES"])
@pytest.mark.parametrize("in_reply", [False, True])
def test_long_reasoning_is_shortened_until_the_entry_fits(short_runs, succeed, monkeypatch, limit, in_reply):
    def script(body, call):
        thought, move = random.Random(call).randbytes(4000).hex(), "t=0.5 throttle=1\nt=0.5"
        return 1, Answer(text=f"<think>{thought}</think>{move}") if in_reply else Answer(text=move, reasoning=thought)

    (run,) = simulate("micromouse", Scripted(script)).runs
    sizes = [path.stat().st_size for path in recordings("run")]
    monkeypatch.setattr(audit, limit, (sum if limit == "MAX_ENTRY_BYTES" else max)(sizes) // 2)
    assert "shortened to 1,000 characters" in succeed("submit", "run", "--name", "One", "--by", "Tests").out
    assert succeed("verify", "leaderboard", "--json").json["runs"][0]["summary"] == json.loads(json.dumps(run.summary))
    assert "[7,000 characters left out]" in str(read(recordings("leaderboard/self-reported/micromouse-one")[0]))
    assert sizes == [path.stat().st_size for path in recordings("run")]


def test_what_file_managers_leave_behind_gets_no_run_refused(short_runs, cli, succeed):
    def litter(folder):
        first = recordings(folder)[0]
        for name in (".json (1).gz", " (1).json.gz", " copy 2.json.gz", " - Copy.json.gz"):
            shutil.copy(first, first.with_name(first.name.replace(".json.gz", name)))
        for name in ("._001.0a1b2c3d.journal", f"._{first.name}", ".DS_Store"):
            (folder / name).write_bytes(b"\0\5\26\7\n\xff\n")

    litter(play(Path("run")))
    assert succeed("submit", play("run"), "--name", "One", "--by", "Tests", "--json").json["files"] == 3
    litter(ENTRY)
    assert succeed("verify", "run", "leaderboard", "--json").json["games"] == 4
    with editing(next(Path("run").glob("*(1).json.gz"))) as game:
        game["elapsed_ms"] += 1
    assert "a repeated seed" in refusal(cli("verify", "run"))


@pytest.mark.parametrize("trained", [True, False])
def test_a_trained_model_is_marked_everywhere(trained, played, succeed, few_references):
    succeed("submit", played, "--name", "One", "--by", "Tests", *["--trained"] * trained)
    succeed("site", "--out", "site")
    for row in (succeed("board", "snake", "--json").json["rows"][0], read(Path("site/snake/board.json"))["rows"][0]):
        assert row["trained"] is trained
    pages = [Path("site", name) for name in ("index.html", "snake/index.html", "snake/board.csv")]
    pages += Path("site/snake/runs").glob("one-*.html")
    shown = [succeed("board", "snake").out, *(page.read_text("utf-8") for page in pages)]
    assert ["trained on the game" in text for text in shown] == [trained] * 5
