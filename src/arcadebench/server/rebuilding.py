"""Builds the site in a process of its own, so that no build holds up a game, and again whenever a run changes."""

import asyncio
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from arcadebench.contract.arena import Model
from arcadebench.contract.game import find_game, optional_part
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.leaderboard.ranking import Row
from arcadebench.site.builder import Site, build_site
from arcadebench.site.rendering import Link
from arcadebench.site.workers import follow_parent
from arcadebench.store.discovery import LEADERBOARD, paths_or_default
from arcadebench.store.medians import DEFAULT_PEOPLE
from arcadebench.store.recordings import verify_recording

LIVE, PLAY = Link("Live", "live/"), Link("Play", "play/")
_LOOK_EVERY_S = 0.5
_RETRY_S = 10  # after a build that failed
_REVIVE_S = 2
_STOPPING_S = 5


@dataclass(frozen=True)
class Snapshot:
    """What the server needs to know of a built site. It is small, so that receiving it holds up nobody's game."""

    folder: Path
    files: frozenset[str] = frozenset()
    replays: dict[str, tuple[str, str]] = field(default_factory=dict)  # a script's game and board
    runs: dict[str, tuple[str, int]] = field(default_factory=dict)  # by id: its page, and how many games that has
    models: dict[str, list[Model]] = field(default_factory=dict)  # by game
    remarks: list[str] = field(default_factory=list)


News = Snapshot | ArcadeError | None  # None says that a build has begun, and the others how it ended


def snapshot_of(site: Site) -> Snapshot:
    """People race only the rows of a game's main, public leaderboard. A private suite's boards are never dealt."""
    rows = [row for leaderboard in site.leaderboards for row in leaderboard.rows]
    replays = {row.script(each): (row.run.game.name, each.result.board) for row in rows for each in row.run.played}
    runs = {row.run.run_id: (row.page, len(row.run.played)) for row in rows}
    models = {each.game.name: list(map(_model, each.rows)) for each in site.leaderboards if not each.slug}
    remarks = [*(f"Refused: {error}" for error in site.errors), *site.remarks]
    return Snapshot(site.index.parent, site.files, replays, runs, models, remarks)


def _model(row: Row) -> Model:
    """People race a model's first repeat of a board, and never its best."""
    first = {name: played for name, played in row.games.items() if played.origin.repeat == 1}
    recordings = {board: (str(each.path), each.sha256) for board, each in first.items() if not row.is_reference}
    return Model(
        id=row.slug,
        name=row.name,
        reference=row.is_reference,
        caveat=row.caveat,
        summary=row.summary,
        results={board_id: played.result for board_id, played in first.items()},
        inputs=partial(_inputs, row.run.game.name, recordings),
    )


def _inputs(game: str, recordings: dict[str, tuple[str, str]], board_id: str) -> Any:
    """Recordings are read when they are wanted, since a leaderboard holds thousands."""
    if board_id not in recordings or not (arena := optional_part(find_game(game), "arena")):
        return None
    path, digest = recordings[board_id]
    try:
        verified = verify_recording(Path(path))
    except ArcadeError:
        return None
    return arena.recorded_inputs(verified.replay.recording) if verified.played.sha256 == digest else None


@dataclass(frozen=True)
class Sources:
    paths: Sequence[Path] | None
    people_file: Path | None
    out: Path
    repository: str | None = None
    is_public: bool = False  # other machines can reach the server
    is_watch: bool = False  # the server is `--watch`'s, so people do not play
    hides: bool = True  # its visitors may be others than the runs' owner

    @property
    def links(self) -> Sequence[Link]:
        return [LIVE] if self.is_watch else [LIVE, PLAY]

    def shown(self) -> list[Path]:
        """What the site and the live page are made from. The user's own runs are public only if they are named."""
        if not self.is_public:
            return paths_or_default(self.paths)
        return list(dict.fromkeys([*filter(Path.is_dir, [LEADERBOARD]), *(self.paths or ())]))


class Builder:
    """The server's end. The process lasts as long as the `with` block."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.join(_STOPPING_S)
        self._process.kill()
        self._process.join()
        self._pipe.close()

    async def news(self) -> AsyncIterator[News]:
        """It never ends. A process that dies is started again."""
        while True:
            try:
                if await asyncio.to_thread(self._pipe.poll, _LOOK_EVERY_S):
                    yield await asyncio.to_thread(self._pipe.recv)
            except (EOFError, OSError):
                self.__exit__()
                yield BadInput(f"The process that builds the site ended with status {self._process.exitcode}.")
                await asyncio.sleep(_REVIVE_S)
                self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_keep_building, args=(self._sources, theirs))
        with theirs:
            self._process.start()


def _keep_building(sources: Sources, pipe: Connection) -> None:
    follow_parent()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its own workers are stopped in good order
    built_from, retry_at = None, float("inf")
    while True:
        # Taken before the build, so that a file which changes during it brings on another.
        if (state := _state(sources)) == built_from and time.monotonic() < retry_at:
            time.sleep(_LOOK_EVERY_S)
            continue
        pipe.send(None)
        pipe.send(news := _build(sources))
        if built_from is None and hasattr(os, "nice"):
            os.nice(10)  # from now on people's games come first, and so do models that play against a clock
        built_from, retry_at = state, float("inf") if isinstance(news, Snapshot) else time.monotonic() + _RETRY_S


def _build(sources: Sources) -> Snapshot | ArcadeError:
    try:
        how = sources.people_file, sources.links, sources.repository, sources.hides
        return snapshot_of(build_site(sources.shown(), sources.out, *how))
    except ArcadeError as error:
        return error
    except OSError as error:
        return BadInput(f"{error.filename or sources.out}: {error.strerror}.")


def _state(sources: Sources) -> dict[str, tuple[int, ...]]:
    """This only says when to build. The build itself goes by the files' content."""
    state: dict[str, tuple[int, ...]] = {}
    for top in [*sources.shown(), sources.people_file or DEFAULT_PEOPLE]:
        for name in _json_files(top, sources.out.resolve()):
            with suppress(OSError):
                found = os.stat(name)  # noqa: PTH116 (there are thousands, twice a second)
                state[name] = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return state


def _json_files(top: Path, site: Path) -> Iterator[str]:
    """Manifests and recordings, but not the journals, which change with every answer."""
    if top.is_file():
        yield str(top)
    for folder, children, names in os.walk(top):
        children[:] = [name for name in children if name[0] != "." and Path(folder, name).resolve() != site]
        yield from (f"{folder}{os.sep}{name}" for name in names if name.endswith((".json", ".json.gz")))
