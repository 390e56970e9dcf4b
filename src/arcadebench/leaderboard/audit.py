"""All that `verify` checks: runs, files of people's results, and the submissions that strangers send."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from arcadebench.contract.records import Slot, by_board
from arcadebench.errors import ArcadeError, BadInput, Refused
from arcadebench.leaderboard.contradictions import Reported, contradictions
from arcadebench.leaderboard.copies import copied_play, copied_reference, is_taken, name_fault
from arcadebench.leaderboard.ranking import reasons_for_no_rank
from arcadebench.store.discovery import Found, find_runs, paths_or_default, run_paths
from arcadebench.store.load import foreign_game, leaderboard_of, load_run
from arcadebench.store.manifest import MANIFEST, slug
from arcadebench.store.medians import DEFAULT_PEOPLE, Scorers, people_game
from arcadebench.store.recordings import RECORDING_SUFFIX, STANDINGS, Verified, is_spare_copy, sha256
from arcadebench.store.run import OLDER, Run
from arcadebench.util.files import MB, TooLarge, read_bounded

MAX_FILES = 1001
MAX_FILE_BYTES = 10 * MB
MAX_ENTRY_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 64 * MB
MAX_PACKING = 200  # times, for a file that unpacks to over 1 MB
_VARIED = 5  # two games with this many different latencies cannot have the same ones by chance
_HOUSEKEEPING = (".gitkeep", "README.md")  # beside the entries, not in them


@dataclass
class Audit(Found):
    people_files: list[Path] = field(default_factory=list)


def audit(paths: Sequence[Path], scorers: Scorers) -> Audit:
    paths = paths_or_default(paths)
    if not paths:
        raise BadInput("There is no runs/ or leaderboard/ here. Name a recording, a run or a folder of runs.")
    report = Audit()
    for path in paths:
        if path.is_dir():
            _check_people(path / DEFAULT_PEOPLE.name, report)
        elif _check_people(path, report):
            continue
        # Whatever lies in a leaderboard meets the stricter rules for submissions.
        places = list(run_paths(path))
        roots = {place: root for place in (path, *places) if path.is_dir() and (root := leaderboard_of(place))}
        for root in {root.absolute(): root for root in roots.values()}.values():
            _check_leaderboard(root, path, scorers, report)
        found = find_runs([place for place in places if place not in roots], scorers)
        report.runs += found.runs
        report.errors += found.errors
    if not (report.runs or report.errors or report.people_files or any(map(leaderboard_of, paths))):
        raise BadInput(f"There is nothing to verify in {', '.join(map(str, paths))}.")
    # A bad file of medians fails every run that is scored against it, and is named once.
    report.errors = list({str(error): error for error in report.errors}.values())
    return report


def _check_people(path: Path, report: Audit) -> bool:
    """Returns whether the file was dealt with."""
    try:
        game = people_game(path)
        if game:
            game.scorer(game.mode({})).with_medians(path)
            report.people_files.append(path)
    except ArcadeError as error:
        report.errors.append(error)
        return True
    return game is not None


class Oversized(Refused):
    pass


def _is_litter(path: Path, also: Sequence[str] = ()) -> bool:
    """What a file manager leaves behind. Nothing reads it, and the Submission check keeps it out of the repository."""
    is_plain = path.is_file() and not path.is_symlink()
    return is_plain and (path.name.startswith("._") or path.name in (".DS_Store", *also) or is_spare_copy(path))


def _check_files(folder: Path) -> None:
    if folder.is_symlink():
        raise Refused(f"{folder}: is a link, and a submission holds only plain files.")
    if not folder.is_dir():
        raise Refused(f"{folder}: is a stray file. Each submission is a folder.")
    game = foreign_game(folder)
    manifest = game.foreign_manifest if game and not (folder / MANIFEST).exists() else MANIFEST
    files = sorted(file for file in folder.iterdir() if not _is_litter(file))
    for file in files:
        if file.is_symlink():
            raise Refused(f"{file}: is a link, and a submission holds only plain files.")
        if not file.is_file() or not (
            file.name == manifest or re.fullmatch(rf"\w[\w-]*{re.escape(RECORDING_SUFFIX)}", file.name)
        ):
            raise Refused(f"{file}: is a stray file. A submission holds only {manifest} and its recordings.")
    check_sizes(folder, files)


def check_sizes(folder: Path, files: list[Path], more_bytes: int = 0) -> None:
    for file in files:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Oversized(f"{file}: is oversized: the limit for one file is {MAX_FILE_BYTES // MB} MB.")
    if len(files) > MAX_FILES or sum((file.stat().st_size for file in files), more_bytes) > MAX_ENTRY_BYTES:
        raise Oversized(f"{folder}: is oversized: the limits are {MAX_FILES:,} files and {MAX_ENTRY_BYTES // MB} MB.")
    for file in files:
        try:
            read_bounded(file, min(MAX_UNPACKED_BYTES, max(MB, MAX_PACKING * file.stat().st_size)))
        except TooLarge:
            limits = f"{MAX_PACKING} times its size, or {MAX_UNPACKED_BYTES // MB} MB"
            raise Oversized(f"{file}: is over-compressed: it unpacks to more than {limits}.") from None


@dataclass(frozen=True)
class CheckedSubmission:
    run: Run
    traces: dict[str, int]  # each timed game's digest, and how many different latencies it has


def entry_name(run: Run, name: str) -> str:
    parts = run.game.name, run.mode.leaderboard, slug(name) or sha256(name.encode())[:8]
    return "-".join(filter(None, parts))


def check_url(url: str) -> None:
    is_plain = re.fullmatch(r"https?://[^\s/@\[\]]+(/\S*)?", url) and url.isprintable() and len(url) <= 300
    if not is_plain or not urlsplit(url).hostname:
        raise BadInput("A submission's URL must be a plain http(s) link of up to 300 characters, with no login in it.")


def check_rankable(run: Run) -> None:
    if run.identity.suite.kind == "private":
        raise Refused(f"{run.path}: is on a private suite, whose boards its recordings would reveal.")
    # Another benchmark's submission may be a short one. It is then listed without a rank.
    # One that was published must still stand after the rules or the prompt have changed.
    reason = "; ".join(each.text for each in reasons_for_no_rank(run, run.mode) if each != OLDER)
    if reason and (not run.foreign or run.identity.reference):
        raise Refused(f"{run.path}: only a complete run with ranked settings can be submitted, and this is: {reason}.")
    slots = {played.origin.slot for played in run.played}
    for repeat, position in sorted(slots):
        for before in (Slot(repeat, position - 1), Slot(repeat - 1, position)):
            if before.repeat >= 1 and before.position >= 0 and before not in slots:
                raise Refused(f"{run.path}: has a gap in the fixed order: {before} is missing.")


def _check_leaderboard(root: Path, within: Path, scorers: Scorers, report: Audit) -> None:
    """Reports on the entries inside `within`. Those outside it still count for names and copies."""
    entries: list[CheckedSubmission] = []
    errors: list[tuple[Path, ArcadeError]] = []
    for folder in _entry_paths(root):
        try:
            entries.append(_read_entry(folder, scorers))
        except ArcadeError as error:
            errors.append((folder, error))

    def is_wanted(folder: Path) -> bool:
        return folder.absolute().is_relative_to(within.absolute())

    # Of two entries that clash, the one that was asked about is the one refused, or else the likelier copy.
    standing: list[CheckedSubmission] = []
    for entry in sorted(entries, key=lambda entry: (is_wanted(entry.run.path), *_seniority(entry.run))):
        try:
            _check_against(entry, standing)
            standing.append(entry)
        except Refused as error:
            errors.append((entry.run.path, error))
    report.runs += [entry.run for entry in standing if is_wanted(entry.run.path)]
    report.errors += [error for folder, error in errors if is_wanted(folder)]


def _seniority(run: Run) -> tuple[bool, bool, float]:
    """The likelier original sorts first: an official run, a name in plain ASCII, an earlier date."""
    return run.path.parent.name != "official", not run.name.isascii(), run.date.timestamp() if run.date else math.inf


def check_newcomer(folder: Path, root: Path, scorers: Scorers) -> Run:
    newcomer = _read_entry(folder, scorers)
    for other in _entry_paths(root):
        try:
            entry = _read_entry(other, scorers)
        except ArcadeError:
            continue  # another's bad entry is not this one's fault
        _check_against(newcomer, [entry], is_new=True)
    return newcomer.run


def _entry_paths(root: Path) -> Iterator[Path]:
    for standing in (root / name for name in STANDINGS):
        if standing.is_symlink():
            yield standing
        elif standing.is_dir():
            yield from sorted(path for path in standing.iterdir() if not _is_litter(path, _HOUSEKEEPING))


def _read_entry(folder: Path, scorers: Scorers) -> CheckedSubmission:
    _check_files(folder)
    traces: dict[str, int] = {}
    reports: dict[Slot, Reported] = {}

    def visit(verified: Verified) -> None:
        trace = verified.replay.trace()
        if latencies := {latency for _, latency in trace if latency}:
            digest = sha256(msgspec.json.encode([verified.played.result.board, trace]))
            if traces.get(digest, 0) >= _VARIED:
                raise Refused(f"{verified.played.path}: is a copy of another repeat: the same moves and latencies.")
            traces[digest] = len(latencies)
        reports[verified.played.origin.slot] = Reported(verified.replay)

    run = load_run(folder, scorers, visit)
    if (submission := run.manifest.submission) is None:
        raise Refused(f"{folder}: was not made by `arcadebench submit`, so it may hold private hosts and paths.")
    check_rankable(run)
    if submission.url is not None:
        try:
            check_url(submission.url)
        except BadInput as error:
            raise Refused(f"{folder}: {error}") from None
    if fault := name_fault(run.name) or copied_reference(run):
        raise Refused(f"{folder}: {fault}.")
    if fault := next(contradictions(run, reports), None):
        raise Refused(f"{folder}: contradicts itself: {fault}.")
    return CheckedSubmission(run, traces)


def _check_against(entry: CheckedSubmission, others: Iterable[CheckedSubmission], *, is_new: bool = False) -> None:
    run = entry.run
    for other in (other for other in others if other.run.game is run.game):
        is_rival = other.run.mode.leaderboard == run.mode.leaderboard
        if is_rival and is_taken(run.name, other.run.name, is_new=is_new):
            raise Refused(f"{run.path.name}: the name {run.name} is already taken, by {other.run.path}.")
        if other.run.run_id == run.run_id or _shares_timing(entry, other):
            reason: str | None = "the same run, or the same moves and latencies"
        else:
            reason = copied_play(run, other.run) if is_rival else None
        if reason:
            raise Refused(f"{run.path.name}: is a copy of {other.run.path}: {reason}.")


def _shares_timing(entry: CheckedSubmission, other: CheckedSubmission) -> bool:
    """Steady latencies may match by chance in some games. Varied ones cannot in any."""
    shared = entry.traces.keys() & other.traces.keys()
    is_all = len(shared) == len(entry.traces) >= len(by_board(entry.run.results))
    return is_all or any(entry.traces[trace] >= _VARIED for trace in shared)
