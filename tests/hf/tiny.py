"""Checkpoints of a few thousand random weights, and what plain transformers makes of one request at a time."""

import functools
import itertools
import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from arcadebench.contract.adapter import as_prompt
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.snake.baselines import flood_move
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question

TEMPLATE = (
    "{% for message in messages %}<s>{{ message.role }}\n{{ message.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
_SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
_DECODER = {**_SMALL, "intermediate_size": 16, "num_key_value_heads": 1, "max_position_embeddings": 8192}
SHAPES = {
    "BertForSequenceClassification": {**_SMALL, "intermediate_size": 16, "num_labels": 1},
    "BertModel": {**_SMALL, "intermediate_size": 16},
    "LlamaForSequenceClassification": {**_DECODER, "num_labels": 1, "pad_token_id": None},
    "LlamaForCausalLM": _DECODER,
    "GPT2LMHeadModel": {**_SMALL, "n_positions": 2048},
    "MistralForCausalLM": {**_DECODER, "sliding_window": 24},
    "BloomForCausalLM": _SMALL,
    "Lfm2ForCausalLM": {**_DECODER, "layer_types": ["conv", "full_attention"]},
    "MambaForCausalLM": {"hidden_size": 16, "num_hidden_layers": 1, "initializer_range": 0.3},
    "T5ForConditionalGeneration": {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_layers": 1, "decoder_start_token_id": 0},
    "BartForConditionalGeneration": {
        **{"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
        "init_std": 0.3,
    },
}


def questions(steps=(0, 37, 111, 240, 241)):
    """Of several lengths."""
    state, asked = State(2**31), []
    while state.steps <= max(steps):
        asked += [build_question(state)] * (state.steps in steps)
        state.step(flood_move(state))
    return asked


@functools.cache
def _vocabulary():
    """Small, so that an option takes several tokens, and not all as many."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    prompts = map(as_prompt, questions())
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<pad>", "<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([Rulebook().system, *(each.system + each.prompt for each in prompts)], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def save(folder, architecture, template=TEMPLATE, seed=0, **changes):
    torch.manual_seed(seed)
    kind = getattr(transformers, architecture)
    tokens = {"vocab_size": 400, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    kind(kind.config_class(**tokens | SHAPES[architecture] | changes)).save_pretrained(folder)
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=_vocabulary(), **special)
    tokenizer.chat_template = template if architecture.endswith("CausalLM") else None
    tokenizer.save_pretrained(folder)
    return folder


def change_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


class Plain:
    """The methods as the docs word them, with no batch, padding or cache."""

    def __init__(self, source):
        config = transformers.AutoConfig.from_pretrained(source)
        self.model = getattr(transformers, config.architectures[0]).from_pretrained(source, dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)

    def tokens(self, system, prompt, reply=""):
        if not self.tokenizer.chat_template:
            return self.tokenizer(f"{system}\n\n{prompt}\n{reply}").input_ids
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        text = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return self.tokenizer(text + reply, add_special_tokens=False).input_ids

    @torch.inference_mode()
    def probabilities(self, question):
        scores = list(itertools.starmap(functools.partial(self.score, as_prompt(question)), question.options.items()))
        return torch.tensor(scores, dtype=torch.float64).softmax(0).tolist()

    def score(self, request, option, text):
        if "Classification" in type(self.model).__name__:
            return self.model(torch.tensor([self.tokenizer(text).input_ids])).logits.item()
        reply = f'{{"choice": "{option}"}}'
        if self.model.config.is_encoder_decoder:
            labels = torch.tensor([self.tokenizer(reply, add_special_tokens=False).input_ids])
            loss = self.model(torch.tensor([self.tokens(request.system, request.prompt)]), labels=labels).loss
            return -loss.item() * labels.numel()
        tokens = self.tokens(request.system, request.prompt, reply)
        logits = self.model(torch.tensor([tokens[:-1]])).logits[0]
        return logits.double().log_softmax(-1)[range(len(tokens) - 1), tokens[1:]].sum().item()

    def reply(self, system, prompt, max_tokens):
        tokens = self.tokens(system, prompt)
        written = self.model.generate(torch.tensor([tokens]), max_new_tokens=max_tokens, do_sample=False)
        return self.tokenizer.decode(written[0, len(tokens) :]).removesuffix("</s>")
