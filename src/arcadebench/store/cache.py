"""Keeps what replaying has proved in the user's cache folder, by content and by the code that proved it.

Only a recording's own replay is remembered. Its run's manifest is read and held against it every time.
"""

import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar, cast

import platformdirs

from arcadebench.contract.game import find_game, installed_games
from arcadebench.errors import Refused
from arcadebench.store.recordings import MAX_RECORDING_BYTES, Verified, is_submitted, sha256, verify_recording
from arcadebench.util.files import MB

T = TypeVar("T")
MAX_CACHE_BYTES = 2000 * MB
_VERSION_CHARS = 32
_CHECKSUM_BYTES = 4


class Cache:
    """A file for each key. One that is damaged or cannot be read is missing, and one that cannot be written is skipped.

    Any number of processes may share it. As a context manager, it is cut back to its limits at the end.
    """

    def __init__(self) -> None:
        packages = {__name__, *(type(game).__module__ for game in installed_games().values())}
        version = code_version(frozenset(name.partition(".")[0] for name in packages))
        self.folder = platformdirs.user_cache_path("arcadebench", appauthor=False) / "replays" / version
        self.work_s = 0.0  # CPU time spent on making what it lacked

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._tidy()

    def remember(self, key: str, make: Callable[[], T]) -> T:
        """What `make` gave the last time for this key, or else what it gives now. An error is never remembered."""
        file = self.folder / sha256(key.encode())
        with suppress(OSError):
            stored = file.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(key, content := stored[_CHECKSUM_BYTES:]):
                return cast(T, pickle.loads(content))
        work_s, started = self.work_s, time.process_time()
        made = make()
        self.work_s = work_s + time.process_time() - started
        with suppress(OSError):
            self._write(file, _checksum(key, content := pickle.dumps(made)) + content)
        return made

    def read(self, path: Path) -> Verified:
        """As `verify_recording`, but a known recording is replayed only if its replay is asked for."""
        key = _recording_key(path)

        @functools.cache
        def verified() -> Verified:
            found = verify_recording(path)
            if _recording_key(path) != key:
                raise Refused(f"{path}: was changed while it was being read.")
            return found

        played = replace(self.remember(key, lambda: verified().played), path=path)
        return Verified(find_game(played.origin.identity.game), lambda: verified().replay, played)

    def _write(self, file: Path, content: bytes) -> None:
        """Only the user can read or change it, since it may tell a private suite's boards, and is unpickled."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=self.folder)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(content)
            Path(partial).replace(file)
        finally:
            Path(partial).unlink(missing_ok=True)

    def _tidy(self) -> None:
        """Removes what other versions of the code left, and then the oldest entries until the rest fit."""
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


def _recording_key(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_RECORDING_BYTES:
            return f"recording {path.name!r} {is_submitted(path)} {sha256(path.read_bytes())}"
    return "unreadable"  # `verify_recording` refuses such a file, so nothing is ever kept under this key


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)
