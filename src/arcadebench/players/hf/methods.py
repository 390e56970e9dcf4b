"""What all methods share, and the two that need no cache. No answer depends on what shares its batch."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import starmap
from typing import Any

import psutil
import torch

from arcadebench.contract.player import Exchanged, Prompt
from arcadebench.errors import BadInput
from arcadebench.players.hf.batching import Job
from arcadebench.players.hf.template import FIXED_DATE, Template, joined, rendered
from arcadebench.util.text import count

Tokens = list[int]
Answers = list[dict[str, Any]]


class Method:
    may_think = False
    max_tokens = 0  # that it writes

    def __init__(self, model: Any, tokenizer: Any, template: Template, processor: Callable[[], Any] | None) -> None:
        self.model, self.tokenizer, self.template = model, tokenizer, template
        self.processor: Any = processor and cache(processor)
        self.config = model.config.get_text_config()
        self._positions = getattr(self.config, "max_position_embeddings", None) or -1  # T5 has none
        self._vocabulary = len(model.get_input_embeddings().weight)
        self.most = 256  # requests in a batch

    def encode(self, job: Job) -> list[Tokens]:
        """The rows that the model reads for this request."""
        raise NotImplementedError

    def answer(self, jobs: Sequence[Job]) -> Answers:
        raise NotImplementedError

    def check(self, job: Job) -> dict[str, Any]:
        """Also sizes the batch on a CPU, where the system would end a process that ran out of memory."""
        tokens = sum(map(len, self.encode(job))) + self.max_tokens
        if self.model.device.type == "cpu":  # two copies of each layer's keys and values may take half of what is free
            config, heads = self.config, getattr(self.config, "num_key_value_heads", None)
            width = config.hidden_size * heads // config.num_attention_heads if heads else config.hidden_size
            each = 8 * tokens * config.num_hidden_layers * width * self.model.dtype.itemsize
            self.most = max(1, min(self.most, psutil.virtual_memory().available // each))
        text, is_joined = self.request_text(job) if job.prompt else ("\n".join(job.options), False)
        return {"fed": text, "joined": is_joined}

    def answer_some(self, jobs: Sequence[Job]) -> Answers:
        while jobs := jobs[: self.most]:
            try:
                with torch.no_grad():
                    return self.answer(jobs)
            except torch.OutOfMemoryError:
                self.most = len(jobs) * 2 // 3
        raise BadInput("The device runs out of memory on a single request. Free some, or use a smaller model.")

    def hardware(self) -> str:
        device, precision = self.model.device, str(self.model.dtype).removeprefix("torch.")
        if device.type == "cpu":
            name = torch.cpu.get_capabilities().get("cpu_name", "CPU")
            return f"{name} CPU, {count(torch.get_num_threads(), 'thread')}, {precision}"
        return f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device.type} GPU, {precision}"

    def must_fit(self, job: Job, rows: list[Tokens], written: int = 0) -> list[Tokens]:
        """`written` is how many tokens the model may add."""
        if 0 < self._positions < (tokens := (read := max(map(len, rows))) + written):
            what = f"takes {read:,}" if read > self._positions else f"and its reply may take {tokens:,}"
            lower = " or ".join(["--max-tokens"] * (read < self._positions) + ["--history"] * bool(job.history))
            advice = f" Lower {lower}." if lower else ""
            raise BadInput(f"A request {what} tokens, and the model has only {self._positions:,} positions.{advice}")
        if max(max(row, default=0) for row in rows) >= self._vocabulary:  # spare tokens do no harm until one is used
            raise BadInput(
                f"Its tokenizer has {len(self.tokenizer):,} tokens, and its embeddings only {self._vocabulary:,} rows. "
                "Save the model after resize_token_embeddings, or with the tokenizer that it was trained with."
            )
        if len(rows) > 1 and all(row == rows[0] for row in rows):
            raise BadInput("Its tokenizer cannot tell the options apart. Was the tokenizer saved with the model?")
        return rows

    def padded(self, rows: Sequence[Tokens], filler: int = 0, side: str = "right") -> torch.Tensor:
        padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, filler, side)
        return padded.to(self.model.device, torch.long)

    def masked(self, rows: Sequence[Tokens], filler: int = 0, side: str = "right") -> dict[str, torch.Tensor]:
        mask = self.padded([[1] * len(row) for row in rows], 0, side)
        return {"input_ids": self.padded(rows, filler, side), "attention_mask": mask}

    def request_text(self, job: Job) -> tuple[str, bool]:
        """Through the chat template, if there is one, and whether the system text was joined to the user's."""
        messages = Prompt(job.system, job.prompt, history=tuple(starmap(Exchanged, job.history))).messages()
        if not self.template.text:
            return "".join(message["content"] + "\n" for message in joined(messages)), True
        text = FIXED_DATE + ((job.images and self.processor().chat_template) or self.template.text)
        options = {} if self.may_think else {"enable_thinking": False}
        apply = self.tokenizer.apply_chat_template
        render = partial(apply, chat_template=text, tokenize=False, add_generation_prompt=True, **options)
        return rendered(render, messages, bool(self.processor), len(job.images))

    def tokens(self, text: str) -> Tokens:
        """A chat template writes its own special tokens."""
        tokens: Tokens = self.tokenizer(text, add_special_tokens=not self.template.text)["input_ids"]
        return tokens


