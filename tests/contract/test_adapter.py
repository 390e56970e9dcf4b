import pytest

from arcadebench.contract.adapter import as_prompt, as_reply, choice_schema, read_option
from arcadebench.contract.player import Answer, Prompt
from arcadebench.games.snake.engine import State
from arcadebench.games.snake.question import build_question
from tests.players.asking import QUESTION

PINNED = """\
State:
{
 "board": [
  "#H#"
 ],
 "step": 3
}

Options:
- up: free
- left: wall
- down: apple

Reply with exactly one of these JSON objects, and nothing else:
{"choice": "up"}
{"choice": "left"}
{"choice": "down"}"""
NO_CHOICE = [  # to any version of the reader
    "",
    "Do not go left",
    "left or up",
    "upward",
    '{"choice": "right"}',
    '{"choice": ["up"]}',
    '{"choice": "up',
    '{"choice": "up" or "left"}',
    '{"choice": "up", "choice": "left"}',
]


def chosen(reply, version, question=QUESTION):
    return read_option(question.options, Answer(text=reply), version)


def test_the_text_is_pinned_since_a_change_needs_a_new_snake_prompt_version():
    assert as_prompt(QUESTION) == Prompt("Which way?", PINNED)
    assert as_reply("up") == '{"choice": "up"}'
    assert choice_schema(QUESTION) == {
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": ["down", "left", "up"]}},
        "required": ["choice"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize("dress", ["{}", "```json\n{}\n```", "**{}**", "`{}`", "I pick:\r\n{}\r\nGood luck!"])
def test_every_example_in_the_prompt_parses(dress):
    question = build_question(State(1))
    examples = as_prompt(question).prompt.splitlines()[-3:]
    assert [chosen(dress.format(example), 1, question) for example in examples] == list(question.options)


@pytest.mark.parametrize(
    "reply",
    [
        "left",
        " **Left**.\n",
        '{ "choice" :\n" LEFT " }',
        '{"why": "up is a dead end", "choice": "left"}',
        '{"choice": "left"} so {"choice":"left"}',
        '<think>{"choice": "up"}</think>{"choice": "left"}',
        '{"choice": "up"}</think>left',
    ],
)
def test_a_reply_with_one_meaning_is_read(reply):
    assert chosen(reply, 1) == "left"


@pytest.mark.parametrize(
    "reply",
    [
        *NO_CHOICE,
        '{"choice": "up"} no, wait: {"choice": "left"}',
        '{"choice": "up"} no, wait: {"choice": left}',
        '<think>{"choice": "up"}',
        '<think>{"choice": "up"}</think>',
        PINNED,
        pytest.param("{" * 100_000, id="braces"),
        pytest.param('{"choice": ' + "[" * 100_000 + "}", id="deep"),
    ],
)
def test_anything_else_is_never_guessed_at(reply):
    assert chosen(reply, 1) is None


UP, LEFT, DOWN = map(as_reply, ("up", "left", "down"))


@pytest.mark.parametrize(
    "reply",
    [
        DOWN,
        " **Down**.\n",
        '{ "choice" :\n" DOWN " }',
        f"{LEFT}\nWait, that is worse. Final answer:\n{DOWN}",
        f"{UP} no, wait: {DOWN}",
        f"{UP}\n{DOWN}",
        f"{UP}\nNo.\ndown",
        f"[THINK]Maybe {LEFT}? No.[/THINK]down",
        f"[THINK]Maybe {LEFT}? No.[/THINK]{DOWN}",
        f"<thought>Maybe {LEFT}? No.</thought>{DOWN}",
        f"<|channel|>analysis<|message|>Maybe {LEFT}? No.<|end|><|start|>assistant<|channel|>final<|message|>{DOWN}",
        f"analysisMaybe {LEFT}.assistantfinaldown",
        f"<|channel>thought\n{LEFT}<channel|>down<turn|>",
        f"thought\nMaybe {LEFT}? No.down",
        f"{DOWN}<reasoning>{LEFT}",
        '{"choice": "down", "scores": {"down": 1, "right": 0}}',
        f'{{"options": [{UP}, {LEFT}], "choice": "down", "why": "not {{this}}"}}',
        '{"reasoning": "Not {\\"choice\\": \\"up\\"}.", "choice": "down"}',
        f'{{"answer": {DOWN}}}',
        f'{{"snake": {DOWN}}}',
        f"[{DOWN}]",
        f"{{{DOWN}}}",
        "{'choice': 'down',}",
        "```json\r\n{\r\n  choice: down\r\n}\r\n```",
        "down<|im_end|>",
        "<answer>down</answer>",
        "The apple is below.\n$\\boxed{\\text{down}}$",
        f"\\boxed{{{DOWN}}}",
        "<|begin_of_box|>down<|end_of_box|>",
        f"{UP} hits a wall.\n**Final answer:** down",
        "Answer: down (towards the apple)",
        "### Answer\n\nDown",
        "Choice: down",
        f"{DOWN}\nDirection: up",
        f"{DOWN}\nThe answer is clear: up is blocked",
        f"{UP}\nFinal answer: I will move **down**.",
        "down\n\nThe apple is below.",
        f"Final answer: {DOWN}\nI thought of {UP} too.",
        f"<answer>{DOWN}</answer> {UP} is worse.",
        f"Final answer: {UP}\nWait, no: {DOWN}",
        f"{DOWN}, and not {UP}",
        f"{DOWN}\nAnswer: it is better than going up",
        f"{PINNED}\n\nI pick {DOWN}",
        f"{UP}\nThat hits a wall, so {DOWN}",
        f"{UP}\nThat hits a wall. I choose {DOWN} because it is free.",
        f"{UP}\n{DOWN} is better.",
        f"{UP}\nSorry, I meant {DOWN} here.",
        f"If I send {DOWN} I would get the apple.",
        f"{UP} hits a wall, but {DOWN} is safe.",
    ],
)
def test_versions_2_and_3_take_the_last_choice(reply):
    assert chosen(reply, 2) == chosen(reply, 3) == "down"


@pytest.mark.parametrize(
    "reply",
    [
        *NO_CHOICE,
        f"{UP} or {LEFT}",
        f"[{UP}, {LEFT}]",
        f'{UP} no, wait: {{"choice": "le',
        f'{UP} no, wait: {{"choice": "right"}}',
        f"{UP}\nFinal answer: left looks safer",
        f"{UP}\nFinal answer:",
        f"{UP}\nNo, that is wrong.",
        f'{{"rejected": {UP}}}',
        f"<seed:think>{UP}",
        f"analysisMaybe {UP}",
        "**Up**\nfree\n**Left**",
        PINNED,
        pytest.param("{" * 100_000, id="braces"),
        pytest.param('{"choice": ' + "[" * 100_000 + "}", id="deep"),
    ],
)
def test_versions_2_and_3_never_guess(reply):
    assert chosen(reply, 2) is chosen(reply, 3) is None


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        (f"{DOWN}\nIf I sent {LEFT} I would hit the wall.", "down"),
        (f"{DOWN}\nIf I send {LEFT} I hit the wall.", "down"),
        (f"```json\n{DOWN}\n```\nGoing with {LEFT} hits the wall.", "down"),
        (f"down\nThe other option was {LEFT}.", "down"),
        (f"{DOWN}\nIf I sent\n{LEFT}\nI would hit the wall.", "down"),
        (f"{DOWN}\nNext turn I will do:\n{LEFT}", "down"),
        (f"<|role|>assistant<|body|>{DOWN}<|end|><|role|>reasoning<|body|>\n{LEFT}", "down"),
        (f"<|start_of_role|>reasoning<|end_of_role|>\n{LEFT}", None),
        (f"{DOWN}\nOr, if that is too tight:\n{LEFT}", None),
        (f"{LEFT}\nSorry, I meant down.", None),
    ],
)
def test_version_3_plays_no_choice_that_is_only_mentioned(reply, choice):
    assert (chosen(reply, 2), chosen(reply, 3)) == ("left", choice)
