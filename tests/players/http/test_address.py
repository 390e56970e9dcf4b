import pytest

from arcadebench.players.http.address import parse_address
from arcadebench.util.secret_names import names_a_secret


@pytest.mark.parametrize("name", ["decoder", "max_tokens", "passes", "design", "author", "stop_token", "monkey"])
def test_a_setting_in_a_query_makes_another_player(name):
    one, other = (parse_address(f"http://127.0.0.1:1/?{name}={value}") for value in (16, 4096))
    assert one.fingerprint != other.fingerprint and one.shown == other.shown == f"http://127.0.0.1:1?{name}=..."
    assert not names_a_secret(name)


@pytest.mark.parametrize(
    "name", ["api_key", "accessToken", "apikey", "X-Amz-Signature", "code", "AWSAccessKeyId", "sig", "KEY2", "hftoken"]
)
def test_a_secret_in_a_query_does_not(name):
    address = parse_address(f"http://127.0.0.1:1/?model=a&{name}=1")
    assert address.fingerprint == "71dc133be3ba434f"
