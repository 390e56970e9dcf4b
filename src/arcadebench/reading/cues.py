"""The English words by which a reply says how one answer in it relates to another."""

import re

_FLAGS = re.IGNORECASE | re.MULTILINE
SENTENCE_START = r"(?:^|(?<=[.!?;:\u2014] ))\W{0,4}(?:(?:but|oh|ok|okay|so|hmm|and),? ){0,2}"
# Words that take back what came before, whatever else they might mean.
RETRACTION = re.compile(
    r"\b(?:(?:scratch|scrap|ignore|disregard|forget|discard) (?:that|the above|those)(?: \w{1,9})?[.,:;!]"
    r"|(?<!if )(?:that|this|the above)(?:['\u2019]s| is| was) (?:wrong|incorrect|a mistake)"
    r"|let me (?:redo|start over|start again|try again))",
    re.IGNORECASE,
)
# "Wait, ..." corrects, and "wait for the wall" or "for better grip" does not.
CORRECTION = re.compile(
    rf"{RETRACTION.pattern}"
    rf"|{SENTENCE_START}(?:(?:wait|(?<![:?] )no|nope|sorry|hold on|correction|fix|fixed|rather)[*_]{{0,2}}"
    r"(?: ?[.,:;!\u2014\u2013-]| (?:no|that|i)\b|$)|(?:actually|oops|revising)\b"
    r"|(?:revised|corrected|updated|improved)(?:\W{0,3}$|\W{0,2}:| (?:plan|segment|version|sequence|command|answer))"
    r"|(?:even |much |a )?better\b(?! (?:grip|traction|control|to|than)\b))"
    r"|\b(?:(?:better|safer)[*_]{0,2}:|(?:is|be) better[.,:!]|better (?:plan|idea|version|option|approach|way)\b"
    r"|instead\b(?! of)|on second thought|second (?:attempt|try)|try again"
    r"|let(?: me|['\u2019]s| us) (?:revise|correct that|fix|reconsider|rethink|recompute|recalculate|refine))",
    re.IGNORECASE | re.MULTILINE,
)
ANSWER = re.compile(
    r"\b(?:my (?:final )?(?:reply|answer|response|move|output)\b(?! for the next)|final (?:answer|reply)"
    r"|here(?: is| are|['\u2019]s) (?:my|the) (?:\w{1,9} )?(?:segments|commands|sequence)\b(?! for the next)"
    r"|(?:i|i will|i['\u2019]ll|i['\u2019]m|let['\u2019]s) go(?:ing)? with\b"
    r"|(?:put|putting) (?:it|this|them)(?: all)? together|in summary|to summari[sz]e|for now[,:]"
    r"|(?:summary|altogether|all together|combined|this (?:turn|reply))\W{0,2}:)"
    r"|^\W{0,6}(?:(?-i:Segments|Commands|SEGMENTS)|summary)\W{0,4}$",
    _FLAGS,
)
_LATER_WORDS = (
    r"(?:(?:next|following|subsequent|future|later) (?:turns?|repl(?:y|ies)|seconds?|requests?|rounds?|time|response)\b"
    r"|(?:turn|reply|second) after\b|later[,:]|after this (?:turn|reply|second))"
)
LATER = re.compile(rf"\b{_LATER_WORDS}", _FLAGS)
OPENS_LATER = re.compile(
    rf"\W{{0,6}}(?:(?:and|then|for|in|on|the|my|plan),? ){{0,4}}{_LATER_WORDS}(?! (?:is|lies|comes|at) )", _FLAGS
)
GOES_ON = re.compile(
    r"\W{0,6}(?:and )?(?:then|next|after(?:wards?)?|finally|lastly|followed by|continu\w{1,3})\b", _FLAGS
)
OTHER_WAY = re.compile(rf"{SENTENCE_START}(?:or\b|alternative|another option|option [b-d2-4]\b)", _FLAGS)
DRAFT = re.compile(
    r"\W{0,6}(?:(?:a|my|first|rough) ){0,2}(?:draft(?: \w{1,9})?|(?:first|initial) (?:idea|attempt|try|thought|guess)"
    r"|(?:last|previous) reply(?: was| drove)?|drove [\d.]{1,5} s)\W{0,4}",
    _FLAGS,
)
BETTER = re.compile(r"\bbetter to\b", _FLAGS)
COMMENT = re.compile(r"^\W{0,6}(?:explanation|reasoning|rationale|why|breakdown)\W{0,4}$", _FLAGS)
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) ")
_AFTER_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )")

