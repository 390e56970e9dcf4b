import pytest

from arcadebench.errors import BadInput
from arcadebench.server.db.database import Database
from arcadebench.server.db.people import PeopleStore
from arcadebench.util.names import looks

ALIKE = [
    "G\u0435mini",
    "GEMINI",
    "Gem\u200bini\ufe0f",
    "Ge\u3164mini",
    "Gem\u034fini\U000e0041",
    "Gernini",
    "Gem\u0456n\u0456",
    "\U0001d5a6emini",
    "\u13c0emini",
    "Gem\u0332ini",
]
HONEST = ["Ali", "All", "José", "Jose", "通义千问", "通义万相", "Модель", "कि", "का", "علي", "🙂", "🙃", "v3.5", "v35"]


@pytest.mark.parametrize("name", ALIKE)
def test_a_look_alike_shares_a_reading(name):
    assert looks(name) & looks("Gemini")


def test_a_new_nickname_cannot_look_like_one_in_use_and_those_in_use_stay(tmp_path):
    with Database(tmp_path, create=True) as database:
        people = PeopleStore(database)
        assert [people.join(name, 0).nickname for name in ["Bill", *HONEST]] == ["Bill", *HONEST]
        for name in ("\u0412ill", "BiII", "Bi11", "Bill\ufe0f"):
            with pytest.raises(BadInput, match="is taken"):
                people.join(name, 0)
            with pytest.raises(BadInput, match="is taken"):
                people.invite([name], 0)
        database.run("INSERT INTO people VALUES ('old', 'Bi11', 'bi11', 'key', 0, NULL)")
        assert [person.id for person in people.invite(["Bi11"], 0)] == ["old"]
