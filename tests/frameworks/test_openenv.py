import socket
import subprocess
import sys

import pytest
from openenv.core import GenericEnvClient

from tests.mocks import ROOT, free_port, wait_until


@pytest.fixture(scope="module")
def url():
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    with subprocess.Popen([sys.executable, ROOT / "examples/openenv_server.py", port := free_port()]) as server:
        try:
            wait_until(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_episodes_give_the_scores_of_run(benchmarked, model, url):
    game, scores = benchmarked
    for board, score in scores.items():
        with GenericEnvClient(base_url=url).sync() as env:
            result, total = env.reset(game=game, board=board), 0
            while not result.done:
                result = env.step({"reply": model(result.observation["system"], result.observation["prompt"])})
                total += result.reward
        assert total == result.observation["score"] == score
