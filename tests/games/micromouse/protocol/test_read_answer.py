import random
from functools import cache
from itertools import pairwise

import pytest

from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.protocol import reply as told
from arcadebench.games.micromouse.protocol.old_reply import read_1, read_2
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.reply import read_answer, write_segment
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from examples.micromouse_endpoint import reply
from tests.games.micromouse import reply_cases as cases
from tests.games.micromouse.reply_cases import AB, JA, JB, A, B, D
from tests.games.micromouse.reply_forms import DRAFTS, FORMS, LAYOUTS, MARKS, REASONING

PROSE = [
    "My analysis: the corridor runs east.",
    "It is better to keep some speed, and not to wait.",
    "The final corner is at (4,2) [see the map].",
    "At t=0.3 I reach x=2.5; that is fine.",
    "speed^2 / grip < 0.5, so {radius} holds",
]


def driven(reading):
    return "\n".join(map(write_segment, reading.segments))


@pytest.mark.parametrize("text", cases.ANSWERED)
def test_the_answer_is_driven(text):
    assert driven(read_answer(text)) == driven(read_2(text)) == AB


@pytest.mark.parametrize(
    ("text", "remarks"),
    [(text, []) for text in cases.UNREADABLE]
    + [(text, [getattr(told, why)]) for why in ("PARTLY", "SEVERAL", "WITHDRAWN") for text in getattr(cases, why)],
)
def test_nothing_is_driven_where_the_answer_is_unclear(text, remarks):
    reading = read_answer(text)
    assert (reading.segments, reading.remarks) == ([], remarks)


@pytest.mark.parametrize(
    ("text", "segments", "remarks"),
    [
        (f"<think>{D}</think>{AB}", AB, []),
        (f"{D}\nWait, better:\n{A}", A, [told.DRAFT]),
        (f"t=0.2 brake=1\nFinal answer:\n{A}", A, [told.DRAFT]),
        (f"t=0.2 brake=1\nThat's wrong.\n{A}", A, [told.DRAFT]),
        (f"Draft:\nt=0.2 brake=1\nWith more speed:\n{A}", A, [told.DRAFT]),
        (f"{D}\nFinal answer:\nt=0.5\nt=0.5", "t=0.5\nt=0.5", [told.DRAFT]),
        (f"{D}\nActually, just coast:\nt=0.5", "t=0.5", [told.DRAFT]),
        (f"{AB}\nWait, check the time:\nt = 0.45 s\nGood.", AB, [told.WORKING]),
        (f"{AB}\nNext turn:\n{D}", AB, [told.LATER]),
        (f"t = 0.45 s\nSo:\n{AB}", AB, [told.WORKING]),
        (f"Step 1: t=0.2 brake=1\nStep 2: {A}\n\nt=0.2 brake=1\n{A}", f"t=0.2 brake=1\n{A}", []),
    ],
)
def test_the_model_is_told_what_was_set_aside(text, segments, remarks):
    reading = read_answer(text)
    assert (driven(reading), reading.remarks) == (segments, remarks)


@pytest.mark.parametrize(
    "text",
    [
        "t=2 throttle=7 steer=-3\nt=0 throttle=-1 drift=2",
        "t=0.4\nt=0.4\nt=0.4\nt=0.4",
        f"{AB}\n{D}",
        f"{A}\nt=0.3 steer=1\n\n{B}",
        f"Final answer:\n```text\n{AB}\n```\nDone.",
        f"{A}\nt=0.3 gas=1\n# t=0.3 throttle=1\nsteer=1\n{B}",
        f'{JA},\n{{"t": 0.3, "steer": null}}\n{JB}',
        f"Maybe: t=0.1 brake=1\n{A}\nlook\nnote: east",
        f"t = 0.2 s\nSo:\n{A}",
        f"Plan: {A}\n\n{A}",
        f"speed: 1.2\nsteer: 0\n\n{AB}",
        f"|  S  |\n+---+ |\n{AB}",
        f'I am at {{"x": 1}} or [1, 2].\n{AB}',
    ],
)
def test_plain_lines_and_prose_read_as_in_version_1(text):
    assert read_answer(text) == read_1(text)


