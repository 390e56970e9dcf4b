"""Fine-tunes a small pretrained text model to play Snake. It needs `pip install ".[hf]"`, and no GPU.

arcadebench run snake baseline/hints --suite training --games 100 --out runs/hints
arcadebench export runs/hints --out decisions.jsonl
python examples/tune_decision_model.py decisions.jsonl --out tuned
arcadebench run snake hf:tuned --clock paused

The model gives each option's text a score, and learns that the option that was played scores higher than each other
one. It sees that text as it is sent, and nothing else.
"""

import argparse
import copy
import gzip
import json
import random
import time
from collections import defaultdict
from itertools import zip_longest

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup, logging

BATCH = 16  # pairs of options

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", metavar="DATA", help="a .jsonl or .jsonl.gz file from `arcadebench export`")
parser.add_argument("--out", metavar="FOLDER", required=True)
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="an encoder like BERT")
parser.add_argument("--layers", type=int, default=1, help="how many of its layers to keep")
parser.add_argument("--steps", type=int, default=3600)
parser.add_argument("--save-steps", type=int, default=400, help="how many steps lie between two checkpoints")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()


def read_pairs(path):
    """Each played option's text with another's, sorted into kinds by the lengths of their words, and which differ."""
    kinds = defaultdict(list)
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as lines:
        for row in map(json.loads, filter(str.strip, lines)):
            if row["game"] == "snake" and row["played"]:
                texts = row["request"]["questions"]["snake"]["criteria"]
                played = texts.pop(row["played"])
                for other in texts.values():
                    ones, twos = played.split()[2:], other.split()[2:]  # after "Go up:"
                    if ones != twos:  # or else the choice between them was a toss-up
                        kind = tuple(
                            (len(one), len(two), one == two) for one, two in zip_longest(ones, twos, fillvalue="")
                        )
                        kinds[kind].append((played, other))
    return list(kinds.values())


try:
    kinds = read_pairs(options.data)
except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
    parser.error(f"{options.data} is not JSON Lines from `arcadebench export --format decisions` ({error!r:.200})")
if not kinds:
    parser.error(f"{options.data} holds no played decision of Snake")

random.seed(options.seed)
torch.manual_seed(options.seed)
torch.set_num_threads(1)  # more would gain little on batches this small, and would change the rounding
logging.set_verbosity_error()  # it would warn of the new head and the dropped layers
tokenizer = AutoTokenizer.from_pretrained(options.model)
model = AutoModelForSequenceClassification.from_pretrained(
    options.model, num_labels=1, num_hidden_layers=options.layers
)
model.eval()  # no dropout, which blurs the numbers
model.get_input_embeddings().requires_grad_(False)  # most of the weights, and few of the words occur
# The score depends on the last layer's first token alone, so the rest of that layer need not be computed.
model.base_model.encoder.layer[-1].attention.register_forward_hook(lambda _, __, out: (out[0][:, :1], *out[1:]))
optimizer = torch.optim.AdamW(model.parameters(), lr=4e-4, fused=True)
schedule = get_linear_schedule_with_warmup(optimizer, options.steps // 20, options.steps)


def save(folder):
    """Any liking for a direction is noise, and breaks every tie the same way, which sends a snake in circles.

    So the four words get one embedding, in the saved copy only.
    """
    saved = copy.deepcopy(model)
    names = [tokenizer.encode(f" {name}", add_special_tokens=False)[-1] for name in ("up", "down", "left", "right")]
    words = saved.get_input_embeddings().weight
    words[names] = words[names].mean(0)
    saved.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


# The decisions that end a game are rare, so a kind is drawn by how much the model still gets wrong in it.
sizes, losses = torch.tensor([len(pairs) for pairs in kinds]), torch.ones(len(kinds))
for step in range(1, options.steps + 1):
    drawn = torch.multinomial((sizes * (losses + 0.002)).sqrt(), BATCH, replacement=True).tolist()
    texts = [text for kind in drawn for text in random.choice(kinds[kind])]
    played, other = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.view(BATCH, 2).T
    loss = -torch.nn.functional.logsigmoid(played - other)
    loss.mean().backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
    for kind, value in zip(drawn, loss.tolist(), strict=True):
        losses[kind] += 0.05 * (value - losses[kind])
    if step % 200 == 0 or step == options.steps:
        mean = (sizes * losses).sum() / sizes.sum()
        print(f"step {step} of {options.steps}: loss {mean:.3f}, {time.process_time():.0f} s of CPU")
    if step % options.save_steps == 0 or step == options.steps:
        save(f"{options.out}/checkpoint-{step}")

print(f"Saved. To score the checkpoints: arcadebench run snake hf:{options.out} --clock paused")
