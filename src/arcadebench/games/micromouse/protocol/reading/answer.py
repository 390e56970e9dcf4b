"""Reader 3's choice among a reply's groups. It reads them in order, and the words before each say what it is."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal

from arcadebench.games.micromouse.protocol.reading import groups as why
from arcadebench.games.micromouse.protocol.reading.groups import Group, Unclear
from arcadebench.games.micromouse.protocol.reading.line import Limits, Segment
from arcadebench.reading import cues

Role = Literal["adds", "replaces", "follows the answer", "rivals"]


def answer_groups(groups: list[Group], tail: Group, limits: Limits, remarks: list[str]) -> list[Group]:
    if cues.admits_mistake(tail.words):
        raise Unclear(why.WITHDRAWN)
    first, *others = _meant(groups, tail, limits, remarks)
    kept, before, steps, ended, rivalled = [first], first.segments, first.steps, False, False
    for group in others:
        role = _role(group, kept, before, steps, limits)
        if role == "replaces":
            remarks += [why.DRAFT] * (group.segments != before)
            kept, before, steps, ended, rivalled = [group], group.segments, group.steps, False, False
        elif ended or role == "follows the answer":
            remarks.append(why.LATER)
            ended = True
        else:
            kept.append(group)
            before += group.segments
            steps += group.steps
            rivalled |= role == "rivals"
    if any(group.broken for group in kept):
        raise Unclear(why.PARTLY)
    if rivalled:
        raise Unclear(why.SEVERAL)
    return kept


def _meant(groups: list[Group], tail: Group, limits: Limits, remarks: list[str]) -> list[Group]:
    """Drops working-out, and groups that are only supposed, unless nothing else is left. Their words pass on."""
    fits = sum(group.steps for group in groups) <= limits.steps
    coasting = (fits and not any(cues.replaces(group.words) for group in groups[1:])) or not any(
        group.controlled for group in groups
    )
    meant, lead, notes = [], [], []
    for group, after in pairwise([*groups, tail]):
        lead += group.lead
        answers = after is tail and (group.inside or (not group.sums and cues.replaces(group.words)))
        if cues.only_mentions(group.last_sentence, after.words):
            notes.append(why.MENTIONED)
        elif not (group.controlled or coasting or answers):
            notes.append(why.WORKING)
        else:
            meant.append(replace(group, lead=lead))
            lead = []
    remarks += notes if meant else []
    return meant or groups


def _role(group: Group, kept: list[Group], before: list[Segment], steps: int, limits: Limits) -> Role:
    """`before` and `steps` are the kept groups' segments and their length."""
    full, overflows = steps >= limits.steps, steps + group.steps > limits.steps
    words, sentence, marked = group.words, group.last_sentence, kept[0].inside
    goes_on = cues.goes_on(sentence)
    restates = group.segments == before and (full or (len(before) > 1 and not (group.plain and kept[0].plain)))
    after_draft = words and cues.DRAFT.fullmatch(kept[0].last_sentence)
    after_fragment = len(kept) == 1 and kept[0].broken and group.steps >= limits.steps and not group.broken

    if (group.inside and group.mark != kept[0].mark) or after_fragment or ((restates or after_draft) and not goes_on):
        return "replaces"
    if cues.NEXT_REPLY.match(sentence) or (overflows and cues.OPENS_LATER.match(sentence)):
        return "follows the answer"
    if marked and (not group.inside or cues.COMMENT.search(words)) and not cues.corrects(words):
        return "follows the answer"
    if cues.replaces(words) or (full and not goes_on and cues.PREFERS.search(sentence)):
        return "rivals" if cues.LATER.search(sentence) and sentence.endswith(":") else "replaces"
    if full and (goes_on or cues.LATER.search(sentence)):
        return "follows the answer"
    if cues.offers(words) and not goes_on:
        return "follows the answer" if marked else "rivals"
    spaced_out = len(kept) > 1 and not words and steps + group.steps < 2 * limits.steps  # one list, with blank lines
    return "rivals" if full and not spaced_out else "adds"