# What follows is reader 3's alone.
_MISTAKE = re.compile(r"\b(?:i meant|make that\b|a typo\b)", _FLAGS)
PREFERS = re.compile(r"\b(?:better to|for now|my move)\b", _FLAGS)  # a correction only if there is no time left
# With time left, "the next turn" may be a corner, and "the next second" a part of this reply.
NEXT_REPLY = re.compile(
    r"(?!.*the next turn,? (?:steer|turn|brake|drift|slow|ease))"
    r"\W{0,6}(?:(?:and|then|for|in|on|the|my|plan|planned|what|i|i['\u2019]ll|will|would|do|send|this),? ){0,6}"
    r"(?:(?:next|following|subsequent|later) (?:turn|reply|request|round|time|response|message)s?"
    r"|(?:turn|reply) after|after this (?:turn|reply))\b(?! (?:is|lies|comes|at) )",
    _FLAGS,
)
_OWNS_UP = re.compile(r"\bmy (?:mistake|bad)\b|\bapologi[ez]", _FLAGS)
_ALSO = re.compile(
    r"\W{0,6}(?:(?:wait|actually|oh|sorry)\W{1,3})?(?:and )?(?:then|also|after that|again|repeat|once more)\b", _FLAGS
)
_OFFERS = re.compile(
    r"\W{0,6}(?:(?:but|so|and),? )?"
    r"(?:or\b(?!\W{1,3}(?:even )?(?:better|rather))|(?:an |as an )?alternative|another option|option [b-d2-4]\b"
    r"|(?:otherwise|else|plan b|fallback|(?:i|we|you) (?:could|might) (?:also|instead)"
    r"|(?:if|in case)\b.{0,80}?\b(?:too|not|\w{2,6}['\u2019]t|fails?|wrong|prefer|want|rather|needed))\b(?!.*[.!?]$))",
    _FLAGS,
)
_SUPPOSES = re.compile(
    r"\W{0,6}(?:but )?(?:if|had i|were i|suppose|supposing)\b(?!.*\b(?:then|next|now|also)\b).*[^.!?]$", _FLAGS
)
_WOULD = re.compile(r"\W{0,6}(?:[\w']{1,12} ){0,3}?(?:would|could|might|\w{1,3}['\u2019]d)\b", _FLAGS)
_REJECTS = re.compile(
    r"(?:(?:^|[,;] )\W{0,4}(?:(?:and|but|do|i will) )?(?:not|never|avoid|rejected)|\b(?:instead of|rather than))"
    r"(?: send| use)?(?: this| these)?[\s*`:]*+\Z",
    _FLAGS,
)


def sentences(words: str) -> list[str]:
    return _SENTENCE_END.split(words)


def goes_on(sentence: str) -> bool:
    return bool(GOES_ON.match(sentence) or _ALSO.match(sentence))


def offers(words: str) -> bool:
    """Whether these words bring in an alternative."""
    return any(map(_OFFERS.match, sentences(words)))


def corrects(words: str) -> bool:
    """Whether these words take back what came before. "Then brake instead:" and "Or, safer:" do not."""
    said = "".join(each for each in _AFTER_SENTENCE.split(words) if not (goes_on(each) or offers(each)))
    return bool(RETRACTION.search(words)) or any(cue.search(said) for cue in (CORRECTION, _MISTAKE, _OWNS_UP))


def admits_mistake(tail: str) -> bool:
    """Whether the words after the last answer open by taking it back, as in "Sorry, I meant right"."""
    return bool(_MISTAKE.search(tail[:30]))


def replaces(words: str) -> bool:
    """Whether these words bring in a correction, or the answer itself."""
    return corrects(words) or bool(ANSWER.search(PREFERS.sub("", words)))


def only_mentions(sentence: str, after: str) -> bool:
    """Whether what stands between these words is rejected or supposed, as in "If I sent ... I would crash"."""
    return bool(_REJECTS.search(sentence[-200:]) or (_SUPPOSES.match(sentence) and _WOULD.match(after)))
