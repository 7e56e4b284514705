"""Cleaning by a model, from the command line, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

TEXTS = {"1": "Sure, here it is: We saw mice.", "2": "We seen rats.", "3": "We saw cats."}


class Cleaner(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(prompt := asked["messages"][-1]["content"])
        text = prompt.split("\n")[-1].removeprefix("Sure, here it is: ").replace("seen", "saw")
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    for stage in "human", "instruct":
        texts = pd.DataFrame(TEXTS.items(), columns=["id", "text"])
        texts.to_csv(tmp_path / f"{stage}.csv", index=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Cleaner) as server:
        server.asked, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


ALIGN = ["align", "--streams", ".", "--window", 3, "--clean-model", "openai:any", "--out", "out"]


def test_every_stream_is_cleaned_alike_and_only_by_deletion(cli, server, tmp_path):
    (tmp_path / "prompts.toml").write_text('clean = "Tidy this.\\n{text}"')
    for _ in range(2):
        printed = cli(*ALIGN, "--sentences", "--prompts", "prompts.toml").output
        assert sorted(server.asked) == sorted(f"Tidy this.\n{text}" for text in TEXTS.values())
    assert "as the model did more than delete: 2" in printed
    sentences = pd.read_csv("out/sentences.csv")["text"].tolist()
    assert sentences == ["We saw mice.", "We seen rats.", "We saw cats."] * 2
    assert pd.read_csv("out/deletions.csv")["text"].tolist()[:2] == [
        "Sure, here it is:",
        "We saw rats.",
    ]
    record = json.loads((tmp_path / "out" / "align.record.json").read_text())
    assert record["settings"]["cleaner"]["model"] == "openai:any"


def test_a_failing_server_leaves_no_half_cleaned_result(cli, server, tmp_path):
    server.status = 500
    assert "again" in cli(*ALIGN, "--retries", 0, status=2).output
    assert not (tmp_path / "out").exists()
