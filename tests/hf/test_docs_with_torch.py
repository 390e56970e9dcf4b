import json

import pytest

from tests.hf import tiny
from tests.manual import PAGES, follow, needs_torch
from tests.mocks import ROOT

TRAINING = ROOT / "docs/guide/train.md"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if needs_torch(page) and page != TRAINING], ids=lambda page: page.name
)
def test_the_documented_commands_work(page, here):
    follow(page, here)


def test_a_language_model_is_trained_in_two_rounds_as_the_guide_says(here, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(here / "cache"))
    tiny.save(here / "tiny", "LlamaForCausalLM")
    follow(TRAINING, here)
    printed = (here / "log").read_text()
    assert printed.index("training takes about") < printed.index("'loss'") and "Progress: " in printed
    log = json.loads((here / "first/trainer_state.json").read_text())["log_history"]
    scored = [(entry["step"], entry["micromouse/unreadable_share"]) for entry in log if "micromouse/progress" in entry]
    assert scored == [(1, 1), (2, 1)]
    assert (here / "first/checkpoint-1/adapter_config.json").exists() and list(here.glob("runs/**/curve.svg"))
