"""Makes the public copy of a run."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arcadebench.errors import BadInput, Refused
from arcadebench.files import pretty_json, write_whole
from arcadebench.records import Identity, Recording
from arcadebench.runs.identity import checked_name
from arcadebench.runs.manifest import MANIFEST, Manifest, Submission, now, read_manifest
from arcadebench.runs.privacy import public_identity, scrubbed
from arcadebench.runs.recordings import sha256, verify_recording
from arcadebench.runs.run import Run
from arcadebench.runs.submissions import check_newcomer, check_rankable, check_url, entry_name
from arcadebench.runs.verification import load_run


@dataclass(frozen=True)
class Submitted:
    run: Run
    files: int
    size: int  # in bytes


def submit(path: Path, name: str, by: str, url: str | None, *, official: bool, to: Path) -> Submitted:
    """The copy is built aside, and only moves in once it has passed the checks that its pull request will meet."""
    submission = Submission(checked_name("--name", name), checked_name("--by", by), now(), url)
    if url is not None:
        check_url(url)
    run = load_run(path)
    if run.foreign or not run.path.is_dir():
        raise BadInput(f"{path}: is not a run's folder. A submission in another format is copied in as it is.")
    check_rankable(run)
    folder = to / ("official" if official else "self-reported") / entry_name(run.game.name, submission.name)
    if folder.exists():
        raise Refused(f"The name {submission.name} is already taken, by {folder}. Choose another --name.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".submitting-", dir=to) as scratch:
        staged = Path(scratch, folder.name)
        staged.mkdir()
        _write_public_copy(run, submission, staged)
        check_newcomer(staged, to)
        shutil.move(staged, folder)
    sizes = [file.stat().st_size for file in folder.iterdir()]
    return Submitted(load_run(folder), len(sizes), sum(sizes))


def _write_public_copy(run: Run, submission: Submission, folder: Path) -> None:
    identity = public_identity(run.identity)
    hashes = {}
    for played in run.played:
        recording = _public_recording(verify_recording(played.path).recording, identity)
        content = msgspec.json.encode(recording)
        write_whole(folder / played.path.name, content)
        hashes[played.origin.position] = sha256(content)
    manifest = _public_manifest(read_manifest(run.path), identity, hashes)
    manifest.submission = submission
    write_whole(folder / MANIFEST, pretty_json(manifest))


def _public_recording(recording: Recording, identity: Identity) -> Recording:
    public = msgspec.convert(scrubbed(msgspec.to_builtins(recording)), type(recording))
    public.origin = replace(recording.origin, identity=identity)
    return public


def _public_manifest(manifest: Manifest, identity: Identity, hashes: dict[int, str]) -> Manifest:
    if hashes.keys() != manifest.finished.keys():
        raise Refused("The run is still playing, or was killed. Run its command once more, then submit it.")
    public = msgspec.convert(scrubbed(msgspec.to_builtins(manifest)), Manifest)
    public.identity = identity
    for position, attempt in public.finished.items():
        assert position is not None
        attempt.sha256 = hashes[position]
    return public
