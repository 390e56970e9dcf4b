"""Trains a chat model on exported prompts by GRPO with TRL. It needs `pip install trl`.

    arcadebench run snake baseline/planner --suite training --games 20 --out runs/planner
    arcadebench export runs/planner --format prompts --out prompts.parquet
    python examples/grpo.py prompts.parquet

GRPO learns only from replies to one prompt whose rewards differ, and unreadable replies all get the same. So start with
Snake, where a reply is one word, or for Micro Mouse with a model that fine_tune.py has taught the form of a reply.
"""

import argparse
import sys

import torch
from datasets import load_dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from arcadebench.training import reply_reward

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("files", nargs="+", help="Parquet files from `arcadebench export --format prompts`")
parser.add_argument("--held-out", metavar="FILE", help="prompts of other games, to measure on before and after")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--out", default="grpo")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--group", type=int, default=8, help="replies to each prompt")
parser.add_argument("--prompts", type=int, default=1, help="in each step")
parser.add_argument("--reply-tokens", type=int, default=160, help="the most in a reply")
parser.add_argument("--learning-rate", type=float, default=1e-5)
options = parser.parse_args()


class WarnOfEqualRewards(TrainerCallback):
    groups = 0
    warn_at = 1

    def on_log(self, args, state, control, logs, **_):
        self.groups += round(logs.get("frac_reward_zero_std", 0) * options.prompts)
        if self.groups >= self.warn_at:
            self.warn_at = 4 * self.groups
            print(
                f"Warning: in {self.groups} of {state.global_step * options.prompts} groups all rewards were equal, "
                "and those teach nothing. If the replies are unreadable, fine-tune first or raise --reply-tokens.",
                file=sys.stderr,
            )


def reward(completions, completion_ids, **columns):
    """A reply that was cut off is unreadable, as in the benchmark. Masking alone would leave it a way out of blame."""
    ends = *trainer.eos_token_ids, trainer.processing_class.pad_token_id
    whole = [reply if ids[-1] in ends else "" for reply, ids in zip(completions, completion_ids, strict=True)]
    return reply_reward(whole, **columns)


def prompts_in(files):
    """TRL hands the `state` column on to the reward."""
    return load_dataset("parquet", data_files=files, split="train")


gpu = torch.cuda.is_available()
trainer = GRPOTrainer(
    model=options.model,
    train_dataset=prompts_in(options.files),
    eval_dataset=prompts_in(options.held_out) if options.held_out else None,
    reward_funcs=reward,
    callbacks=[WarnOfEqualRewards()],
    args=GRPOConfig(
        output_dir=options.out,
        max_completion_length=options.reply_tokens,
        mask_truncated_completions=True,
        num_generations=options.group,
        max_steps=options.steps,
        learning_rate=options.learning_rate,
        per_device_train_batch_size=options.prompts,
        gradient_accumulation_steps=options.group,
        per_device_eval_batch_size=options.prompts * options.group,
        eval_strategy="steps" if options.held_out else "no",
        eval_steps=options.steps,
        eval_on_start=bool(options.held_out),
        logging_steps=1,
        save_strategy="no",
        use_cpu=not gpu,
        bf16=gpu,
    ),
)
trainer.train()
trainer.save_model()
trainer.save_state()
if rewards := [entry["eval_reward"] for entry in trainer.state.log_history if "eval_reward" in entry]:
    print(f"The mean reward on held-out prompts went from {rewards[0]:.3f} to {rewards[-1]:.3f}.")
