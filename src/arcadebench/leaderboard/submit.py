"""Makes the public copy of a run, without its user's hosts and paths."""

import dataclasses
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from arcadebench.contract.records import Identity, Recording, Slot
from arcadebench.errors import BadInput, Refused
from arcadebench.leaderboard.audit import Oversized, check_newcomer, check_rankable, check_sizes, check_url, entry_name
from arcadebench.store.load import load_run
from arcadebench.store.manifest import MANIFEST, Manifest, Submission, checked_name, now
from arcadebench.store.medians import Scorers
from arcadebench.store.recordings import MAX_RECORDING_BYTES, Verified, sha256
from arcadebench.store.run import Run
from arcadebench.util.files import pretty_json, read_bounded, write_whole
from arcadebench.util.text import shortened

_REASONING_CHARS = (20_000, 5_000, 1_000, 200)
_THOUGHT = re.compile(r"\A(\s*<think(?:ing)?>)(.*?)(?=</think(?:ing)?>)", re.DOTALL)


def submit(
    path: Path, name: str, by: str, url: str | None, *, trained: bool = False, official: bool, to: Path
) -> tuple[Run, int | None]:
    """Gives the copy, and the length to which reasoning was shortened, if any was.

    The copy is built aside, and only moves in once it has passed the checks that its pull request will meet.
    """
    submission = Submission(checked_name("--name", name), checked_name("--by", by), now(), url, trained)
    if url is not None:
        check_url(url)
    scorers, hashes, standing = Scorers(), {}, "official" if official else "self-reported"
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch, standing, "copy")).mkdir(parents=True)

        def write_public(verified: Verified) -> None:
            content = msgspec.json.encode(_public_recording(verified.replay.recording))
            write_whole(copy / verified.played.path.name, content)
            hashes[verified.played.origin.slot] = sha256(content)

        run = load_run(path, scorers, write_public)
        if run.foreign or not run.path.is_dir():
            raise BadInput(f"{path}: is not a run's folder. A submission in another format is copied in as it is.")
        check_rankable(run)
        folder = to / standing / entry_name(run, submission.name)
        if folder.exists():  # names in other scripts may differ only in what a folder's name leaves out
            folder = folder.with_name(f"{folder.name}-{sha256(submission.name.encode())[:8]}")
        if folder.exists():
            raise Refused(f"The name {submission.name} is already taken, by {folder}. Choose another --name.")
        reasoning_chars = _fit(copy, run, hashes)
        write_whole(copy / MANIFEST, pretty_json(_public_manifest(run.manifest, submission, hashes)))
        public = check_newcomer(copy.rename(copy.with_name(folder.name)), to, scorers)
        folder.parent.mkdir(parents=True, exist_ok=True)
        # It may come from another disk, and must appear whole.
        shutil.copytree(public.path, to / f".submitting-{Path(scratch).name}").rename(folder)
    return dataclasses.replace(public, path=folder), reasoning_chars


def _fit(copy: Path, run: Run, hashes: dict[Slot, str]) -> int | None:
    """Shortens reasoning until the copy is within the limits, and gives its last length. Nothing is replayed."""
    whole = copy.with_name("whole")
    kept = None
    for limit in _REASONING_CHARS:
        with suppress(Oversized):  # the manifest is written last, and is about as long as the run's own
            check_sizes(copy, list(copy.iterdir()), more_bytes=2 * (run.path / MANIFEST).stat().st_size)
            break
        if not whole.exists():
            shutil.copytree(copy, whole)
        for played in run.played:
            document = msgspec.json.decode(read_bounded(whole / played.path.name, MAX_RECORDING_BYTES))
            if (brief := _with_less_reasoning(document, limit)) != document:
                write_whole(copy / played.path.name, content := msgspec.json.encode(brief))
                hashes[played.origin.slot], kept = sha256(content), limit
    return kept


def _with_less_reasoning(value: Any, limit: int, key: str = "") -> Any:
    """Reasoning has a field of its own, or opens a reply in think tags."""
    if isinstance(value, list):
        return [_with_less_reasoning(item, limit) for item in value]
    if isinstance(value, dict):
        return {name: _with_less_reasoning(item, limit, name) for name, item in value.items()}
    if key == "text" and isinstance(value, str):
        return _THOUGHT.sub(lambda found: found[1] + shortened(found[2], limit), value, 1)
    return shortened(value, limit) if key == "reasoning" and isinstance(value, str) else value


def _public_recording(recording: Recording) -> Recording:
    public = msgspec.convert(scrubbed(msgspec.to_builtins(recording)), type(recording))
    public.origin = replace(recording.origin, identity=public_identity(recording.origin.identity))
    return public


def _public_manifest(manifest: Manifest, submission: Submission, hashes: dict[Slot, str]) -> Manifest:
    if hashes.keys() != manifest.finished.keys():
        raise Refused("The run is still playing, or was killed. Run its command once more, then submit it.")
    public = msgspec.convert(scrubbed(msgspec.to_builtins(manifest)), Manifest)
    public.identity, public.submission = public_identity(manifest.identity), submission
    public.hosts = tuple(_scrubbed_field("host", host) for host in manifest.hosts)
    for slot, attempt in public.finished.items():
        assert slot is not None
        attempt.sha256 = hashes[slot]
    return public


_URL = re.compile(r"\bhttps?://\S+", re.IGNORECASE)
_FILE = re.compile(r"^(?:[/\\~]|\.{1,2}[/\\]|[A-Za-z]:[/\\])|\.(?:gguf|safetensors|bin|pt|onnx|py)$", re.IGNORECASE)


def without_path(model: str) -> str:
    """A local server names its model by its file. A hub's `owner/model` is no path, and stays."""
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1] if _FILE.search(model) else model


def public_identity(identity: Identity) -> Identity:
    kind, colon, target = identity.player.partition(":")
    if _URL.match(identity.player):
        player = "endpoint"
    else:
        player = "python" if kind == "python" else kind + colon + without_path(target)
    return replace(identity, player=player, base_url=None, name=None, player_hash=None)


def scrubbed(document: Any) -> Any:
    """Errors quote addresses, paths and whatever a server said, so only their first words stay. Answers stay whole."""
    if isinstance(document, list):
        return [scrubbed(item) for item in document]
    if not isinstance(document, dict):
        return document
    return {key: _scrubbed_field(key, value) for key, value in document.items()}


def _scrubbed_field(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return scrubbed(value)
    if key in ("model", "host"):
        return "model" if _URL.search(value) else without_path(value)
    return _gist(value) if key in ("error", "cause") else value


def _gist(message: str) -> str:
    status = re.search(r"HTTP \d{3}", message)
    is_plain = re.fullmatch(r"[a-z\d ,]+", message)  # no address, path or quotation looks like that
    return message if is_plain else status.group() if status else "details withheld"
