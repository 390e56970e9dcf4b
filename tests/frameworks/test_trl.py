"""Exports in the real Hugging Face datasets, and the examples in the real TRL on a small model: make test-training."""

import gzip
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from arcadebench.training import reply_reward
from tests.mocks import ROOT, choice, recordings


@pytest.fixture
def succeed(cli):
    def run(*arguments):
        printed = cli(*arguments, "--json")
        assert printed.status == 0, printed.err
        return printed.json

    return run


def load(*files):
    from datasets import load_dataset

    kind = "parquet" if files[0].endswith("parquet") else "json"
    return load_dataset(kind, data_files=list(files), split="train", cache_dir="cache")


def example(name, *arguments):
    """Gives what it printed, and the log of its steps."""
    arguments += ("--games", 0) if name == "fine_tune" else ()  # the guide's test covers its scoring
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments), "--out", name]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_DATASETS_CACHE": "cache"})
    assert done.returncode == 0, done.stderr[-3000:]
    log = [
        entry for entry in json.loads(Path(name, "trainer_state.json").read_text())["log_history"] if "loss" in entry
    ]
    return done.stdout + done.stderr, log


@pytest.mark.parametrize("form", ["decisions", "chat", "prompts"])
def test_exports_load_alone_and_together(succeed, form):
    succeed("run", "snake", "baseline/greedy", "--games", 1, "--out", "snake")
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "mouse")
    counts = [
        succeed("export", run, "--format", form, "--out", f"{run}.parquet")["lines"] for run in ("snake", "mouse")
    ]
    assert [len(load(f"{run}.parquet")) for run in ("snake", "mouse")] == counts
    assert len(load("snake.parquet", "mouse.parquet")) == len(load("mouse.parquet", "snake.parquet")) == sum(counts)
    assert "images" not in load("mouse.parquet").column_names


def assert_loads_as_written(name):
    with (gzip.open if name.endswith(".gz") else open)(name, "rt") as file:
        written = list(map(json.loads, file))
    rows = load(name)
    absent = dict.fromkeys(rows.column_names)
    assert len(rows) == len(written)
    for loaded, row in zip(rows, written, strict=True):
        assert rounded(loaded) == rounded(absent | row)


def rounded(value):
    """datasets keeps about ten digits of a number in a value whose keys vary."""
    if isinstance(value, dict):
        return {key: rounded(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.5g}") if isinstance(value, float) else value


@pytest.mark.parametrize("form", ["decisions", "chat", "prompts"])
def test_json_lines_load_as_they_were_written(succeed, form):
    succeed("run", "snake", "baseline/random", "--games", 2, "--out", "runs/a")
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "runs/b")
    for run, name in ("runs/a", "snake.jsonl"), ("runs/b", "mouse.jsonl"), ("runs", "both.jsonl.gz"):
        succeed("export", run, "--format", form, "--rewards", "--out", name)
        assert_loads_as_written(name)


def test_a_large_file_loads_though_a_late_step_a_usage_and_another_game_come_at_its_end(succeed, endpoint):
    succeed("run", "snake", "baseline/planner", "--games", 8, "--out", "runs/a")
    more = {"usage": {"input_tokens": 5}, "costUsd": 0.5, "model": "m"}
    server = endpoint(lambda body: choice("nowhere" if body["state"]["step"] == 6 else "right", **more))
    succeed("run", "snake", server.url, "--games", 1, "--clock", "paused", "--out", "runs/b")
    succeed("export", "runs", "--out", "snake.jsonl.gz")
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "runs/c")
    succeed("export", "runs", "--out", "all.jsonl")
    assert Path("all.jsonl").stat().st_size > 12e6  # datasets takes the types of JSON Lines from the first 10 MB
    assert_loads_as_written("snake.jsonl.gz")
    assert_loads_as_written("all.jsonl")


@pytest.mark.parametrize("form", ["decisions", "chat", "prompts"])
def test_real_screenshots_load_as_images(succeed, form):
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "runs/a")
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--view", "pixels", "--out", "runs/b")
    succeed("show", recordings("runs/b")[0], "--frames", "frames")
    sent = [Image.open(path).convert("RGB").tobytes() for path in sorted(Path("frames").iterdir())]
    for run, name in ("runs/b", "pixels.parquet"), ("runs", "both.parquet"):
        succeed("export", run, "--format", form, "--out", name)
        assert [image.convert("RGB").tobytes() for row in load(name) for image in row["images"]] == sent


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_trl_takes_a_text_runs_export_as_it_is(succeed, suffix):
    from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

    succeed("run", "snake", "baseline/random", "--games", 1, "--out", "run")
    for form in ("chat", "prompts"):
        succeed("export", "run", "--format", form, "--out", f"{form}.{suffix}")
    chat, prompts = load(f"chat.{suffix}"), load(f"prompts.{suffix}")
    _save_untrained("untrained", chat["messages"])
    small = {"max_steps": 1, "per_device_train_batch_size": 2, "use_cpu": True, "bf16": False, "save_strategy": "no"}
    assert SFTTrainer("untrained", SFTConfig(**small), train_dataset=chat).train().training_loss > 0
    settings = GRPOConfig(num_generations=2, max_completion_length=2, **small)
    assert GRPOTrainer("untrained", reply_reward, settings, prompts).train().global_step == 1


