"""A reply's segments as readers 1 and 2 read them. Only stored runs use these, so what they give may never change."""

from dataclasses import replace
from itertools import accumulate

from arcadebench.games.micromouse.protocol.reading.line import FENCE, PAUSED, Limits, read_line
from arcadebench.games.micromouse.protocol.reply import (
    DRAFT,
    LATER,
    PARTLY,
    SEVERAL,
    WORKING,
    Group,
    Reading,
    Unclear,
    driven,
    read_groups,
)
from arcadebench.reading import cues
from arcadebench.reading.reasoning import without_think_tags


def read_1(text: str) -> Reading:
    """Every line outside think tags that is a segment."""
    lines = [" ".join(line.split()) for line in without_think_tags(text).splitlines()]
    found = [(line, read_line(line, PAUSED)) for line in lines if line and not FENCE.fullmatch(line)]
    reading = driven((written for _, written in found if written), PAUSED)
    reading.skipped = [line for line, written in found if not written]
    return reading


def read_2(text: str, limits: Limits = PAUSED) -> Reading:
    """All groups if they fit in the reply's time, and otherwise those that the words between them leave standing."""
    return read_groups(text, limits, _choose_2)


def _choose_2(groups: list[Group], tail: Group, limits: Limits, remarks: list[str]) -> list[Group]:
    groups = _marked(groups, remarks)
    fits = sum(group.steps for group in groups) <= limits.steps and not any(group.broken for group in groups)
    return _by_time(
        _by_words(groups if fits else _without_working(groups, remarks), fits, limits, remarks), limits, remarks
    )


def _marked(groups: list[Group], remarks: list[str]) -> list[Group]:
    """The groups of the last part that is marked as final, and any correction after it. With no mark, all of them."""
    last_controlled = max((n for n, group in enumerate(groups) if group.controlled), default=0)
    # A boxed time in the working-out marks no answer.
    marks = [
        group.mark for n, group in enumerate(groups) if group.inside and (group.controlled or n >= last_controlled)
    ]
    if not marks:
        return groups
    first = next(n for n, group in enumerate(groups) if group.mark == marks[-1])
    remarks += [DRAFT] * bool(first)
    kept, within = [groups[first]], True
    for group in groups[first + 1 :]:
        if not group.inside and cues.CORRECTION.search(group.words) and not cues.LATER.search(group.last_sentence):
            kept, within = [group], True
            remarks.append(DRAFT)
        elif within and group.inside == kept[0].inside and not cues.COMMENT.search(group.words):
            kept.append(group)
        else:
            within = False
            remarks.append(LATER)
    return kept


def _without_working(groups: list[Group], remarks: list[str]) -> list[Group]:
    """Drops groups that name no control, unless they are brought in as the answer. Their words pass to the next."""
    if not any(group.controlled for group in groups):
        return groups
    kept, lead = [], []
    for group in groups:
        lead += group.lead
        coasts = (
            not group.sums
            and group is groups[-1]
            and (cues.CORRECTION.search(group.words) or cues.ANSWER.search(group.words))
        )
        if group.controlled or coasts:
            kept.append(replace(group, lead=lead))
            lead = []
        else:
            remarks.append(WORKING)
    return kept


def _by_words(groups: list[Group], fits: bool, limits: Limits, remarks: list[str]) -> list[Group]:
    """Drops what the words between groups set aside. While all fit, only words with no other meaning count."""
    kept, before, steps, later = [groups[0]], groups[0].segments, groups[0].steps, False
    drafting = bool(cues.DRAFT.fullmatch(groups[0].last_sentence))
    for group in groups[1:]:
        words, sentence = group.words, group.last_sentence
        goes_on = bool(cues.GOES_ON.match(sentence))
        answers = bool(cues.ANSWER.search(words))
        reworded = answers or not (group.plain and kept[0].plain)
        restates = (
            not goes_on and group.segments == before and (steps >= limits.steps or (reworded and len(before) > 1))
        )
        replaces = restates or bool(cues.RETRACTION.search(words)) or (drafting and bool(words) and not goes_on)
        if not fits and not replaces:
            full = steps >= limits.steps
            replaces = answers or bool(
                cues.CORRECTION.search(words) or (full and not goes_on and cues.BETTER.search(sentence))
            )
            postponed = _postponed(sentence, replaces, full) or (goes_on and full and not replaces)
            replaces, later = replaces and not postponed, later or postponed
        if replaces:
            kept, before, steps, later, drafting = [], [], 0, False, bool(cues.DRAFT.fullmatch(sentence))
            remarks += [DRAFT] * (not restates)
        if later:
            remarks.append(LATER)
            continue
        kept.append(group)
        before += group.segments
        steps += group.steps
    return kept


def _postponed(sentence: str, corrects: bool, full: bool) -> bool:
    """Whether a sentence brings in a later turn. In a correction or with time left, "next turn" may be a corner."""
    if not corrects:
        later = cues.LATER.search(sentence)
        return bool(later and (full or "turn" not in later[0] or cues.OPENS_LATER.match(sentence)))
    if cues.LATER.search(sentence) and sentence.endswith(":") and not cues.OPENS_LATER.match(sentence):
        raise Unclear(SEVERAL)
    return bool(cues.OPENS_LATER.match(sentence))


def _by_time(groups: list[Group], limits: Limits, remarks: list[str]) -> list[Group]:
    """Refuses groups that cannot be one answer, when no words say which of them is."""
    if groups[0].broken and not groups[-1].broken and groups[-1].steps >= limits.steps and len(groups) == 2:
        return groups[1:]
    totals = list(accumulate(group.steps for group in groups))
    whole = next((n for n, total in enumerate(totals, 1) if total >= limits.steps), len(groups))
    if whole < len(groups) and groups[0].inside and cues.OTHER_WAY.search(groups[whole].words):
        groups = groups[:whole]  # an alternative to the marked answer
        remarks.append(LATER)
    if any(group.broken for group in groups):
        raise Unclear(PARTLY)
    offers_choice = totals[-1] > limits.steps and any(cues.OTHER_WAY.search(group.words) for group in groups[1:])
    if whole < len(groups) or offers_choice:
        raise Unclear(SEVERAL)
    return groups
