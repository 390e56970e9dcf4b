"""Keeps what replaying has proved in the user's cache folder, by content and by the code that proved it.

Only a recording's own replay is remembered. Its run's manifest is read and held against it every time.
"""

import functools
import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import msgspec
import platformdirs

from arcadebench.contract.game import find_game, installed_games
from arcadebench.contract.records import Result
from arcadebench.contract.replay import AnyReplay
from arcadebench.errors import Refused
from arcadebench.store.recordings import MAX_RECORDING_BYTES, Played, Verified, is_submitted, sha256, verify_recording
from arcadebench.util.files import MB

MAX_CACHE_BYTES = 2000 * MB
_VERSION_CHARS = 32
_CHECKSUM_BYTES = 4


class _Stored(msgspec.Struct):
    played: msgspec.Raw
    result_class: str
    result: dict[str, Any]


class Cache:
    """A file for each key. One that is damaged or cannot be read is missing, and one that cannot be written is skipped.

    Any number of processes may share it. As a context manager, it is cut back to its limits at the end.
    """

    def __init__(self) -> None:
        packages = {__name__, *(type(game).__module__ for game in installed_games().values())}
        version = code_version(frozenset(name.partition(".")[0] for name in packages))
        self.folder = platformdirs.user_cache_path("arcadebench", appauthor=False) / "replays" / version

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._tidy()

    def get(self, key: str) -> bytes | None:
        try:
            with open(self._file(key), "rb", buffering=0) as file:  # noqa: PTH123 (pathlib would double the time)
                checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        return content if checksum == _checksum(key, content) else None

    def put(self, key: str, content: bytes) -> None:
        """Only the user can read it, since it may tell a private suite's boards."""
        with suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(dir=self.folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_checksum(key, content) + content)
                Path(partial).replace(self._file(key))
            except BaseException:
                Path(partial).unlink()
                raise

    def get_played(self, key: str, path: Path) -> Played | None:
        content = self.get(key)
        return None if content is None else _decode(content, path)

    def put_played(self, key: str, played: Played) -> None:
        """A plug-in's result may not come back from JSON exactly as it was. It is then replayed each time."""
        with suppress(TypeError):
            content = _encode(played)
            if repr(_decode(content, played.path)) == repr(played):
                self.put(key, content)

    def recall(self, path: Path) -> Verified | None:
        """The recording, if one with this name and these very bytes has been verified."""
        return self._recalled(_recording_key(path), path)

    def read(self, path: Path) -> Verified:
        """As `verify_recording`, but it replays only what is new. A refusal is never remembered."""
        key = _recording_key(path)
        if recalled := self._recalled(key, path):
            return recalled
        verified = verify_recording(path)
        if key and key == _recording_key(path):  # it did not change while it was replayed
            self.put_played(key, verified.played)
        return verified

    def _recalled(self, key: str | None, path: Path) -> Verified | None:
        if not (played := key and self.get_played(key, path)):
            return None
        return Verified(find_game(played.origin.identity.game), functools.partial(replay_again, played), played)

    def _file(self, key: str) -> str:
        return f"{self.folder}{os.sep}{sha256(key.encode())}"

    def _tidy(self) -> None:
        """Other code's entries go, and then the oldest of ours."""
        for other in self.folder.parent.iterdir():
            if other != self.folder and re.fullmatch(f"[0-9a-f]{{{_VERSION_CHARS}}}", other.name):
                shutil.rmtree(other, ignore_errors=True)
        with os.scandir(self.folder) as entries:
            files = sorted((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in entries)
        excess = sum(size for _, size, _ in files) - MAX_CACHE_BYTES
        for _, size, name in files:
            if excess <= 0:
                break
            Path(name).unlink(missing_ok=True)
            excess -= size


def replay_again(played: Played) -> AnyReplay:
    verified = verify_recording(played.path)
    if verified.played.sha256 != played.sha256:
        raise Refused(f"{played.path}: was changed while it was being read.")
    return verified.replay


@functools.cache
def code_version(packages: frozenset[str]) -> str:
    """A hash of every file in these packages, of Python's version, and of every installed library's."""
    libraries = {info.name for folder in sys.path for info in Path(folder).glob("*.dist-info")}
    digest = hashlib.sha256(repr((sys.version, sorted(libraries))).encode())
    for name in sorted(packages):
        module = sys.modules[name]
        for top in map(Path, getattr(module, "__path__", None) or [module.__file__ or ""]):
            for file in sorted(top.rglob("*")) if top.is_dir() else [top]:
                if "__pycache__" not in file.parts and file.is_file():
                    digest.update(os.fsencode(file.relative_to(top)) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:_VERSION_CHARS]


def _recording_key(path: Path) -> str | None:
    """None if the file is one for `verify_recording` to refuse."""
    with suppress(OSError):
        if stat.S_ISREG((found := path.stat()).st_mode) and found.st_size <= MAX_RECORDING_BYTES:
            return f"recording {path.name!r} {is_submitted(path)} {sha256(path.read_bytes())}"
    return None


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)


def _encode(played: Played) -> bytes:
    whole = msgspec.json.encode(played, enc_hook=_without_path)
    return msgspec.json.encode(
        _Stored(msgspec.Raw(whole), str(type(played.result)), msgspec.to_builtins(played.result))
    )


def _without_path(value: object) -> str:
    if not isinstance(value, Path):
        raise TypeError(type(value))
    return ""


def _decode(content: bytes, path: Path) -> Played | None:
    """The result's class is looked for among those that are loaded, so an entry cannot have anything imported."""
    try:
        stored = msgspec.json.decode(content, type=_Stored)
        kind = next(kind for kind in _with_subclasses(Result) if str(kind) == stored.result_class)
        played = msgspec.json.decode(stored.played, type=Played, dec_hook=lambda *_: path)
        result = msgspec.convert(stored.result, kind)
        # A whole score may be an int in a field for floats, and must be printed as it was.
        whole = {name: value for name, value in stored.result.items() if type(value) is int}
        return replace(played, result=msgspec.structs.replace(result, **whole))
    except (msgspec.DecodeError, StopIteration, TypeError):
        return None


def _with_subclasses(kind: type[Result]) -> Iterator[type[Result]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _with_subclasses(subclass)
