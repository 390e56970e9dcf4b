"""Takes the wrapping off a model's answer, and knows the words that mark it as final."""

import re

OPEN, CLOSE = "<answer>", "</answer>"  # every kind of answer tag becomes one of these, on a line of its own

_ANSWER = r"(?:final[ _-]?)?(?:answer|response|reply|output|solution|result)|final|box|choice"
_ANSWER_TAG = re.compile(
    rf"(?:<\|?|\[(?=[/A-Z]))(?i:(?:\w{{1,20}}:)?(/|end[ _](?:of[ _])?)?(?:(?:begin|start)[ _](?:of[ _])?)?(?:{_ANSWER})"
    r"(?:_start|(_end))?(?: \w++=[^<>\n]{0,100}+)?)(?:\|?>|\])"
)
_BOXED = re.compile(r"\\(?:boxed|fbox) ?\{((?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)\}")
_LATEX_TEXT = re.compile(r"\\(?:text|math)[a-z]{0,6}\{((?:[^{}]++|\{[^{}]*+\})*+)\}")
_LATEX_SPACE = re.compile(r"\\(?:begin|end)\{\w++\*?\}(?:\{[lcr]++\})?|\\(?:q?quad|[ ,;:!])|[&~]|\\(?=[{}])")
_USER_TURN = re.compile(r"<(?:\|(?:im_start\||start_header_id\||start\||turn)>|start_of_turn>|[|\uff5c])[Uu]ser\b")
_TOKEN = re.compile(
    r"<(?:[|\uff5c][\w\u2581]{1,40}[|\uff5c]?|\w{1,20}\||/?s|(?:\w{1,20}:)?(?i:eos|bos|pad|eot|special_\d++|extra_id_\d++)|(?:start|end)_of_\w{1,9})>"
    r"(?:assistant|model)?|\[(?:\|\w{1,20}\||EOS|/?INST)\]|\[e~\[|</?(?:code|pre|b|strong)>|<think ?/>"
)
_LINE_TAG = re.compile(r"</?(?:segments?|commands?|actions?|moves?|plan|tool_call|br|p|li|ul|ol) ?/?>")
_BETWEEN_TAGS = " \t\r\n$,;"

_EMPHASIS = r"[*_`# ]{0,8}+"
_NAME = (
    r"(?:(?:final|corrected|revised|actual) )?(?:answer|reply|response|output)"
    r"|(?:final|corrected|revised) (?:segments|commands|version|plan|sequence|decision|choice|solution|result)|final"
)
# It starts a sentence, so that "a draft answer:" and "not my final answer:" are no marks.
FINAL_LABEL = re.compile(
    r"(?:^\W{0,8}?(?:\d[.)] )?|(?<=[.!?,;:\u2014-]) ?)"
    rf"{_EMPHASIS}(?:(?:so|ok|okay|now|thus|therefore|here is|here['\u2019]s|here are|this is|my|the|our),? ){{0,4}}"
    rf"{_EMPHASIS}(?:{_NAME})(?: \([^()\n]{{0,40}}\)| for this \w{{1,9}})?{_EMPHASIS}"
    rf"(?:(?:is|are|will be)?{_EMPHASIS}[:\uff1a]|(?<=answer )is\b|[\u2014\u2013-] |[-=]*+$){_EMPHASIS}",
    re.IGNORECASE,
)


def unwrapped(text: str) -> str:
    """The text without its chat template's tokens, and with its answer tags made alike."""
    if "\\" in text:
        text = _BOXED.sub(_unboxed, text)
    if "<" not in text and "[" not in text:
        return text
    # A model that runs past the end of its turn goes on to write the user's.
    text = _USER_TURN.split(text, 1)[0]
    lines: list[str] = []
    position = 0
    for tag in _ANSWER_TAG.finditer(text):
        between, closes = text[position : tag.start()], bool(tag[1] or tag[2])
        if between.strip(_BETWEEN_TAGS) not in ("", r"\[", r"\("):
            lines.append(between)
        if not closes and lines[-1:] == [CLOSE]:
            lines[-1] = ""  # a box for each segment is one answer
        else:
            lines.append(CLOSE if closes else OPEN)
        position = tag.end()
    lines.append(text[position:].lstrip("$") if lines else text)
    parts = _LINE_TAG.split(_TOKEN.sub(" ", "\n".join(lines)))
    return "\n".join(filter(None, map(str.strip, parts)))


def _unboxed(box: re.Match[str]) -> str:
    rows = _LATEX_TEXT.sub(r"\1", box[1]).split("\\\\")
    return OPEN + "\n".join(_LATEX_SPACE.sub(" ", row).strip() for row in rows) + CLOSE
