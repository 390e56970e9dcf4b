"""`hf:` from the command line, with the model in its own process."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import transformers

import arcadebench
from arcadebench.contract.adapter import as_prompt
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question
from arcadebench.options import RunOptions
from arcadebench.players.hf.template import joined
from arcadebench.players.registry import make_player
from arcadebench.store.open_games import open_journals, read_game
from tests.hf import tiny
from tests.mocks import ROOT, process

CLASSIFIER, CAUSAL = "BertForSequenceClassification", "LlamaForCausalLM"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def agrees_with_plain(folder, source):
    plain = tiny.Plain(source)
    for recording in arcadebench.load(folder).recordings():
        state = State(recording["seed"])
        for step in recording["steps"][:4]:
            question = build_question(state)
            expected = dict(zip(question.options, plain.probabilities(question), strict=True))
            if "late" not in step:
                assert step["probabilities"] == pytest.approx(expected, abs=1e-4)
                assert step["choice"] == max(expected, key=expected.get)
            state.step(step["move"])
    return True


def test_a_real_reranker_plays_on_the_wall_clock_and_verifies(succeed):
    run = succeed("run", "snake", f"hf:{RERANKER}", "--games", 2, "--json").json
    assert succeed("verify", "--json").json["games"] == 2
    assert run["summary"]["late_causes"].keys() <= {"timeout"}  # how many depends on the machine's load
    succeed("run", "snake", f"hf:{RERANKER}", "--games", 1, "--clock", "paused", "--out", "paused")
    assert agrees_with_plain("paused", RERANKER)
    (row,) = succeed("board", "snake", "--json").json["rows"]
    name, revision = row["model"].split("@")
    assert (name, len(revision), row["method"]) == (RERANKER, 12, "option scores v1") and "CPU" in row["hardware"]
    details = succeed("board", "snake", "--details").out
    assert all(part in details for part in (row["model"], row["method"], row["hardware"]))
    again = succeed("run", "snake", f"hf:https://huggingface.co/{RERANKER}", "--games", 2, "--json").json
    assert again["summary"]["reused"] == 2


@pytest.mark.parametrize("architecture", [CAUSAL, "T5ForConditionalGeneration"])
def test_a_language_model_plays_in_paused_time_and_verifies(architecture, succeed, here):
    tiny.save(here / "model", architecture)
    printed = succeed("run", "snake", "hf:model", "--games", 2, "--parallel", 2, "--clock", "paused", "--json")
    assert printed.json["summary"]["unreadable_share"] == 0 and agrees_with_plain(printed.json["run"], "model")
    assert printed.err.count("Loading model@") == 1 and "log-probabilities v1" in printed.err


def test_a_causal_model_drives_micro_mouse_with_its_options(cli, here):
    tiny.save(here / "model", CAUSAL)
    printed = cli("run", "micromouse", "hf:model", "--games", 1, "--max-tokens", 2, "--temperature", 0, "--insist")
    assert printed.status == 0, printed.err
    (recording,) = arcadebench.verify("runs")[0].recordings()
    first = recording["replies"][0]
    assert first["text"] == tiny.Plain("model").reply(recording["system"], first["prompt"], 2) != ""


def test_the_model_gets_snakes_history_and_show_prints_what_it_is_fed(succeed, here):
    tiny.save(here / "model", CAUSAL, tiny.TEMPLATE.replace("in messages", "in messages if message.role != 'system'"))
    printed = succeed("run", "snake", "hf:model", "--games", 1, "--clock", "paused", "--history", 2, "--json")
    assert "log-probabilities v2" in printed.err and "system text is joined" in printed.err
    (path,) = Path(printed.json["run"]).glob("*.json.gz")
    third, plain = list(read_game(path).replay.as_sent())[2], tiny.Plain("model")
    assert len(third.request.history) == 2
    expected = plain.probabilities_after(joined(as_prompt(third.request).messages()), third.request.options)
    assert list(third.answer.probabilities.values()) == pytest.approx(expected, abs=1e-4)
    shown = succeed("show", path).out
    assert f"<s>user\n{third.request.instructions}\n\nState:" in shown and shown.count("<s>assistant\n") == 3


def test_a_vision_model_drives_from_screenshots(cli, here):
    plain = tiny.Plain(tiny.save(here / "model", "LlavaForConditionalGeneration"))
    printed = cli("run", "micromouse", "hf:model", "--view", "pixels", "--games", 1, "--max-tokens", 3, "--out", "run")
    assert "cutting the replies off" in printed.err
    (path,) = open_journals(here / "run")
    first, processor = next(iter(read_game(path).replay.as_sent())), transformers.AutoProcessor.from_pretrained("model")
    asked = first.request.system, first.request.prompt, first.request.base64_images()[0]
    assert first.answer.text == plain.reply_to_picture(processor, *asked, 3) != ""


def test_a_run_goes_by_the_weights_and_not_by_the_path(succeed, here):
    def folder(target, *more):
        return succeed("run", "snake", f"hf:{target}", "--games", 1, "--clock", "paused", "--json", *more).json["run"]

    model = tiny.save(here / "private" / "tuned", CLASSIFIER)
    first = folder("private/tuned")
    (model / "notes.txt").write_text("The first try.")
    assert folder(model) == folder("./private/tuned/") == first
    (here / "private" / "plan.toml").write_text('game="snake"\ngames=1\nclock="paused"\n[[player]]\nplayer="hf:tuned"')
    assert succeed("sweep", "private/plan.toml", "--json").json["runs"][0]["run"] == first
    assert "private" not in Path(first, "run.json").read_text()
    tiny.save(model, CLASSIFIER, seed=1)
    assert folder("private/tuned") != first


def test_a_trainers_checkpoint_is_named_after_its_job(here):
    tiny.save(here / "private" / "job" / "checkpoint-500", CLASSIFIER)
    traits = make_player("hf:private/job/checkpoint-500", RunOptions(), "choose").traits
    assert (traits.spec, traits.batches) == ("hf:job/checkpoint-500", True)


def without(folder, *patterns):
    for pattern in patterns:
        for file in folder.glob(pattern):
            file.unlink()


def with_a_random_head(folder):
    tiny.change_config(tiny.save(folder, "BertModel"), architectures=[CLASSIFIER], id2label={"0": "score"})


def with_its_own_code(folder):
    tiny.change_config(tiny.save(folder, CAUSAL), model_type="novel", auto_map={"AutoConfig": "own.Config"})
    (folder / "own.py").write_text("open('ran', 'w')")


def with_an_adapter(folder, **changes):
    tiny.with_lora(tiny.save(folder.with_name("base"), CAUSAL)).save_pretrained(folder)
    tiny.change_config(folder, "adapter_config.json", **changes)


def with_old_weights(folder):
    tiny.Plain(tiny.save(folder, CAUSAL)).model.save_pretrained(folder, max_shard_size="20KB")


def cut_short(folder):
    os.truncate(tiny.save(folder, CLASSIFIER) / "model.safetensors", 5000)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda folder: without(tiny.save(folder, CLASSIFIER), "*.safetensors"), "snake", "holds no weights"),
        (lambda folder: tiny.save(folder / "final", CLASSIFIER), "snake", "Did you mean model/final?"),
        (lambda folder: without(tiny.save(folder, CLASSIFIER), "config.json"), "snake", "config.json: there is no"),
        (lambda folder: without(tiny.save(folder, CLASSIFIER), "token*"), "snake", "has no tokenizer"),
        (lambda folder: with_an_adapter(folder, base_model_name_or_path="./gone"), "snake", "./gone: there is no such"),
        (with_old_weights, "snake", "model.safetensors and model-00001-of-"),
        (lambda folder: folder.touch(), "snake", "is a file"),
        (lambda folder: tiny.save(folder, "BertModel"), "snake", "is a BertModel. It has no head"),
        (lambda folder: tiny.save(folder, CLASSIFIER, num_labels=3), "snake", "with 3 outputs"),
        (with_a_random_head, "snake", "lack classifier.bias, classifier.weight, which would be random"),
        (with_its_own_code, "snake", "own code is never run"),
        (cut_short, "snake", "could not be loaded"),
        (lambda folder: tiny.save(folder, "GPT2LMHeadModel", n_positions=512), "snake", "only 512 positions"),
        (lambda folder: tiny.save(folder, CAUSAL), "micromouse --max-tokens 8000", "Lower --max-tokens"),
        (lambda folder: tiny.save(folder, CAUSAL, None), "micromouse", "no chat template"),
        (lambda folder: tiny.save(folder, "T5ForConditionalGeneration"), "micromouse", "only scores options"),
        (lambda folder: tiny.save(folder, CLASSIFIER), "micromouse", "is a classifier"),
        (lambda folder: tiny.save(folder, CAUSAL), "micromouse --view pixels", "no processor for pictures"),
        (lambda folder: tiny.save(folder, CAUSAL), "snake --temperature 1", "--temperature does not apply"),
        (lambda folder: tiny.save(folder, CAUSAL), "micromouse --effort low", "--effort does not apply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_before_any_game(make, arguments, message, cli, here):
    make(here / "model")
    game, *options = arguments.split()
    printed = cli("run", game, "hf:model", *options)
    assert printed.status == 2 and message in printed.err and "Traceback" not in printed.err, printed.err
    assert "Playing" not in printed.err and not (here / "ran").exists()


def test_code_that_comes_with_a_known_architecture_is_not_run(succeed, here):
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSequenceClassification"), "own.Own")
    tiny.change_config(tiny.save(here / "model", CLASSIFIER), auto_map=classes)
    (here / "model" / "own.py").write_text("open('ran', 'w')")
    succeed("run", "snake", "hf:model", "--games", 1, "--clock", "paused")
    assert not (here / "ran").exists()


class Hub(BaseHTTPRequestHandler):
    """Refuses as huggingface_hub's `hf_raise_for_status` documents it: by a status and an X-Error-Code."""

    def do_HEAD(self):
        code = self.path.split("/")[2]
        self.send_response(401 if code in ("GatedRepo", "RepoNotFound") else 404)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("owner/GatedRepo", "is gated. Ask for access"),
        ("owner/RepoNotFound", "neither a folder here nor a model"),
        ("owner/RevisionNotFound@v9", "has no revision v9"),
        ("owner/EntryNotFound", "has no config.json"),
        ("no such/name/at all", "neither a folder here nor a model"),
        ("./nowhere", "there is no such folder"),
        ("owner/offline", "Check the network"),
    ],
)
def test_what_the_hub_cannot_give_is_named(name, message, here):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        hub_only = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(here / "cache")}
        if "offline" in name:
            hub.shutdown()
            hub.server_close()
        run = process("run", "snake", f"hf:{name}", env=os.environ | hub_only)
        _, said = run.communicate(timeout=100)
        hub.shutdown()
    assert run.returncode == 2 and message in said and "Traceback" not in said and not (here / "runs").exists()


