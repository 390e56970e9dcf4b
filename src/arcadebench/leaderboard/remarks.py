"""What is said of a run beside its score: why it has no rank, and what else a reader must know."""

import json

from arcadebench.contract.mode import Mode
from arcadebench.contract.tables import Remark
from arcadebench.store.run import Run
from arcadebench.util.text import excerpt

_CUSTOM = Remark("custom boards", "It played boards of its own choice, so its score does not compare.")
_OLDER = Remark("an older version of the rules or prompt", "The rules or the request have changed since it played.")
_SELF_REPORTED = Remark("self-reported", "It was sent in. The replays prove its score, but not who played.")
_TRAINED = Remark("trained on the game", "Its submitter trained it on this game, so it is no general model.")
_ADAPTED = Remark(
    "chat model, through the adapter", "A chat model was given the options as text, and its reply was read as a choice."
)
_OLDER_READER = Remark(
    "older reader: some replies are now read differently",
    "Today's code would drive some of its replies another way. Its score is as it was played.",
)
_DAMAGED = Remark(
    "resumed from a damaged journal", "It was stopped, and some saved answers were lost and asked for again."
)


def reasons_for_no_rank(run: Run, *, on: Mode | None = None, as_played: bool = False) -> list[Remark]:
    """On that mode's leaderboard, or else on its own.

    `as_played` overlooks a later change of version, after which an old submission must still stand.
    A reference player never ranks, so it gets only the reason that keeps its score from comparing.
    """
    mode, identity = run.mode, run.identity
    if identity.reference:
        return _shortfall(run)
    is_current = (identity.rules_version, identity.prompt_version) == mode.newest()[:2]
    elsewhere = mode.unranked_on_main if on and on.leaderboard != mode.leaderboard else None
    reasons = [
        elsewhere and Remark(elsewhere, "Its mode has a leaderboard of its own, and it can rank only there."),
        mode.unranked and Remark(mode.unranked, "It was played in a mode that has no ranks."),
        run.scorer.unranked([played.result for played in run.counted]),
        None if is_current or as_played else _OLDER,
        run.flaw and Remark(run.flaw, "Part of its record is gone, so games may have been picked."),
    ]
    return _shortfall(run) + [reason for reason in reasons if reason]


def _shortfall(run: Run) -> list[Remark]:
    """How its boards differ from those that a rank needs."""
    if run.identity.suite.kind == "custom":
        return [_CUSTOM]
    needed = run.game.ranking_games
    finished = len({played.origin.position for played in run.counted} & {*range(needed)})
    text, meaning = f"{finished} of {needed}", "It has not played every game that a rank needs."
    return [Remark(text, meaning, in_full=f"played {text} games")] if finished < needed else []


def marks_of(run: Run, repeats: int) -> list[Remark]:
    repeated = f"mean of {repeats} repeats", "It played each board that many times, and the score is their mean."
    aborted = f"{run.aborted} aborted", "An outage cut that many games short. They were played again, and do not count."
    marks = {
        _SELF_REPORTED: run.standing == "self-reported",
        _TRAINED: run.trained,
        Remark(*repeated): repeats > 1,
        Remark(run.game.foreign_mark, "Another harness asked the questions, in other words than ours."): run.foreign,
        _ADAPTED: run.identity.adapted,
        _OLDER_READER: any(game.read_differently for game in run.played),
        _DAMAGED: run.damaged,
        Remark(*aborted): run.aborted > 0,
    }
    meaning = "A sampling option that the run set, in place of the server's default."
    return [Remark(words, meaning) for words in sampling_words(run)] + [mark for mark in marks if marks[mark]]


def set_up_of(run: Run) -> str | None:
    """For a model that the harness ran itself: which one, how it was asked, and on what."""
    parts = run.model, run.identity.method, run.hardware and f"on {run.hardware}"
    return ", ".join(excerpt(part) for part in parts if part) if run.identity.method else None


def sampling_words(run: Run) -> list[str]:
    return [
        f"{name.replace('_', ' ')} {excerpt(json.dumps(value), 120)}" for name, value in run.identity.sampling.items()
    ]
