"""Each method against plain transformers, on tiny checkpoints of architectures that differ in their caches."""

import base64
import io
import types

import peft
import pytest
import torch
import transformers
from PIL import Image

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.hf.batching import Job
from arcadebench.players.hf.checkpoint import find_checkpoint
from arcadebench.players.hf.loading import load, method_for
from arcadebench.players.registry import make_player
from tests.hf import tiny

LLAMA = "LlamaForCausalLM"
CAUSAL = [name for name in tiny.SHAPES if name.endswith(("CausalLM", "LMHeadModel"))] + tiny.SEEING
UNEQUAL = [Job(b"", "Drive the robot to the dock.", "cell " * (n * 5 % 14 * 2) + str(n)) for n in range(14)]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def loaded(folder, call=None, **writing):
    checkpoint, setup = (
        find_checkpoint(str(folder)),
        (call or ("reply" if writing else "choose"), writing or {"max_tokens": 1}),
    )
    return method_for(checkpoint, setup, *load(checkpoint))


def method_name(folder, call, **options):
    return make_player(f"hf:{folder}", RunOptions(**options), call).traits.method


def texts(method, jobs):
    return [answer["text"] for answer in method.answer(jobs)]


def logs(method, jobs):
    return torch.tensor([answer["probabilities"] for answer in method.answer(jobs)]).log()


def job(question, *, alone=False):
    request = as_prompt(question)
    options = question.options.values() if alone else map(as_reply, question.options)
    return Job(b"", request.system, request.prompt, options=list(options))


def passes(method):
    """The shape of each input to the model from now on."""
    shapes = []
    method.model.get_input_embeddings().register_forward_hook(lambda _, given, __: shapes.append(given[0].shape))
    return shapes