@pytest.mark.parametrize("length", cases.LENGTHS)
@pytest.mark.parametrize(("text", "segments", "remark"), cases.OF_ANY_LENGTH)
def test_the_words_decide_whatever_the_length(text, segments, remark, length):
    limits, left, right = cases.LENGTHS[length]
    reading = read_answer(text.format(left=left, right=right), limits)
    assert driven(reading) == segments.format(right=right)
    assert reading.remarks == ([getattr(told, remark)] if remark else [])


@pytest.mark.parametrize("words", cases.STEP_BY_STEP)
def test_a_reply_may_explain_itself_step_by_step(words):
    for limits in (PAUSED, REAL_TIME):
        assert driven(read_answer(f"{A}\n{words}\n{B}", limits)) == AB


def test_a_list_with_blank_lines_is_cut_at_the_second():
    reading = read_answer(f"{A}\n\n{B}\n\nt=0.2 brake=1")
    assert (driven(reading), reading.cut) == (AB, ["segment 3 dropped"])


GO, TURN = "t=1.5 throttle=1", "t=0.8 throttle=0.5 steer=0.6"
JGO, JTURN = '{"t": 1.5, "throttle": 1}', '{"t": 0.8, "throttle": 0.5, "steer": 0.6}'


@pytest.mark.parametrize(
    ("text", "look", "note"),
    [
        (f"{GO}\n{TURN}", None, None),
        (f"{GO}\nlook\n{TURN}\nnote: east to (4,2), then south", 1, "east to (4,2), then south"),
        (f"look\n\n{GO}\nlook\n{TURN}", 0, None),
        (f"{GO}\n{TURN}\n\n**LOOK**\n\n**Note:** east", 2, "east"),
        (f"1. {GO}\n2. look # now\n3. {TURN}", 1, None),
        (f"{GO}\nLook at the wall.\n{TURN}", None, None),
        (f"t = 0.45 s\n{GO}\nt=2\n{TURN}", None, None),
        (f"{GO}\nnote: t=1 brake=1; t=2 brake=1\n{TURN}", None, "t=1 brake=1; t=2 brake=1"),
        (f"{GO}\n{TURN}\nnote: Final answer: [{JA}]", None, f"Final answer: [{JA}]"),
        (f"{GO}\n{TURN}\nnote: <answer>{A}</answer>", None, A),
        (f"{GO}\n{TURN}\nnote:\neast, then south", None, "east, then south"),
        (f"{GO}\n{TURN}\nnote:", None, ""),
        (f"note: old\n{GO}\n{TURN}\nnote: {'n' * 600}", None, "n" * 500),
        (f"look\n{D}\nnote: stop\nFinal answer:\n{GO}\n{TURN}", None, None),
        (f"t=6 brake=1\nlook\nnote: stop\nWait, better:\nlook\n{GO}\n{TURN}\nnote: go", 0, "go"),
        (f"note: east\nFinal answer:\n{GO}\n{TURN}", None, "east"),
        (f"Final answer: look\n{GO}\n{TURN}", 0, None),
        (f"<answer>{GO}\n{TURN}</answer>\nnote: east", None, "east"),
        (f"<think>\nlook\nnote: no\n</think>{GO}\n{TURN}", None, None),
        (f"{GO}; look; {TURN}; note: a; b", 1, "a; b"),
        (f"Step 1: {GO}\nStep 2: look\nStep 3: {TURN}", 1, None),
        (f'{{"segments": [{JGO}, "look", {JTURN}], "note": "{A}"}}', 1, A),
        (f'[{JGO}, {{"look": true}}, {JTURN}, {{"note": "east"}}]', 1, "east"),
        (f'[{JGO}, {{"action": "look"}}, {JTURN}]', 1, None),
        (f'[{{"t": 1.5, "throttle": 1, "look": true}}, {JTURN}]', 1, None),
        (f'{{"segments": [{JGO}, {JTURN}], "look": 1, "note": null}}', 1, None),
        ("- t: 1.5\n  throttle: 1\n- look\n- t: 0.8\n  throttle: 0.5\n  steer: 0.6\nnote: east (4,2)", 1, "east (4,2)"),
        (
            "t=1.5\nthrottle=1\nlook\nt=0.8\nthrottle=0.5\nsteer=0.6\nnote: |\n  east\n  t=1 brake=1",
            1,
            "east t=1 brake=1",
        ),
        ("| t | throttle | steer |\n|-|-|-|\n| 1.5 | 1 | 0 |\n| look | | |\n| 0.8 | 0.5 | 0.6 |", 1, None),
    ],
)
def test_real_time_reads_a_look_and_a_note(text, look, note):
    reading = read_answer(text, REAL_TIME)
    assert (driven(reading), reading.look, reading.note) == (f"{GO}\n{TURN}", look, note)


