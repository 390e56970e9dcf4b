"""The toy game with all that the first contract offered: options, scoring and pages of its own."""

from pathlib import Path

import guess
from arcadebench.game import Option
from arcadebench.records import total_cost
from arcadebench.tables import Column

from arcadebench import stats


class Guess(guess.Guess):
    options = (Option("hard", bool, "Count only the luckiest games."),)

    def settings(self, options):
        return {"level": "hard" if options.get("hard") else "easy"}

    def unranked_settings(self, identity):
        return "too hard" if identity.settings["level"] == "hard" else None

    def summarize(self, results, people):
        misses = stats.mean([7 - result.score for result in results])
        return {**super().summarize(results, people), "misses": misses, "bill": total_cost(results)}

    def columns(self, people):
        return [*super().columns(people), Column("misses", "Misses", "{:.1f}".format, None, False, None, True)]

    def notes(self, people):
        return [*super().notes(people), "Misses are wrong guesses."]

    def merit(self, summary):
        return (*super().merit(summary), -summary["misses"])

    def difference(self, first, second, paired):
        usual = super().difference(first, second, paired)
        return stats.Difference(10 * usual.mean, usual.half_width)

    def pages(self):
        from arcadebench.pages import Pages

        class GuessPages(Pages[int, guess.GuessRecording]):
            web, tagline, result_columns = Path(__file__).parent, "Guess.", ()

            def replay(self, recording):
                return recording.result

            def board(self, recording):
                return recording.seed

        return GuessPages()
