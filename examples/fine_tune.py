"""Teaches a chat model exported replies with LoRA, and scores each checkpoint. It needs `pip install trl`.

    arcadebench run micromouse baseline/teacher --suite training --games 40 --out runs/teacher
    arcadebench export runs/teacher --format chat --out chat.parquet
    python examples/fine_tune.py chat.parquet

The checkpoints are adapters. Beside them goes the final model, merged, which a further round takes as --model.
"""

import argparse
import math
import time
from pathlib import Path

import torch
from datasets import load_dataset
from peft import LoraConfig
from transformers import TrainerCallback
from trl import SFTConfig, SFTTrainer

import arcadebench

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("files", nargs="+", help="Parquet files from `arcadebench export --format chat` or `--label`")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--out", default="fine-tuned")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--batch", type=int, default=8, help="examples in a step")
parser.add_argument("--learning-rate", type=float, default=5e-4)
parser.add_argument("--save-steps", type=int, default=100, help="between checkpoints")
parser.add_argument("--games", type=int, default=6, help="that each checkpoint plays. 0 plays none")
parser.add_argument("--reply-tokens", type=int, default=160, help="the most in a reply")
options = parser.parse_args()
if any(Path(options.out).glob("checkpoint-*")):
    parser.error(f"{options.out} holds an earlier training. Give another --out.")

rows = load_dataset("parquet", data_files=options.files, split="train")
is_snake = rows[0]["messages"][-1]["content"].startswith('{"choice"')
game, settings = ("snake", {}) if is_snake else ("micromouse", {"max_tokens": options.reply_tokens})
settings |= {"clock": "paused", "suite": "checkpoints", "games": options.games, "insist": True}
settings |= {"view": "pixels"} if "images" in rows.column_names else {}
requests = 1000 if is_snake else 200  # in a long game


def split_off_answer(row):
    """With a prompt and a completion, TRL can leave the prompt out of the loss."""
    return {"prompt": row["messages"][:-1], "completion": row["messages"][-1:]}


class Score(TrainerCallback):
    """Plays boards outside the benchmark. Early replies are unreadable, so `insist` plays on through them."""

    def on_save(self, args, state, control, model, processing_class, **_):
        if options.games:
            summary = arcadebench.run(game, (model, processing_class), quiet=True, **settings).summary
            keys = ["mean"] if is_snake else ["score", "progress", "unreadable_share"]
            trainer.log({f"{game}/{key}": summary[key] for key in keys})


def seconds(work):
    """Of a second try, since the first also warms up."""
    work()
    started = time.monotonic()
    work()
    return time.monotonic() - started


gpu = torch.cuda.is_available()
trainer = SFTTrainer(
    model=options.model,
    train_dataset=rows.map(split_off_answer, remove_columns="messages"),
    peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
    callbacks=[Score()],
    args=SFTConfig(
        output_dir=options.out,
        max_length=None,  # TRL's 1,024 would cut off every Micro Mouse answer, since the system text alone is longer
        completion_only_loss=True,
        max_steps=options.steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.batch,
        gradient_checkpointing=False,
        learning_rate=options.learning_rate,
        logging_steps=1,
        save_steps=options.save_steps,
        use_cpu=not gpu,
        bf16=gpu,
    ),
)
model, example = trainer.model, next(iter(trainer.get_train_dataloader()))
labels = example["labels"][0]
print(f"Of an example's {len(labels)} tokens, the loss is on: {trainer.processing_class.decode(labels[labels >= 0])!r}")
example_s = seconds(lambda: model(**example).loss.backward() or next(model.parameters()).sum().item())
model.zero_grad()
written = dict.fromkeys(("min_new_tokens", "max_new_tokens"), 1 if is_snake else options.reply_tokens)
reply_s = seconds(lambda: model.generate(example["input_ids"], **written).tolist())
scoring_s = math.ceil(options.steps / options.save_steps) * options.games * requests * reply_s
training_s = options.steps * options.batch * example_s
hours = f"about {training_s / 3600:.2f} hours, and scoring up to about {scoring_s / 3600:.2f} more"
print(f"On this {'GPU' if gpu else 'CPU'}, training takes {hours}. Ctrl-C stops it.", flush=True)
trainer.train()
trainer.save_state()
model.merge_and_unload().save_pretrained(options.out)
trainer.processing_class.save_pretrained(options.out)
