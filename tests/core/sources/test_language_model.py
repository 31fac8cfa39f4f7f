"""The language-model source, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from egsc_core import InputError, select
from tests.support import frame, problem_on

GOOD = {"operator": "add", "formula": "a*(1 - exp(-b*x))", "parameters": {"a": 1, "b": 1}}
KEY = "sk-test-0123456789"


def completion(text):
    return json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]})


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            httpd.requests.append((self.headers["Authorization"], body))
            if httpd.reply is None:
                done.wait(10)
                return
            self.send_response(httpd.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(httpd.reply.encode())

        def log_message(self, *args):
            pass

    done = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.status, httpd.reply = [], 200, completion(json.dumps([GOOD]))
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        done.set()
        httpd.shutdown()


@pytest.fixture
def ask(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)

    def run(sources=("language-model",), locked=None, **settings):
        url, replies = f"http://127.0.0.1:{server.server_port}/v1", str(tmp_path / "replies.json")
        model = {"url": url, "model": "m", "key_variable": "TEST_KEY", "replies": replies} | settings
        return select(
            problem_on(frame(high=3), locked=locked, search={"sources": sources, "language_model": model})
        )

    return run


def test_two_calls_are_made_and_replayed_without_the_server(ask, server, tmp_path):
    first = ask()
    assert first.record.candidates[0].source == "language-model"
    assert [key for key, _ in server.requests] == [f"Bearer {KEY}"] * 2
    server.status = 500
    assert ask().record == first.record
    assert len(server.requests) == 2


def test_neither_the_key_nor_locked_data_leak(ask, server, tmp_path):
    (tmp_path / "locked.csv").write_text("x,y\n2.718,31415.9\n")
    server.reply = completion(f"{KEY} {json.dumps([GOOD])}")
    result = ask(locked=str(tmp_path / "locked.csv"))
    assert KEY not in result.record.model_dump_json() + (tmp_path / "replies.json").read_text()
    assert not any("3.142e+04" in body or "2.718," in body for _, body in server.requests)
    with pytest.raises(InputError) as refusal:
        ask(key_variable=KEY)
    assert KEY not in str(refusal.value)


def test_another_services_key_is_not_sent(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(key_variable=None)
    assert server.requests[0][0] == "Bearer none"


def test_malformed_proposals_are_rejected_and_the_rest_used(ask, server):
    bad = [
        GOOD | {"formula": "__import__('os')"},
        GOOD | {"formula": "a*z"},
        GOOD | {"operator": "divide"},
        7,
    ]
    server.reply = completion(f"Here you are:\n```json\n{json.dumps([*bad, GOOD])}\n```")
    record = ask().record
    assert record.candidates[0].source == "language-model"
    assert len(record.notes) == 4
    assert "'z' is not declared" in record.notes[1]


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (200, completion("I am not sure."), "none of its replies held a usable proposal"),
        (200, "<html>", "not a chat completion"),
        (200, "{}", "not a chat completion"),
        (401, json.dumps({"error": f"bad key {KEY}"}), "status 401"),
        (200, None, "no answer within 0.3 s"),
    ],
)
def test_a_failure_is_reported_and_the_other_sources_carry_on(ask, server, status, reply, cause):
    server.status, server.reply = status, reply
    result = ask(sources=None, timeout=0.3 if reply is None else 30)
    assert result.status == "accepted"
    assert cause in result.record.notes[-1]
    assert KEY not in result.record.model_dump_json()