@pytest.mark.parametrize(
    "text", ["note: east", "t=2\nnote: east", '{"note": "east"}', f"t=6 brake=1\n\n{GO}\nnote: east"]
)
def test_a_note_is_kept_when_nothing_is_driven(text):
    reading = read_answer(text, REAL_TIME)
    assert (reading.segments, reading.note) == ([], "east")


def test_real_time_clamps_and_cuts_at_six_seconds():
    reading = read_answer("t=9 throttle=0\nt=1 brake=1\nlook", REAL_TIME)
    assert (driven(reading), reading.clamped, reading.cut) == ("t=6", ["t=9 to 6"], ["segment 2 dropped"])
    assert reading.look == 1


@cache
def example_replies():
    turns, replies = Rulebook().start(load_set()[0]), []
    while not turns.end:
        request = Rulebook().request(turns)
        replies.append(reply(request.system, request.prompt))
        turns.take(Answer(text=replies[-1]))
    assert turns.end == "dock"
    return replies


@pytest.mark.parametrize("form", FORMS)
def test_the_example_driver_reads_alike_in_every_form(form):
    for plain in example_replies():
        assert read_answer(FORMS[form](plain)).segments == read_1(plain).segments


def random_reply(dice):
    twentieths = sorted({0, 10, 20, *dice.sample(range(20), dice.randint(0, 3))})
    return "\n".join(
        f"t={(end - start) / 20} throttle={dice.randint(1, 100) / 100} steer={dice.randint(-100, 100) / 100}"
        for start, end in pairwise(twentieths)
    )


def test_no_mix_of_forms_drives_a_draft_or_part_of_an_answer():
    dice = random.Random(1)

    def dressed(text, forms):
        return dice.choice(list(forms.values()))(text)

    for _ in range(1500):
        plain = random_reply(dice)
        text = dressed(plain, LAYOUTS)
        draft = dressed(random_reply(dice), LAYOUTS)
        how = dice.choice(["alone", "marked", "corrected", "drafted", "unsaid"])
        text = {
            "alone": text,
            "marked": f"{draft}\n{dice.choice(PROSE)}\n{dressed(text, MARKS)}",
            "corrected": f"{draft}\n{dice.choice(['Wait, no.', 'Actually:', 'Better:'])}\n{text}",
            "drafted": dressed(text, DRAFTS),
            "unsaid": f"{draft}\n\n{text}",
        }[how]
        text = dressed(f"{dice.choice(PROSE)}\n{text}\n{dice.choice(PROSE)}", REASONING | {"none": str})
        assert read_answer(text).segments == ([] if how == "unsaid" else read_1(plain).segments), text


@pytest.mark.parametrize("form", [form for form in LAYOUTS if form.startswith(("json", "python"))])
def test_json_that_stops_anywhere_is_driven_whole_or_not_at_all(form):
    text = LAYOUTS[form](AB)
    assert {driven(read_answer(text[:end])) for end in range(len(text) + 1)} == {"", AB}


@pytest.mark.parametrize("filler", ["{", "[", '{"a":', '["', "<", "<think></think>", " ", "9", "t=", "| ", "\\boxed{"])
def test_a_long_hostile_line_hides_no_marked_answer(filler):
    assert driven(read_answer(f"{filler * 20_000}\nFinal answer:\n{A}\n{B}")) == AB
