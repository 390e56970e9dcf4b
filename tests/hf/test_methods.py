"""Each method against plain transformers, on tiny checkpoints of architectures that differ in their caches."""

import pytest
import torch

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.errors import BadInput
from arcadebench.players.hf.host import Job
from arcadebench.players.hf.loading import load
from tests.hf import tiny

CAUSAL = [name for name in tiny.SHAPES if name.endswith("CausalLM")]


def loaded(folder, **writing):
    return load(str(folder), "main", "Classification" in (folder / "config.json").read_text(), writing or None)[0]


def job(question, *, alone=False):
    request = as_prompt(question)
    options = question.options.values() if alone else map(as_reply, question.options)
    return Job(b"", request.system, request.prompt, options=list(options))


def passes(method):
    """The shape of each input to the model from now on."""
    shapes = []
    method.model.get_input_embeddings().register_forward_hook(lambda _, given, __: shapes.append(given[0].shape))
    return shapes


@pytest.mark.parametrize("architecture", sorted(tiny.SHAPES.keys() - {"BertModel"}))
def test_probabilities_are_those_of_plain_transformers_whatever_shares_the_batch(architecture, tmp_path):
    method, plain = loaded(tiny.save(tmp_path, architecture)), tiny.Plain(tmp_path)
    questions = tiny.questions()
    jobs = [job(question, alone="Classification" in architecture) for question in questions]
    expected = torch.tensor([plain.probabilities(question) for question in questions]).log()
    assert expected.std(0).min() > 0.01
    for answers in (method.answer(jobs), [method.answer([each])[0] for each in jobs], method.answer(jobs[::-1])[::-1]):
        given = torch.tensor([answer["probabilities"] for answer in answers]).log()
        torch.testing.assert_close(given, expected, atol=1e-3, rtol=0)


def test_a_causal_model_reads_the_instructions_once_and_each_request_once(tmp_path):
    method = loaded(tiny.save(tmp_path, "LlamaForCausalLM"))
    shapes, jobs = passes(method), list(map(job, tiny.questions()[:2]))
    first, _ = (method.answer([each])[0]["usage"]["input_tokens"] for each in jobs)
    assert [rows for rows, _ in shapes] == [1, 1, 3, 1, 3]
    assert shapes[0][1] + shapes[1][1] == first - 1 and shapes[0][1] > len(method.tokenizer(jobs[0].system).input_ids)
    assert shapes[2][1] < 10


@pytest.mark.parametrize("architecture", CAUSAL)
def test_replies_are_those_of_plain_transformers_whatever_shares_the_batch(architecture, tmp_path):
    method, plain = loaded(tiny.save(tmp_path, architecture), max_tokens=12), tiny.Plain(tmp_path)
    jobs = [Job(b"", "Drive the robot to the dock.", "cell " * length + str(length)) for length in (3, 40, 17)]
    expected = [plain.reply(each.system, each.prompt, 12) for each in jobs]
    assert all(expected)
    assert [answer["text"] for answer in method.answer(jobs)] == expected
    assert [method.answer([each])[0]["text"] for each in jobs] == expected


def test_a_reply_ends_at_its_end_token_or_says_that_it_was_cut_off(tmp_path):
    method, asked = loaded(tiny.save(tmp_path, "LlamaForCausalLM"), max_tokens=6), [Job(b"", "Drive.", "Now.")]
    (cut,) = method.answer(asked)
    assert (cut["stop"], cut["usage"]["output_tokens"]) == ("length", 6)
    method.model.lm_head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, torch.tensor(2), 99))
    (ended,) = method.answer(asked)
    assert (ended["text"], ended["stop"], ended["usage"]["output_tokens"]) == ("", "ok", 1)


def test_writing_stops_when_its_request_is_cancelled(tmp_path):
    method = loaded(tiny.save(tmp_path, "LlamaForCausalLM"), max_tokens=500)
    shapes = passes(method)
    method.answer([Job(b"", "Drive.", "Now.", cancelled=True)])
    assert len(shapes) <= 3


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
    method = loaded(tiny.save(tmp_path, "LlamaForCausalLM"), max_tokens=1, **sampling)
    assert fewest <= len({answer["text"] for answer in method.answer([Job(b"", "Drive.", "Now.")] * 200)}) <= most


@pytest.mark.parametrize(
    "on_system", ["{{ raise_exception('System role not supported') }}", ""], ids=["refused", "dropped"]
)
def test_a_template_that_takes_no_system_message_still_gets_its_text(on_system, tmp_path):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}HERE{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    template = template.replace("HERE", on_system)
    method = loaded(tiny.save(tmp_path, "LlamaForCausalLM", template))
    assert method.request_text(Job(b"", "Rules.", "Board.")) == "[Rules.\n\nBoard.]"
    remembering = method.request_text(Job(b"", "Rules.", "Now.", [("Before.", "Up.")]))
    assert remembering == "[Rules.\n\nBefore.][Up.][Now.]"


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
