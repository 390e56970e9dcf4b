import pytest

from tests.runner.billing import Billing


@pytest.fixture
def server(cli, quick_retries):
    with Billing(cli) as billing:
        yield billing
