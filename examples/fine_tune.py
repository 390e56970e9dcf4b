"""Fine-tunes a chat model on exported replies with TRL. It needs `pip install trl`.

arcadebench run micromouse baseline/teacher --suite training --games 40 --out runs/teacher
arcadebench export runs/teacher --format chat --out chat.parquet
python examples/fine_tune.py chat.parquet
"""

import argparse

import torch
from datasets import load_dataset
from trl import SFTConfig, SFTTrainer

# TRL's default of 1,024 would cut off every Micro Mouse answer, since the system text alone is longer.
MAX_TOKENS = 4096

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("files", nargs="+", help="Parquet files from `arcadebench export --format chat`")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--out", default="fine-tuned")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--batch", type=int, default=8, help="examples in a step")
parser.add_argument("--learning-rate", type=float, default=1e-4)
options = parser.parse_args()


def split_off_answer(row):
    """With a prompt and a completion, TRL can leave the prompt out of the loss."""
    return {"prompt": row["messages"][:-1], "completion": row["messages"][-1:]}


rows = load_dataset("parquet", data_files=options.files, split="train")
gpu = torch.cuda.is_available()
trainer = SFTTrainer(
    model=options.model,
    train_dataset=rows.map(split_off_answer, remove_columns="messages"),
    args=SFTConfig(
        output_dir=options.out,
        max_length=MAX_TOKENS,
        completion_only_loss=True,
        max_steps=options.steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.batch,
        learning_rate=options.learning_rate,
        logging_steps=1,
        save_strategy="no",
        use_cpu=not gpu,
        bf16=gpu,
    ),
)
labels = next(iter(trainer.get_train_dataloader()))["labels"][0]
print(f"Of an example's {len(labels)} tokens, the loss is on: {trainer.processing_class.decode(labels[labels >= 0])!r}")
trainer.train()
trainer.save_model()
trainer.save_state()
