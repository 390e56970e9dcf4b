"""Opens the run that belongs to the model that is playing: a stored one, or else a new one."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from arcadebench.contract.referee import Stopped
from arcadebench.errors import BadInput
from arcadebench.runner.entrants import Entrant
from arcadebench.runner.folders import Stored, changed_since, new_folder, why_new
from arcadebench.runner.progress import Watcher
from arcadebench.runner.same_model import Verdict
from arcadebench.store.journal import read_journals
from arcadebench.store.recordings import recording_paths
from arcadebench.store.writer import BEING_PLAYED, is_being_played
from arcadebench.util.clock import now

_MOST_PAID_CHECKS = 3
_LOOK_BACK_S = 10


async def choose_run(
    entrant: Entrant, stored: list[Stored], verdict: Callable[[Stored], Awaitable[Verdict]], watcher: Watcher
) -> tuple[Path, Stored | None]:
    """Gives the folder, and the run to go on with. With none, a run that is in that folder is to be set aside."""
    if busy := [run for run in stored if is_being_played(run.folder)]:
        if isinstance(entrant.given, str) or entrant.has_own_folder:  # a check would disturb that run's server
            raise BadInput(f"{busy[0].folder}: {BEING_PLAYED}")
        stored = [run for run in stored if run not in busy]
    if entrant.options.fresh:
        return stored[0].folder if stored else new_folder(entrant), None
    started = now()
    for checked, run in enumerate(stored, 1):
        is_sure = entrant.options.resume or not (entrant.player and _holds_answers(run.folder))
        found = "same" if is_sure else await verdict(run)
        if found == "same":
            return run.folder, run
        if found == "unknown" and checked == 1:
            return _as_the_user_says(entrant, run, watcher)
        # It may be a model from before the latest. A training loop leaves thousands, and a paid check adds up.
        if (run.manifest.spend.known_usd and checked >= _MOST_PAID_CHECKS) or now() - started > _LOOK_BACK_S:
            break
    if stored and entrant.has_own_folder:
        raise Stopped(
            f"{entrant.folder} holds another model's run: this one answers its requests differently. "
            "Use another --out, or --fresh to set that run aside."
        )
    if notice := changed_since(stored[0].folder) if stored else not entrant.has_own_folder and why_new(entrant):
        watcher.tell(notice)
    return new_folder(entrant), None


def _holds_answers(folder: Path) -> bool:
    return bool(recording_paths(folder)) or any(journal.progress for journal in read_journals(folder))


def _as_the_user_says(entrant: Entrant, run: Stored, watcher: Watcher) -> tuple[Path, Stored | None]:
    doubt = (
        f"It cannot be told whether this is the model that played {run.folder}. "
        "It does not answer as it did there, which a player that samples or keeps a memory need not."
    )
    if choice := watcher.ask(f"{doubt}\nGo on with that run, or set it aside and start anew?", ("resume", "fresh")):
        return run.folder, run if choice == "resume" else None
    in_python = "" if isinstance(entrant.given, str) else " In Python, pass resume=True or fresh=True."
    raise Stopped(
        f"{doubt} If it is the same model, add --resume to go on with that run. "
        f"If not, add --fresh to set that run aside, or give another --name.{in_python}"
    )
