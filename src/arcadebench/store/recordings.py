"""Reads one recording and proves it by replay."""

import filecmp
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from arcadebench.contract.game import AnyGame, installed_games, references_in
from arcadebench.contract.likeness import Likeness
from arcadebench.contract.records import FORMAT, Identity, Origin, Recording, Result, Slot, Versions
from arcadebench.contract.replay import AnyReplay
from arcadebench.errors import ArcadeError, BadInput, Refused
from arcadebench.options import SAMPLING
from arcadebench.util.files import MB, decode, read_bounded, read_head
from arcadebench.util.text import excerpt

MAX_RECORDING_BYTES = 256 * MB
RECORDING_SUFFIX, JOURNAL_SUFFIX = ".json.gz", ".journal"
STANDINGS = ("official", "self-reported")
_COPY_MARK = re.compile(r"^Copy of |(?: ?\([^()]*\)|(?: -)? copy| \d+)+(?=\.)", re.IGNORECASE)


@dataclass(frozen=True)
class Played:
    """A verified game, without the bulk of its recording."""

    path: Path
    origin: Origin
    result: Result
    sha256: str
    foreign: bool = False
    read_differently: bool = False  # by the newest reader
    likeness: Likeness = field(default_factory=Likeness)  # only of a submitted game

    @property
    def is_open(self) -> bool:
        return self.path.suffix == JOURNAL_SUFFIX

    @property
    def name(self) -> str:
        """Its board, and after the first its repeat."""
        return self.result.board + self.origin.slot.suffix

    def replay(self) -> AnyReplay:
        """Reads and proves its recording again."""
        verified = verify_recording(self.path)
        if verified.played.sha256 != self.sha256:
            raise Refused(f"{self.path}: was changed while it was being read.")
        return verified.replay


@dataclass(frozen=True)
class Verified:
    game: AnyGame
    get_replay: Callable[[], AnyReplay]  # one that comes from the cache is replayed only if this is called
    played: Played

    @property
    def replay(self) -> AnyReplay:
        return self.get_replay()


Reader = Callable[[Path], Verified]  # `verify_recording`, or a cache in front of it


def game_of(path: Path, identity: Identity, versions: Versions) -> AnyGame:
    """Refuses a game, a mode or a version that is not known here."""
    game = installed_games().get(identity.game)
    if game is None:
        raise BadInput(f"{path}: is of the game {identity.game[:40]!r}, which is not installed.")
    try:
        mode = game.mode_of(identity)
    except BadInput as error:
        raise Refused(f"{path}: its settings are no mode of {game.title}. {error}") from None
    if mode.settings != identity.settings:
        raise Refused(f"{path}: its settings, {excerpt(str(identity.settings))}, are no mode of {game.title}.")
    if unknown := identity.sampling.keys() - SAMPLING:
        raise BadInput(f"{path}: has the unknown sampling option {min(unknown)!r:.40}. Upgrade arcadebench.")
    for kind, theirs, ours in zip(Versions._fields, versions, mode.known(adapted=identity.adapted), strict=True):
        if theirs not in ours:
            raise BadInput(
                f"{path}: has {kind} version {theirs}, "
                f"and this version knows {min(ours)} to {max(ours)}. Upgrade arcadebench."
            )
    return game


def verify_recording(path: Path) -> Verified:
    return verify_content(path, read_bounded(path, MAX_RECORDING_BYTES))


def verify_content(path: Path, content: bytes) -> Verified:
    if path.suffix == JOURNAL_SUFFIX:
        raise BadInput(f"{path}: is an unfinished game, which has no score. `show` and `explain` take it.")
    head = read_head(path, content, "a recording", FORMAT)
    origin: Origin | None = decode(path, bytes(head.origin), Origin | None, "a recording's origin")  # type: ignore[arg-type]
    if origin:
        game = game_of(path, origin.identity, origin.versions)
        recording = decode(path, content, game.recording_type, f"a {game.title} recording")
    else:
        game, recording = _read_foreign(path, content)
    try:
        replay = check_recording(game, recording)
    except ArcadeError as error:
        raise Refused(f"{path}: {error}".removesuffix(".") + ".") from None
    return Verified(game, lambda: replay, played_game(game, replay, path, sha256(content), foreign=origin is None))


def played_game(game: AnyGame, replay: AnyReplay, path: Path, digest: str, *, foreign: bool = False) -> Played:
    origin = replay.recording.origin
    newest = game.mode_of(origin.identity).newest(adapted=origin.identity.adapted).reader
    differs = origin.reader_version < newest and replay.is_read_differently_by(newest)
    likeness = replay.likeness() if foreign or is_submitted(path) else Likeness()
    return Played(path, origin, replace(replay.result, repeat=origin.repeat), digest, foreign, differs, likeness)


def is_submitted(path: Path) -> bool:
    """Whether it lies among submissions, the only place where copies are looked for."""
    return any(name in STANDINGS for name in path.absolute().parent.parts)


def check_recording(game: AnyGame, recording: Recording) -> AnyReplay:
    """Replays it, and checks that its board is the one at its place in its suite."""
    replay = game.replay(recording)
    identity, position = recording.origin.identity, recording.origin.position
    if identity.reference is not None and identity.reference not in references_in(game, game.mode_of(identity)):
        raise Refused(f"there is no reference player {identity.reference[:40]!r}")
    if identity.suite.kind == "private":  # only the phrase could tell
        return replay
    if identity.suite.kind == "custom":
        expected = identity.suite.boards[position] if position < len(identity.suite.boards) else None
    else:
        in_order = game.public_games is None or position < game.public_games
        expected = game.board_id(game.public_board(position)) if in_order else None
    if (board := replay.result.board) != expected:
        raise Refused(
            f"step 0: its seed or board, {board}, is not the suite's: game {position + 1} there is {expected}"
        )
    return replay


def _read_foreign(path: Path, content: bytes) -> tuple[AnyGame, Recording]:
    for game in installed_games().values():
        if recording := game.read_foreign(path, content):
            return game, recording
    raise BadInput(f"{path}: is not a recording. Give a game's {RECORDING_SUFFIX} file, or a run's folder.")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def recording_name(slot: Slot, board: str) -> str:
    return f"{slot.position + 1:03d}-{board}{slot.suffix}{RECORDING_SUFFIX}"


def recording_paths(folder: Path) -> list[Path]:
    return sorted(own_files(folder, RECORDING_SUFFIX), key=lambda path: (len(path.name.partition("-")[0]), path.name))


def own_files(folder: Path, suffix: str) -> list[Path]:
    """Without hidden files, such as the `._` twins that macOS leaves on some disks, and without spare copies."""
    return [path for path in folder.glob(f"[!.]*{suffix}") if not is_spare_copy(path)]


def is_spare_copy(path: Path) -> bool:
    """Whether it is the same as the file beside it, under a name that a file manager or a download gives a copy."""
    original = path.parent / _COPY_MARK.sub("", path.name)
    return original != path and original.is_file() and filecmp.cmp(original, path, shallow=False)