def short(question, number):
    """The same question with less to read, and of its own length."""
    state = {"head": list(range(number * 5 % 14 * (1 + number // 12 * 4)))}
    return type(question)(
        "q", state, "Steer the snake.", {name: text[: 20 + number] for name, text in question.options.items()}
    )


@pytest.mark.parametrize("architecture", sorted(tiny.SHAPES.keys() - {"BertModel"}))
def test_probabilities_are_those_of_plain_transformers_alone_and_in_a_batch_of_14(architecture, tmp_path):
    method, plain = loaded(tiny.save(tmp_path, architecture)), tiny.Plain(tmp_path)
    questions = [short(question, number) for number, question in enumerate((tiny.questions() * 3)[:14])]
    jobs = [job(question, alone="Classification" in architecture) for question in questions]
    assert method.check(jobs[0])["fed"]
    expected = torch.tensor([plain.probabilities(question) for question in questions]).log()
    assert expected.std(0).min() > 0.01
    for given in (logs(method, jobs), torch.cat([logs(method, [each]) for each in jobs])):
        torch.testing.assert_close(given, expected, atol=1e-3, rtol=0)


def test_a_causal_model_reads_what_requests_share_once(tmp_path):
    method = loaded(tiny.save(tmp_path, LLAMA))
    shapes, jobs = passes(method), list(map(job, tiny.questions()))
    lengths = [answer["usage"]["input_tokens"] for answer in method.answer(jobs[:3]) + method.answer(jobs[3:])]
    system = len(method.tokens(jobs[0].system))
    assert sum(width > system for rows, width in shapes if rows == 1) == 1
    assert sum(rows * width for rows, width in shapes) < sum(lengths) - 2 * system


@pytest.mark.parametrize("architecture", CAUSAL)
def test_replies_are_those_of_plain_transformers_alone_and_in_a_batch_of_14(architecture, tmp_path):
    tiny.change_config(tiny.save(tmp_path, architecture), "generation_config.json", repetition_penalty=1.5)
    (tmp_path / "chat_template.jinja").write_text(tiny.TEMPLATE.replace("</s>", ""))  # so padding would be a repeat
    method, plain = loaded(tmp_path, max_tokens=8), tiny.Plain(tmp_path)
    expected = [plain.reply(each.system, each.prompt, 8) for each in UNEQUAL]
    assert len(set(expected)) > 1
    assert texts(method, UNEQUAL) == expected
    assert [texts(method, [each])[0] for each in UNEQUAL] == expected


def test_a_batch_writes_together_until_half_have_ended(tmp_path):
    tiny.change_config(tiny.save(tmp_path, LLAMA), "generation_config.json", eos_token_id=list(range(2, 30)))
    method = loaded(tmp_path, max_tokens=300)
    alone = [method.answer([each])[0] for each in UNEQUAL]
    shapes, lengths = passes(method), sorted(each["usage"]["output_tokens"] for each in alone)
    assert method.answer(UNEQUAL) == alone
    assert shapes.count((14, 1)) == lengths[6] < lengths[-1]


def test_each_games_next_request_is_read_only_from_where_it_differs(tmp_path):
    method = loaded(tiny.save(tmp_path, LLAMA), max_tokens=1)
    first, second = ([Job(b"", "Drive.", f"{game} maze " * 50 + turn) for game in "abc"] for turn in "12")
    method.answer(first)
    shapes = passes(method)
    method.answer(second)
    assert max(width for _, width in shapes) < 15


def test_a_long_reply_outgrows_the_caches_room(tmp_path):
    tiny.change_config(tiny.save(tmp_path, LLAMA), "generation_config.json", suppress_tokens=[2])
    expected = tiny.Plain(tmp_path).reply("Drive.", "Now.", 300)
    assert texts(loaded(tmp_path, max_tokens=300), [Job(b"", "Drive.", "Now.")]) == [expected]


@pytest.mark.parametrize(
    "stated",
    [
        {"num_return_sequences": 2, "num_beams": 2},
        {"return_dict_in_generate": True},
        {"cache_implementation": "static"},
        {"use_cache": False},
        {"no_repeat_ngram_size": 1},
    ],
    ids=str,
)
def test_any_generation_config_plays_the_same_in_a_batch(stated, tmp_path):
    tiny.change_config(tiny.save(tmp_path, LLAMA), "generation_config.json", **stated)
    method = loaded(tmp_path, max_tokens=20)
    assert texts(method, UNEQUAL[:4]) == [texts(method, [each])[0] for each in UNEQUAL[:4]]


def test_a_stop_string_ends_a_reply(tmp_path):
    (whole,) = texts(loaded(tiny.save(tmp_path, LLAMA), max_tokens=20), UNEQUAL[:1])
    stop = next(letter for letter in whole[3:] if letter.isascii() and letter.isalpha())
    tiny.change_config(tmp_path, "generation_config.json", stop_strings=[stop])
    (answer,) = loaded(tmp_path, max_tokens=20).answer(UNEQUAL[:1])
    assert answer["stop"] == "ok" and stop in answer["text"] and len(answer["text"]) < len(whole)


def always_writes(method, token):
    number = torch.tensor(method.tokenizer.convert_tokens_to_ids(token))
    method.model.lm_head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, number, 99))


def test_the_templates_end_of_turn_ends_a_reply_under_a_new_name_only_where_the_config_lacks_it(tmp_path):
    tiny.save(tmp_path, LLAMA, tiny.TEMPLATE.replace("</s>", "<|end|>"), added=["<|end|>"])
    always_writes(method := loaded(tmp_path, max_tokens=6), "<|end|>")
    assert [(each["text"], each["stop"]) for each in method.answer(UNEQUAL[:1])] == [("", "ok")]
    assert method_name(tmp_path, "reply") == "chat template v2"
    assert method_name(tmp_path, "choose") == "log-probabilities v1"
    tiny.change_config(tmp_path, "generation_config.json", eos_token_id=[2, 400])
    assert method_name(tmp_path, "reply") == "chat template v1"


def test_running_out_of_memory_makes_the_batch_smaller(tmp_path):
    def holds(most):
        def hook(_, given):
            if len(given[0]) > most:
                raise torch.OutOfMemoryError

        method.model.get_input_embeddings().register_forward_pre_hook(hook)

    method = loaded(tiny.save(tmp_path, LLAMA), max_tokens=4)
    expected = method.answer(UNEQUAL)
    holds(5)
    assert method.answer_some(UNEQUAL) == expected[:4]
    holds(0)
    with pytest.raises(BadInput, match="out of memory on a single request"):
        method.answer_some(UNEQUAL)


def test_on_a_cpu_the_batch_follows_the_free_memory(tmp_path, monkeypatch):
    method, sizes = loaded(tiny.save(tmp_path, LLAMA), max_tokens=1), []
    for free in (10**9, 10**5, 0):
        monkeypatch.setattr("psutil.virtual_memory", lambda free=free: types.SimpleNamespace(available=free))
        method.check(UNEQUAL[0])
        sizes.append(len(method.answer_some(UNEQUAL)))
    assert 14 == sizes[0] > sizes[1] > sizes[2] == 1


def picture(shade):
    Image.effect_mandelbrot((224, 224), (-2, -1, shade, 1), 9).convert("RGB").save(png := io.BytesIO(), "PNG")
    return base64.b64encode(png.getvalue()).decode()


@pytest.mark.parametrize("architecture", tiny.SEEING[1:])  # Mistral's processor needs torchvision
def test_a_vision_models_reply_is_that_of_plain_transformers_on_the_same_picture(architecture, tmp_path):
    method, plain = loaded(tiny.save(tmp_path, architecture), max_tokens=8), tiny.Plain(tmp_path)
    jobs = [Job(b"", each.system, each.prompt, images=[picture(n / 4)]) for n, each in enumerate(UNEQUAL)]
    # Without torchvision, transformers cannot make Qwen's processor.
    processor = method.processor() if "Qwen" in architecture else transformers.AutoProcessor.from_pretrained(tmp_path)
    expected = [plain.reply_to_picture(processor, each.system, each.prompt, each.images[0], 8) for each in jobs]
    assert texts(method, jobs) == expected == [texts(method, [each])[0] for each in jobs]
    assert len(set(texts(method, [Job(b"", "Drive.", "Now.", images=each.images) for each in jobs]))) > 1


@pytest.mark.parametrize("architecture", [LLAMA, "Qwen3VLForConditionalGeneration"])
def test_an_adapter_answers_as_its_merged_model_does(architecture, tmp_path):
    base, jobs = tiny.save(tmp_path / "base", architecture), list(map(job, tiny.questions()[:2]))
    (adapted := tiny.with_lora(base)).save_pretrained(tmp_path / "adapter")
    adapted.merge_and_unload().save_pretrained(tiny.save(tmp_path / "merged", architecture))
    folders = tmp_path / "adapter", tmp_path / "merged", base
    ours, merged, before = (logs(loaded(folder), jobs) for folder in folders)
    torch.testing.assert_close(ours, merged, atol=1e-3, rtol=0)
    assert (ours - before).abs().max() > 0.1
    ours, merged, before = (texts(loaded(folder, max_tokens=8), UNEQUAL) for folder in folders)
    assert ours == merged != before


def test_an_adapter_may_bring_a_head_or_new_tokens_or_be_a_tuned_prompt(tmp_path):
    base, question = tiny.save(tmp_path / "base", LLAMA), tiny.questions()[0]
    plain = tiny.Plain(base)
    plain.model = transformers.AutoModelForSequenceClassification.from_pretrained(base, num_labels=1)
    peft.get_peft_model(plain.model, peft.LoraConfig(task_type="SEQ_CLS")).save_pretrained(tmp_path / "head")
    (answer,) = loaded(tmp_path / "head").answer([job(question, alone=True)])
    assert answer["probabilities"] == pytest.approx(plain.probabilities(question), abs=1e-4)

    (grown := tiny.with_lora(base)).resize_token_embeddings(405)
    grown.save_pretrained(tmp_path / "grown", save_embedding_layers=True)
    assert loaded(tmp_path / "grown").model.lm_head.weight.equal(grown.lm_head.weight)

    plain, tuning = tiny.Plain(base), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=9)
    plain.model = peft.get_peft_model(plain.model, tuning).eval()
    plain.model.save_pretrained(tmp_path / "prompt")
    expected = [plain.reply(each.system, each.prompt, 8) for each in UNEQUAL[:3]]
    assert texts(loaded(tmp_path / "prompt", max_tokens=8), UNEQUAL[:3]) == expected


def test_an_adapters_identity_covers_its_base_and_the_tokenizer_that_it_borrows(tmp_path):
    base, adapter = tiny.save(tmp_path / "base", LLAMA), tmp_path / "job" / "checkpoint-1"
    tiny.with_lora(base).save_pretrained(adapter)
    seen = [find_checkpoint(str(adapter))]
    tiny.save(base, LLAMA, seed=1)
    seen.append(find_checkpoint(str(adapter)))
    tiny.Plain(base).tokenizer.save_pretrained(adapter.parent)
    seen.append(find_checkpoint(str(adapter)))
    (adapter.parent / "chat_template.jinja").write_text("Other. " + tiny.TEMPLATE)
    seen.append(find_checkpoint(str(adapter)))
    assert len({each.revision for each in seen}) == 4
    assert loaded(adapter).check(Job(b"", "a", "b", options=["c"]))["fed"].startswith("Other. ")
    tiny.with_lora(base).save_pretrained(adapter.parent)
    assert find_checkpoint(str(adapter)).revision == seen[-1].revision


THINK = tiny.TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
CHANNELS = (
    "{% for m in messages %}{% if m.thinking %}<s>assistant<|channel|>analysis<|message|>{{ m.thinking }}<|end|>"
    "{% endif %}<s>{{ m.role }}{% if m.role == 'assistant' %}<|channel|>final{% endif %}<|message|>{{ m.content }}</s>"
    "{% endfor %}{% if add_generation_prompt %}<s>assistant{% endif %}"
)


@pytest.mark.parametrize(
    ("template", "closing"), [(THINK, "</think>\n\n"), (CHANNELS, "<|end|><s>assistant<|channel|>final<|message|>")]
)
def test_a_model_that_must_think_is_scored_after_its_reasoning(template, closing, tmp_path):
    method, plain = loaded(tiny.save(tmp_path, LLAMA, template), "choose", max_tokens=6), tiny.Plain(tmp_path)
    questions = tiny.questions()[:3]
    for question, answer in zip(questions, method.answer(list(map(job, questions))), strict=True):
        request = as_prompt(question)
        assert answer["reasoning"] == plain.reply(request.system, request.prompt, 6) != ""
        expected = plain.probabilities(question, answer["reasoning"] + closing)
        torch.testing.assert_close(
            torch.tensor(answer["probabilities"]).log(), torch.tensor(expected).log(), atol=1e-3, rtol=0
        )
    assert method_name(tmp_path, "choose", max_tokens=6) == "log-probabilities after reasoning v1"


def test_reasoning_ends_where_the_model_closes_it(tmp_path):
    method = loaded(tiny.save(tmp_path, LLAMA, THINK, added=["</think>"]), "choose", max_tokens=50)
    always_writes(method, "</think>")
    (answer,) = method.answer([job(tiny.questions()[0])])
    assert (answer["reasoning"], answer["usage"]["output_tokens"]) == ("", 1)


def test_thinking_that_can_be_switched_off_is(tmp_path):
    template = THINK.replace("<think>\n", "<think>{% if enable_thinking is false %}</think>{% endif %}")
    assert method_name(tiny.save(tmp_path, LLAMA, template), "choose") == "log-probabilities v1"
    assert loaded(tmp_path).check(job(tiny.questions()[0]))["fed"].endswith("<think></think>")


def test_the_date_in_a_template_is_fixed(tmp_path):
    tiny.save(tmp_path, LLAMA, "{{ strftime_now('%Y-%m-%d') }}" + tiny.TEMPLATE)
    assert loaded(tmp_path, max_tokens=1).check(UNEQUAL[0])["fed"].startswith("2025-01-01<s>")
    assert [method_name(tmp_path, call) for call in ("choose", "reply")] == ["log-probabilities v2", "chat template v2"]


def test_a_template_need_only_work_on_real_requests_and_its_errors_are_named_as_its_own(tmp_path):
    template = "{{ messages[0].content }}{{ messages[-1].content.split('Options:')[1].strip() }}"
    method = loaded(tiny.save(tmp_path, LLAMA, template))
    assert method.answer([job(tiny.questions()[0])])
    with pytest.raises(BadInput, match="chat template failed on a request: UndefinedError"):
        method.check(UNEQUAL[0])
    with pytest.raises(BadInput, match="opens a reasoning block"):
        loaded(tiny.save(tmp_path, LLAMA, template + "<think>")).check(job(tiny.questions()[0]))


def test_a_reply_ends_at_its_end_token_or_says_that_it_was_cut_off(tmp_path):
    method, asked = loaded(tiny.save(tmp_path, LLAMA), max_tokens=6), [Job(b"", "Drive.", "Now.")]
    (cut,) = method.answer(asked)
    assert (cut["stop"], cut["usage"]["output_tokens"]) == ("length", 6)
    always_writes(method, "</s>")
    (ended,) = method.answer(asked)
    assert (ended["text"], ended["stop"], ended["usage"]["output_tokens"]) == ("", "ok", 1)


def test_writing_stops_when_its_request_is_cancelled(tmp_path):
    method = loaded(tiny.save(tmp_path, LLAMA), max_tokens=500)
    shapes = passes(method)
    method.answer([Job(b"", "Drive.", "Now.", cancelled=True)])
    assert len(shapes) <= 2


@pytest.mark.parametrize(
    ("sampling", "fewest", "most"),
    [
        ({}, 1, 1),
        ({"temperature": 0}, 1, 1),
        ({"temperature": 50.0, "top_p": 0}, 1, 1),
        ({"temperature": 50.0}, 51, 200),
    ],
)
def test_sampling_is_applied_as_given_and_nothing_is_added(sampling, fewest, most, tmp_path):
    method = loaded(tiny.save(tmp_path, LLAMA), max_tokens=1, **sampling)
    assert fewest <= len({answer["text"] for answer in method.answer([Job(b"", "Drive.", "Now.")] * 200)}) <= most


@pytest.mark.parametrize(
    "on_system", ["{{ raise_exception('System role not supported') }}", ""], ids=["refused", "dropped"]
)
def test_a_template_that_takes_no_system_message_still_gets_its_text(on_system, tmp_path):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}HERE{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    template = template.replace("HERE", on_system)
    method = loaded(tiny.save(tmp_path, LLAMA, template))
    assert method.request_text(Job(b"", "Rules.", "Board.")) == ("[Rules.\n\nBoard.]", True)
    remembering = method.request_text(Job(b"", "Rules.", "Now.", [("Before.", "Up.")]))
    assert remembering == ("[Rules.\n\nBefore.][Up.][Now.]", True)


def test_a_request_may_fill_the_positions_but_not_pass_them(tmp_path):
    asked = job(tiny.questions()[0])
    tokens = max(map(len, loaded(tiny.save(tmp_path, "GPT2LMHeadModel")).encode(asked)))
    assert loaded(tiny.save(tmp_path, "GPT2LMHeadModel", n_positions=tokens)).answer([asked])
    with pytest.raises(BadInput, match=f"takes {tokens:,} tokens, and the model has only {tokens - 1:,} positions"):
        loaded(tiny.save(tmp_path, "GPT2LMHeadModel", n_positions=tokens - 1)).answer([asked])


def test_a_score_that_is_no_number_is_no_choice(tmp_path):
    method = loaded(tiny.save(tmp_path, "BertForSequenceClassification"))
    method.model.classifier.bias.fill_(float("nan"))
    with pytest.raises(BadInput, match="no number"):
        method.answer([job(tiny.questions()[0], alone=True)])


def test_saving_into_the_folder_does_not_change_a_model_that_is_playing(tmp_path):
    method, asked = loaded(tiny.save(tmp_path, "BertForSequenceClassification")), [job(tiny.questions()[0], alone=True)]
    before = method.answer(asked)
    tiny.save(tmp_path, "BertForSequenceClassification", seed=1)
    assert method.answer(asked) == before != loaded(tmp_path).answer(asked)


def test_what_does_not_fit_together_is_refused_with_its_cause(tmp_path):
    asked = job(tiny.questions()[0])
    with pytest.raises(BadInput, match="400 tokens, and its embeddings only 300 rows"):
        loaded(tiny.save(tmp_path / "small", LLAMA, vocab_size=300)).check(asked)
    asked.history = [(asked.prompt, "up")] * 20
    with pytest.raises(BadInput, match="Lower --history"):
        loaded(base := tiny.save(tmp_path / "base", LLAMA)).check(asked)
    tiny.with_lora(base).save_pretrained(tmp_path / "adapter")
    tiny.change_config(tmp_path / "adapter", "adapter_config.json", target_modules=["q_proj", "k_proj", "v_proj"])
    with pytest.raises(RuntimeError, match="k_proj"):
        loaded(tmp_path / "adapter")
    torch.save(torch.compile(tiny.Plain(base).model).state_dict(), base / "pytorch_model.bin")
    (base / "model.safetensors").unlink()
    with pytest.raises(BadInput, match="saved from a compiled model"):
        loaded(base)
