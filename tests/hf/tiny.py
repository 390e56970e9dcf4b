"""Checkpoints of a few thousand random weights, and what plain transformers makes of one request at a time."""

import copy
import functools
import json

import peft
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from arcadebench.contract.adapter import as_prompt, as_reply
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
_TOKENS = {"vocab_size": 400, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_TEXT = {**_DECODER, **_TOKENS, "vocab_size": 408, "head_dim": 8}
_SIGHT = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 16}
_SIGHT |= {"patch_size": 14, "initializer_range": 0.3}
_QWEN_TOKENS = {"image_token_id": 400, "vision_start_token_id": 401, "vision_end_token_id": 402, "video_token_id": 403}
SHAPES = {
    "BertForSequenceClassification": {**_SMALL, "intermediate_size": 16, "num_labels": 1},
    "BertModel": {**_SMALL, "intermediate_size": 16},
    "LlamaForSequenceClassification": {**_DECODER, "num_labels": 1, "pad_token_id": None},
    "LlamaForCausalLM": _DECODER,
    "GPT2LMHeadModel": {**_SMALL, "n_positions": 2048},
    "MistralForCausalLM": {**_DECODER, "sliding_window": 24},
    "BloomForCausalLM": _SMALL,
    "Lfm2ForCausalLM": {**_DECODER, "layer_types": ["conv", "full_attention"]},
    "MambaForCausalLM": {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "initializer_range": 0.3,
        "tie_word_embeddings": False,
    },
    "GPTNeoForCausalLM": {
        **{"hidden_size": 16, "num_layers": 2, "num_heads": 2, "initializer_range": 0.3},
        **{"attention_types": [[["global", "local"], 1]], "window_size": 24},
    },
    "MptForCausalLM": {"d_model": 16, "n_heads": 2, "n_layers": 2, "initializer_range": 0.3},
    "RwkvForCausalLM": {"hidden_size": 16, "num_hidden_layers": 2, "context_length": 2048},
    "RecurrentGemmaForCausalLM": {
        **_DECODER,
        "lru_width": 16,
        "block_types": ["recurrent", "attention"],
        "tie_word_embeddings": False,
    },
    "Phi3ForCausalLM": {  # with LongRoPE, whose switch falls among the lengths of the tests' replies
        **_DECODER,
        "original_max_position_embeddings": 70,
        "rope_parameters": {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4},
    },
    "Mistral3ForConditionalGeneration": {
        "text_config": {**_TEXT, "model_type": "mistral", "sliding_window": None},
        "vision_config": {**_SMALL, "model_type": "pixtral", "intermediate_size": 16, "patch_size": 14, "head_dim": 8},
        "image_token_index": 400,
    },
    "LlavaForConditionalGeneration": {
        "text_config": {**_TEXT, "model_type": "llama"},
        "vision_config": {**_SMALL, "intermediate_size": 16, "patch_size": 14, "image_size": 56},
        "image_token_index": 400,
    },
    "Qwen3VLForConditionalGeneration": {
        "text_config": {**_TEXT, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        "vision_config": {**_SIGHT, "deepstack_visual_indexes": [0]},
        **_QWEN_TOKENS,
    },
    "Qwen2_5_VLForConditionalGeneration": {
        "text_config": {**_TEXT, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        "vision_config": {**_SIGHT, "fullatt_block_indexes": [0]},
        **_QWEN_TOKENS,
    },
    "T5ForConditionalGeneration": {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_layers": 1, "decoder_start_token_id": 0},
    "BartForConditionalGeneration": {
        **{"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
        "init_std": 0.3,
    },
}
SEEING = [name for name, shape in SHAPES.items() if "vision_config" in shape]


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


def save(folder, architecture, template=TEMPLATE, seed=0, added=(), **changes):
    torch.manual_seed(seed)
    kind, shape = getattr(transformers, architecture), copy.deepcopy(SHAPES[architecture])
    tokens = {} if architecture in SEEING else _TOKENS | {"vocab_size": 400 + len(added)}
    kind(kind.config_class(**tokens | shape | changes)).save_pretrained(folder)
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=_vocabulary(), **special)
    tokenizer.add_tokens(list(added), special_tokens=True)
    tokenizer.chat_template = template if architecture.endswith("CausalLM") else None
    if architecture in SEEING:
        _add_sight(folder, architecture, tokenizer)
    tokenizer.save_pretrained(folder)
    return folder


def _add_sight(folder, architecture, tokenizer):
    """Writes the processor's files as those on the Hub are, since making Qwen's own needs torchvision."""
    if architecture.startswith("Qwen"):
        added = ["<|image_pad|>", "<|vision_start|>", "<|vision_end|>", "<|video_pad|>"]
        picture, own = "<|vision_start|><|image_pad|><|vision_end|>", {}
        sizes = {"image_processor_type": "Qwen2VLImageProcessor", "size": {"shortest_edge": 784, "longest_edge": 12544}}
    else:
        added, picture, own = ["<image>"], "<image>", {"patch_size": 14, "vision_feature_select_strategy": "full"}
        sizes = {"image_processor_type": "CLIPImageProcessor", "size": 56, "crop_size": 56}
    tokenizer.add_tokens(added, special_tokens=True)
    parts = f"{{% for part in message.content %}}{{{{ part.text or '{picture}' }}}}{{% endfor %}}"
    either = f"{{% if message.content is string %}}{{{{ message.content }}}}{{% else %}}{parts}{{% endif %}}"
    tokenizer.chat_template = TEMPLATE.replace("{{ message.content }}", either)
    (folder / "preprocessor_config.json").write_text(json.dumps(sizes | {"patch_size": 14}))
    (folder / "processor_config.json").write_text(json.dumps(own))


def with_lora(source, **changes):
    """The model in that folder with an adapter that already changes its answers."""
    options = {"r": 2, "target_modules": ["q_proj", "v_proj"], "init_lora_weights": False, "task_type": "CAUSAL_LM"}
    return peft.get_peft_model(Plain(source).model, peft.LoraConfig(**options | changes))


def train_with_lora(folder, callbacks=(), **changes):
    """Leaves `base`, and `job` with the adapters `checkpoint-2` to `checkpoint-10`. Gives each step's loss."""
    base = save(folder / "base", "LlamaForCausalLM", attention_dropout=0.1)
    model, tokenizer = with_lora(base, lora_dropout=0.1), transformers.AutoTokenizer.from_pretrained(base)
    rows = torch.tensor(tokenizer(as_prompt(questions()[0]).prompt).input_ids[:160]).view(10, 16)
    options = {"max_steps": 10, "save_steps": 2, "logging_steps": 1, "learning_rate": 0.05, "disable_tqdm": True}
    options |= {"per_device_train_batch_size": 2, "use_cpu": True, "report_to": "none"}
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(folder / "job", **options | changes),
        train_dataset=[{"input_ids": row, "labels": row} for row in rows],
        processing_class=tokenizer,
        callbacks=list(callbacks),
    )
    trainer.train()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def change_config(folder, name="config.json", **changes):
    file = folder / name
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
    def probabilities(self, question, before=""):
        scores = [self.score(as_prompt(question), *option, before) for option in question.options.items()]
        return torch.tensor(scores, dtype=torch.float64).softmax(0).tolist()

    def score(self, request, option, text, before):
        if "Classification" in type(self.model).__name__:
            return self.model(torch.tensor([self.tokenizer(text).input_ids])).logits.item()
        reply = f'{before}{{"choice": "{option}"}}'
        if self.model.config.is_encoder_decoder:
            labels = torch.tensor([self.tokenizer(reply, add_special_tokens=False).input_ids])
            loss = self.model(torch.tensor([self.tokens(request.system, request.prompt)]), labels=labels).loss
            return -loss.item() * labels.numel()
        return self.log_probability(self.tokens(request.system, request.prompt, reply))

    def log_probability(self, tokens):
        logits = self.model(torch.tensor([tokens[:-1]]), use_cache=False).logits[0]
        return logits.double().log_softmax(-1)[range(len(tokens) - 1), tokens[1:]].sum().item()

    def reply(self, system, prompt, max_tokens):
        tokens = self.tokens(system, prompt)
        given = torch.tensor([tokens])
        written = self.model.generate(
            input_ids=given, attention_mask=torch.ones_like(given), max_new_tokens=max_tokens, do_sample=False
        )
        return self.tokenizer.decode(written[0, len(tokens) :]).removesuffix(self.tokenizer.eos_token)

    def reply_to_picture(self, processor, system, prompt, png, max_tokens):
        content = [{"type": "image", "base64": png}, {"type": "text", "text": prompt}]
        messages = [
            {"role": "system", "content": [{"type": "text", "text": system}]},
            {"role": "user", "content": content},
        ]
        options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = processor.apply_chat_template(messages, **options)
        written = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return self.tokenizer.decode(written[0, inputs["input_ids"].shape[1] :]).removesuffix(self.tokenizer.eos_token)

    @torch.inference_mode()
    def probabilities_after(self, messages, options):
        text = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        rows = self.tokenizer([text + as_reply(each) for each in options], add_special_tokens=False).input_ids
        return torch.tensor(list(map(self.log_probability, rows)), dtype=torch.float64).softmax(0).tolist()