def test_the_harness_itself_never_imports_torch(here):
    tiny.save(here / "model", CLASSIFIER)
    play = "arcadebench.run('snake', 'hf:model', games=1, clock='paused')"
    code = f"import arcadebench, sys; {play}; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_tuning_example_learns_the_same_weights_twice_and_they_play(succeed, here):
    def tune(out, data="decisions.jsonl"):
        options = ["--out", out, "--model", "base", "--steps", "250"]
        command = [sys.executable, ROOT / "examples" / "tune_decision_model.py", data, *options]
        return subprocess.run(command, capture_output=True, text=True)

    tiny.save(here / "base", "BertModel", hidden_size=32, initializer_range=0.05, num_hidden_layers=2)
    succeed("run", "snake", "baseline/hints", "--suite", "training", "--games", 2, "--out", "runs/hints")
    succeed("export", "runs/hints", "--out", "decisions.jsonl")
    assert tune("tuned").returncode == tune("again").returncode == 0
    assert len({Path(job, "checkpoint-250/model.safetensors").read_bytes() for job in ("tuned", "again")}) == 1
    (run,) = succeed("run", "snake", "hf:tuned", "--games", 3, "--clock", "paused", "--json").json["curve"]
    assert "wall" not in run["summary"]["ends"], json.dumps(run["summary"])
    shutil.copy("runs/hints/run.json", "wrong.jsonl")
    assert "is not JSON Lines from `arcadebench export" in tune("never", "wrong.jsonl").stderr


def test_an_adapter_on_the_hub_plays_on_its_base_there_from_the_cache(here):
    def cached(name, commit):
        (repository := here / "cache" / f"models--owner--{name}").joinpath("refs").mkdir(parents=True)
        (repository / "refs" / "main").write_text(commit)
        return repository / "snapshots" / commit

    tiny.with_lora(tiny.save(cached("base", "a" * 40), CAUSAL)).save_pretrained(adapter := cached("tuned", "b" * 40))
    tiny.change_config(adapter, "adapter_config.json", base_model_name_or_path="owner/base")
    offline = os.environ | {"HF_HUB_CACHE": str(here / "cache"), "HF_HUB_OFFLINE": "1"}
    run = process("run", "snake", "hf:owner/tuned", "--games", "1", "--clock", "paused", env=offline)
    _, said = run.communicate(timeout=200)
    assert run.returncode == 0 and "Loading owner/tuned@" in said, said
