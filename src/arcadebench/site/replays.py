"""Holds each game's replay script on disk, from when it is verified until its run has a place on the site."""

import io
from typing import IO

import msgspec

from arcadebench.contract.explanation import Explanation
from arcadebench.contract.game import AnyGame, optional_part
from arcadebench.contract.replay import AnyReplay
from arcadebench.store.recordings import Played

_EXPLANATIONS = msgspec.json.Decoder(Explanation | None)


def script_key(played: Played) -> str:
    """Under which the cache holds that game's script."""
    return f"script {played.sha256}"


def replay_script(game: AnyGame, replay: AnyReplay) -> bytes:
    """The replay as a script and not as JSON, because a page that was opened from a file may not fetch.

    Its first line is a comment with the game's explanation, so that the two are made and cached together.
    """
    pages, encode = optional_part(game, "pages"), msgspec.json.encode
    return (
        b"//%b\narcade.deliver(%b);\n" % (encode(replay.explain()), encode(pages.viewer_data(replay))) if pages else b""
    )


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, int]] = {}

    def keep(self, key: str, script: bytes) -> None:
        self._places[key] = self._file.seek(0, io.SEEK_END), len(script)
        self._file.write(script)

    def read(self, key: str) -> bytes:
        """The script as it is published."""
        return self._lines(key)[2]

    def explanation(self, played: Played) -> Explanation | None:
        explanation: Explanation | None = _EXPLANATIONS.decode(self._lines(played.sha256)[0].removeprefix(b"//"))
        return explanation

    def _lines(self, key: str) -> tuple[bytes, bytes, bytes]:
        start, size = self._places[key]
        self._file.seek(start)
        return self._file.read(size).partition(b"\n")
