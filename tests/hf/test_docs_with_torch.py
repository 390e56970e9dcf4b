import pytest

from tests.manual import PAGES, follow, needs_torch


@pytest.mark.parametrize("page", list(filter(needs_torch, PAGES)), ids=lambda page: page.name)
def test_the_documented_commands_work(page, here):
    follow(page, here)
