"""A small real model plays both games behind llama.cpp. It plays badly: the point is that its output is handled."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.players.asking import corridor, run_and_verify

pytestmark = pytest.mark.real_model
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEC = f"chat:{MODEL}"


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("model")
    server = shutil.which("llama-server")
    if not server:
        assert shutil.which("micromamba"), "This needs llama.cpp's llama-server on PATH, or micromamba to install it."
        install = ["micromamba", "create", "-qy", "-p", scratch / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(install, check=True)
        server = scratch / "llama" / "bin" / "llama-server"
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    python = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    packages = ["gguf", "huggingface_hub", "ml_dtypes", "safetensors"]
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    subprocess.run([python, Path(__file__).with_name("to_gguf.py"), MODEL, scratch / "model.gguf"], check=True)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"--alias {MODEL} --host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 8192 --seed 1"
    command = [server, "--model", scratch / "model.gguf", *settings.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        try:
            assert any("listening" in line for line in process.stderr), "llama-server did not start"
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
    shutil.rmtree(scratch)


def play(cli, game, *options):
    printed = run_and_verify(cli, game, SPEC, *options)
    print(json.dumps(printed["games"]))
    assert json.loads(Path("run/run.json").read_bytes())["model"] == MODEL
    assert printed["summary"]["cost_usd"] is None
    return printed["games"][0]


def test_snake(base_url, cli):
    game = play(cli, "snake", "--base-url", base_url, "--clock", "paused")
    assert game["steps"] > 0 and game["late"] == 0, "the schema makes every reply an option"


def test_micro_mouse(base_url, cli, here):
    options = "--base-url", base_url, "--maze", corridor(here), "--max-tokens", 150
    for _ in range(10):  # it rambles, so the token limit may stop the run, which then resumes
        played = cli("run", "micromouse", SPEC, "--out", "run", *options)
        if played.status == 0:
            break
        assert "--max-tokens" in played.err
    assert play(cli, "micromouse", *options)["replies"] > 0