@pytest.mark.trains
def test_both_examples_take_real_steps_on_a_pretrained_model(succeed):
    succeed("run", "micromouse", "baseline/teacher", "--suite", "training", "--games", 1, "--out", "run")
    for form in ("chat", "prompts"):
        succeed("export", "run", "--format", form, "--out", f"{form}.parquet")

    printed, log = example("fine_tune", "chat.parquet", "--steps", 3, "--batch", 1)
    tokens, _, learned = (
        printed.partition("Of an example's ")[2].partition("\n")[0].partition(" tokens, the loss is on: ")
    )
    print(f"{tokens} tokens, with the loss on {learned}")
    answers = [repr(messages[-1]["content"])[1:-1] for messages in load("chat.parquet")["messages"]]
    assert int(tokens) > 1024 and any(answer in learned and len(learned) < len(answer) + 40 for answer in answers)
    assert len(log) == 3 and all(0 < entry["loss"] < math.inf and entry["grad_norm"] > 0 for entry in log)

    printed, (step,) = example("grpo", "prompts.parquet", "--steps", 1, "--group", 2, "--reply-tokens", 2)
    assert "all rewards were equal" in printed and (step["completions/clipped_ratio"], step["grad_norm"]) == (1, 0)


@pytest.mark.trains
def test_grpo_raises_the_reward_on_held_out_prompts(succeed):
    """A tiny model is fine-tuned on random moves until it is readable now and then. The reward has to do the rest."""
    for suite, player, games in ("form", "random", 6), ("training", "planner", 1), ("held-out", "random", 1):
        succeed("run", "snake", f"baseline/{player}", "--suite", suite, "--games", games, "--out", suite)
        succeed("export", suite, "--format", "chat" if suite == "form" else "prompts", "--out", f"{suite}.parquet")
    _save_untrained("untrained", load("form.parquet")["messages"])
    example("fine_tune", "form.parquet", "--model", "untrained", "--steps", 12, "--batch", 2, "--learning-rate", 5e-3)
    settings = "--steps", 30, "--prompts", 4, "--group", 8, "--reply-tokens", 3, "--learning-rate", 1e-3
    printed, _ = example(
        "grpo", "training.parquet", "--model", "fine_tune", "--held-out", "held-out.parquet", *settings
    )
    said = re.search(r"went from (\S+) to (\S+)\.", printed)
    print(said[0])
    assert float(said[2]) > float(said[1]) + 0.3


@pytest.mark.trains
def test_grpo_takes_an_end_of_turn_token_for_an_ending(succeed):
    """Gemma and Phi end a turn with a token that is not their tokenizer's `eos_token`."""
    succeed("run", "snake", "baseline/random", "--games", 6, "--suite", "form", "--out", "run")
    for form in ("chat", "prompts"):
        succeed("export", "run", "--format", form, "--out", f"{form}.parquet")
    _save_untrained("untrained", load("chat.parquet")["messages"], end_of_turn="<end_of_turn>")
    example("fine_tune", "chat.parquet", "--model", "untrained", "--steps", 40, "--batch", 1, "--learning-rate", 5e-3)
    _, (step,) = example(
        "grpo", "prompts.parquet", "--model", "fine_tune", "--steps", 1, "--prompts", 4, "--reply-tokens", 3
    )
    assert step["reward"] > -2


def _save_untrained(folder, conversations, end_of_turn="<end>"):
    import torch
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    words = Tokenizer(models.BPE(unk_token="<unk>"))
    words.pre_tokenizer, words.decoder = pre_tokenizers.Split(Regex(r"\n|\d+"), "isolated"), decoders.Fuse()
    texts = (message["content"] for messages in conversations for message in messages)
    special = list(dict.fromkeys(("<unk>", "<pad>", "<end>", end_of_turn)))
    words.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=1500, special_tokens=special))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<pad>", unk_token="<unk>")
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}" + end_of_turn + "{% endfor %}"
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=len(tokenizer), pad_token_id=1, eos_token_id=2, bos_token_id=None, **sizes)
    )
    model.lm_head.weight.data *= 12  # LoRA leaves it as it is, and at its usual size no token can become likely
    print(f"{model.num_parameters():,} weights")
    model.generation_config.eos_token_id = list(range(2, len(special)))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
