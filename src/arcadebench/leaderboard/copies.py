"""Finds the runs that play or are named like another, and tells a copy from an honest match."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from arcadebench.contract.likeness import Likeness
from arcadebench.contract.records import REFERENCE_PREFIX
from arcadebench.contract.tables import Remark
from arcadebench.store.recordings import Played
from arcadebench.store.run import Run
from arcadebench.util.names import looks
from arcadebench.util.text import count

# Shares of a run's counted games, so that games which earn nothing cannot water a copy down.
_MARKED = 0.1
_REFUSED = 0.8

_PLAYS_ALIKE = "Its moves match another player's, which an honest model's may."
_NAMED_ALIKE = "Its name could be mistaken for another row's."

_Sketch = tuple[int, ...]


def resemblances(runs: Sequence[Run], names: Sequence[str]) -> list[list[Remark]]:
    """The marks of each submitted run on one leaderboard. A stranger's entry cannot put a mark on an official one."""
    games = [[] if run.identity.reference or run.standing == "local" else run.counted for run in runs]
    strangers = {number for number, run in enumerate(runs) if run.standing == "self-reported"}
    marks = []
    for number, (alike, namesakes) in enumerate(zip(_alike_runs(games), look_alikes(runs), strict=True)):
        ignored = {number, *strangers} if runs[number].standing == "official" else {number}
        others = [[names[other] for other in found if other not in ignored] for found in alike]
        references = [
            [REFERENCE_PREFIX + name for name in game.likeness.follows or game.likeness.learned]
            for game in games[number]
        ]
        # Where two reference players agree, the game counts for the one that the whole run is more like.
        likeliest = _commonest(references)
        plays = [_mark([[likeliest] if likeliest in found else found[:1] for found in references]), _mark(others)]
        named = [
            Remark(f"its name looks like {names[other]}", _NAMED_ALIKE) for other in namesakes if other not in ignored
        ]
        marks.append([*filter(None, plays), *named[:1]])
    return marks


def copied_reference(run: Run) -> str | None:
    """Says whose games these are, if they are reference players' and no honest model would have played them."""
    games = run.counted
    followed = [game.likeness for game in games if game.likeness.follows]
    if not _is_copy([likeness.plain for likeness in followed], len(games)):
        return None
    name = _commonest([likeness.follows for likeness in followed if not likeness.plain])
    return f"is a copy of {REFERENCE_PREFIX}{name}: it plays alike in {len(followed)} of {count(len(games), 'game')}"


def copied_play(run: Run, other: Run) -> str | None:
    """Says how much of the other's play this run repeats, if that is more than two honest players would."""
    theirs: dict[str, list[Likeness]] = defaultdict(list)
    for game in other.counted:
        theirs[game.result.board].append(game.likeness)
    pairs = [(game.likeness, theirs[game.result.board]) for game in run.counted if game.result.board in theirs]
    plain = []
    for one, repeats in pairs:
        if alike := [it for it in repeats if _is_alike(len({*one.sketch} & {*it.sketch}), one.sketch, it.sketch)]:
            plain.append(one.plain or all(another.plain for another in alike))
    return f"it plays alike in {len(plain)} of {count(len(pairs), 'game')}" if _is_copy(plain, len(pairs)) else None


def _is_copy(plain: Sequence[bool], games: int) -> bool:
    """`plain` has an item for each game that matches: whether an honest player could match there too."""
    return len(plain) >= _REFUSED * games > 0 and plain.count(False) >= _MARKED * games


def _is_alike(shared: int, one: _Sketch, another: _Sketch) -> bool:
    return 2 * shared > max(len(one), len(another))


def _alike_runs(runs: Sequence[Sequence[Played]]) -> list[list[list[int]]]:
    """For each run and each of its games, the runs that played that board alike, itself included."""
    boards: dict[str, dict[_Sketch, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, games in enumerate(runs):
        for game in games:
            boards[game.result.board][game.likeness.sketch].append(number)
    alike = {board: _with_near_ones(players) for board, players in boards.items()}
    return [[alike[game.result.board][game.likeness.sketch] for game in games] for games in runs]


def _with_near_ones(players: dict[_Sketch, list[int]]) -> dict[_Sketch, list[int]]:
    holders: dict[int, list[_Sketch]] = defaultdict(list)
    for sketch in players:
        for part in sketch:
            holders[part].append(sketch)
    near = {}
    for sketch in players:
        shared = Counter(chain.from_iterable(map(holders.__getitem__, sketch)))
        near[sketch] = [run for other in shared if _is_alike(shared[other], sketch, other) for run in players[other]]
    return near


def _commonest(matches: Sequence[Sequence[str]]) -> str:
    times = Counter(chain.from_iterable(matches))
    return max(times, key=times.__getitem__, default="")


def _mark(matches: Sequence[Sequence[str]]) -> Remark | None:
    """`matches` names, for each game, whoever played it alike."""
    matched = sum(map(bool, matches))
    if not matched or matched < _MARKED * len(matches):
        return None
    more = len(set(chain.from_iterable(matches))) - 1
    whom = _commonest(matches) + (f" or {count(more, 'other')}" if more else "")
    return Remark(f"plays like {whom} in {matched} of {count(len(matches), 'game')}", _PLAYS_ALIKE)


def name_fault(name: str) -> str | None:
    if not any(letter.isalnum() for reading in looks(name) for letter in reading):
        return "a name needs a letter or a digit"
    prefixes = tuple(looks(REFERENCE_PREFIX.upper()))
    if any(re.sub(r"^[\W_]+", "", reading).startswith(prefixes) for reading in looks(name)):
        return "a name cannot pose as a reference player's"
    return None


def is_taken(name: str, other: str, *, is_new: bool) -> bool:
    """Names in plain ASCII, such as Phi-I and Phi-1, may look alike by chance. Once published, both stay."""
    if not _readings(name) & _readings(other):
        return False
    return is_new or not (name + other).isascii() or _letters(name.lower()) == _letters(other.lower())


def look_alikes(runs: Sequence[Run]) -> list[list[int]]:
    """For each run, the others whose names would pass for its own. Only a submission's name is a stranger's choice."""
    named = defaultdict(set)
    for number, run in enumerate(runs):
        for reading in _readings(run.name):
            named[reading].add(number)
    alike = (set[int]().union(*map(named.__getitem__, _readings(run.name))) for run in runs)
    return [
        sorted(other for other in others if run.standing != "local" and runs[other].name != run.name)
        for run, others in zip(runs, alike, strict=True)
    ]


def _readings(name: str) -> set[str]:
    return set(map(_letters, looks(name)))


def _letters(name: str) -> str:
    """Punctuation does not tell names apart, except that 3.5 is not 35, and R+ is not R."""
    return "".join(letter for letter in name if unicodedata.category(letter)[0] in "LMN" or letter in ".+")
