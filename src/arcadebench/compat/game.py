"""`arcadebench.game`: fits a game of the first contract, with its many hooks, to today's."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arcadebench.compat import stats
from arcadebench.compat.referee import Terms
from arcadebench.contract import game
from arcadebench.contract.game import AnyGame, Option, Published, Workload, find_game, installed_games, repeated
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import B, Identity, R, S, Suite
from arcadebench.contract.replay import Decision, Replay
from arcadebench.contract.scorer import Scorer
from arcadebench.contract.tables import Column, Summary, Table

_USUAL: Scorer[Any] = Scorer()


class Game(game.Game[B, R, S]):
    rules_version: int
    prompt_version: int
    score_unit = "points"
    has_tiers = False
    counted, merit, ranks = Scorer.counted, Scorer.merit, Scorer.ranks

    @abstractmethod
    def verify(self, recording: R) -> S: ...

    @abstractmethod
    def workload(self, board: B) -> Workload: ...

    @abstractmethod
    def decisions(self, recording: R) -> Iterator[Decision]: ...

    @abstractmethod
    def show(self, recording: R) -> Iterator[str]: ...

    def settings(self, options: Mapping[str, Any]) -> dict[str, str]:
        return {}

    def unranked_settings(self, identity: Identity) -> str | None:
        return None

    def trace(self, recording: R) -> list[tuple[str | None, float]]:
        return [(decision.played, decision.answer.latency_ms) for decision in self.decisions(recording)]

    def read_people(self, path: Path) -> Any:
        return _USUAL.with_medians(path)

    def summarize(self, results: Sequence[S], people: Any) -> Summary:
        return _USUAL.summarize(results)

    def columns(self, people: Any) -> Sequence[Column]:
        return _USUAL.columns()

    def details(self, results: Sequence[S], people: Any) -> Table | None:
        return None

    def breakdown(self, rows: Sequence[Summary], people: Any) -> Table | None:
        return None

    def notes(self, people: Any) -> Sequence[str]:
        return []

    def difference(self, first: Sequence[S], second: Sequence[S], paired: bool) -> stats.Difference:
        measure = stats.paired_difference if paired else stats.unpaired_difference
        return measure([result.score for result in first], [result.score for result in second])

    def workload_in(self, mode: Mode, board: B) -> Workload:
        return self.workload(board)

    def mode(self, options: Mapping[str, Any]) -> Mode:
        versions: dict[str, Any] = {"rules_version": self.rules_version, "prompt_version": self.prompt_version}
        return self.mode_of(
            Identity(game=self.name, suite=Suite("public"), player="", settings=self.settings(options), **versions)
        )

    def mode_of(self, identity: Identity) -> Mode:
        rules, prompts = range(1, self.rules_version + 1), range(1, self.prompt_version + 1)
        return Mode(settings=identity.settings, unranked=self.unranked_settings(identity), rules=rules, prompts=prompts)

    def replay(self, recording: R) -> Replay[R, S]:
        return _Replay(recording, self.verify(recording), self)

    def scorer(self, mode: Mode, people: Any = None) -> Scorer[S]:
        """Every hook can be pickled, since `site` hands scorers from process to process."""
        scorer: Scorer[S] = Scorer()
        hooks = vars(scorer)
        for name in ("summarize", "columns", "details", "breakdown", "notes"):
            hooks[name] = partial(self._with_people, name, people)
        hooks |= {name: getattr(self, name) for name in ("counted", "merit", "ranks", "has_tiers")}
        hooks |= {"unit": self.score_unit, "takes_medians": type(self).read_people is not Game.read_people}
        hooks["with_medians"] = partial(self._with_medians, mode)
        hooks |= {} if type(self).difference is Game.difference else {"difference": self._difference}
        return scorer

    def _with_people(self, hook: str, people: Any, *given: Any) -> Any:
        return getattr(self, hook)(*given, people)

    def _with_medians(self, mode: Mode, path: Path) -> Scorer[S]:
        return self.scorer(mode, self.read_people(path))

    def _difference(self, first: Sequence[S], second: Sequence[S], paired: bool) -> Any:
        return self.difference(first, second, paired).as_interval()


@dataclass
class _Replay(Replay[R, S]):
    game: Any

    def decisions(self) -> Iterator[Decision]:
        yield from self.game.decisions(self.recording)

    def show(self) -> Iterator[str]:
        yield from self.game.show(self.recording)

    def trace(self) -> list[tuple[str | None, float]]:
        return list(self.game.trace(self.recording))
