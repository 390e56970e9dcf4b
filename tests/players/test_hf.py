"""What `hf:` does without torch. The rest is in tests/hf."""

import json
import sys
import threading

from arcadebench.players.hf.batching import Batcher


def test_without_the_extra_the_error_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    printed = cli("run", "snake", "hf:google/flan-t5-small")
    assert printed.status == 2 and 'pip install ".[hf]"' in printed.err


class Echo:
    def __init__(self):
        self.batches = []

    def answer_some(self, jobs):
        jobs = jobs[:3]
        self.batches.append([job.prompt for job in jobs])
        return [{"text": 1 / len(job.prompt)} for job in jobs]


def batcher(*prompts):
    method, sent = Echo(), {}
    made = Batcher(method, sent.__setitem__)
    made.take([(b"%d" % number, json.dumps({"prompt": text}).encode()) for number, text in enumerate(prompts)])
    return made, method, sent


def test_waiting_requests_share_a_batch_and_a_late_one_is_never_scored():
    made, method, sent = batcher("a", "late", "bb", "c", "dddd")
    made.take([(b"1", b"")])
    made.answer_next()
    made.answer_next()
    assert method.batches == [["a", "bb", "c"], ["dddd"]]
    assert list(sent) == [b"0", b"2", b"3", b"4"] and sent[b"4"] == b'ok {"text": 0.25}'


def test_a_model_that_fails_stops_the_run_and_is_charged_no_step():
    made, _, sent = batcher("")
    made.answer_next()
    assert sent[b"0"].startswith(b"fatal ZeroDivisionError")


def test_the_games_of_a_batch_are_waited_for_so_that_they_stay_in_one(monkeypatch):
    monkeypatch.setattr("arcadebench.players.hf.batching._QUICK_S", -600)
    made, method, _ = batcher("a", "b")

    def ask_again(number, _):
        threading.Timer(0.03 * int(number), made.take, [[(number + b"0", b'{"prompt": "again"}')]]).start()

    made._send = ask_again
    made.answer_next()
    monkeypatch.undo()
    made.answer_next()
    assert method.batches == [["a", "b"], ["again", "again"]]
