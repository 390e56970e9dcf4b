from pathlib import Path

import pytest

from tests.formats.surface import PARTS


@pytest.mark.parametrize("part", [pytest.param(part, marks=[pytest.mark.slow] * ("slow" in part)) for part in PARTS])
def test_nothing_that_a_release_offered_has_gone(part, cli, request):
    if part == "slow json":
        request.getfixturevalue("few_references")
    pinned = [file.read_text().splitlines() for file in Path(__file__).parent.glob("v*/surface.txt")]
    promised = {line.removeprefix(f"{part} | ") for lines in pinned for line in lines if line.startswith(f"{part} | ")}
    assert len(pinned) >= 2 and len(promised) > 20
    assert sorted(promised - set(PARTS[part]())) == []