def choices(scores: torch.Tensor, jobs: Sequence[Job], tokens: Iterable[int]) -> Answers:
    """`scores` has one for each option of each job in turn."""
    shares = [part.softmax(0) for part in scores.cpu().double().split([len(job.options) for job in jobs])]
    if any(part.isnan().any() for part in shares):
        raise BadInput("The model gives an option a score that is no number. It may have diverged in training.")
    return [
        {"probabilities": part.tolist(), "usage": {"input_tokens": read, "output_tokens": 0}}
        for part, read in zip(shares, tokens, strict=True)
    ]


def log_probability(logits: torch.Tensor, tokens: Tokens) -> torch.Tensor:
    return logits[: len(tokens)].float().log_softmax(-1)[range(len(tokens)), tokens].sum()


class Classifier(Method):
    """Scores each option's text alone."""

    def encode(self, job: Job) -> list[Tokens]:
        return self.must_fit(job, self.tokenizer(job.options)["input_ids"])

    def answer(self, jobs: Sequence[Job]) -> Answers:
        encoded = list(map(self.encode, jobs))
        rows, filler = [row for options in encoded for row in options], self.config.pad_token_id
        # A decoder finds the end of a text by the padding token, so one without it takes a text at a time.
        batches = [[row] for row in rows] if filler is None else [rows]
        scores = torch.cat([self.model(**self.masked(batch, filler or 0)).logits[:, 0] for batch in batches])
        return choices(scores, jobs, [sum(map(len, options)) for options in encoded])


class Seq2SeqScorer(Method):
    """Encodes each request once, and decodes all its options together."""

    def encode(self, job: Job) -> list[Tokens]:
        options = self.must_fit(job, self.tokenizer(job.options, add_special_tokens=False)["input_ids"])
        return self.must_fit(job, [self.tokens(self.request_text(job)[0])]) + options

    def answer(self, jobs: Sequence[Job]) -> Answers:
        encoded = list(map(self.encode, jobs))
        owners = [number for number, rows in enumerate(encoded) for _ in rows[1:]]
        replies = [row for rows in encoded for row in rows[1:]]
        inputs = self.masked([rows[0] for rows in encoded], self.tokenizer.pad_token_id or 0)
        read = self.model.get_encoder()(**inputs)
        logits = self.model(
            encoder_outputs=type(read)(last_hidden_state=read.last_hidden_state[owners]),
            attention_mask=inputs["attention_mask"][owners],
            labels=self.padded(replies),
            use_cache=False,
        ).logits
        return choices(torch.stack(list(map(log_probability, logits, replies))), jobs, [len(r[0]) for r in encoded])
