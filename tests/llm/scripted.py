"""A loopback server that speaks OpenAI's API and answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(content, finish="stop", tokens=5, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}}


def fails(status, message, code=None):
    return status, {"error": {"message": message, "code": code}}


def asked(body):
    return body["messages"][-1]["content"] if "messages" in body else body["prompt"]


def echo(body):
    if "prompt" in body:
        return 200, {"choices": [{"text": f" Raw: {body['prompt']}", "finish_reason": "length"}]}
    return says(f"Re: {asked(body)}")


class Scripted(ThreadingHTTPServer):
    """`answer(body)` gives a status and JSON. `seen` has every completion that was asked for."""

    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = echo
        self.ending = lambda lines: {"status": "completed"}
        self.seen, self.files, self.batches = [], [], []
        self.posted_to = []

    def complete(self, path, body):
        assert path.endswith("chat/completions") == ("messages" in body)
        self.seen.append(body)
        return self.answer(body)

    def upload(self, content):
        self.files.append([json.loads(line) for line in content.splitlines() if line[:1] == b"{"])
        return 200, {"id": str(len(self.files) - 1)}

    def start_batch(self, order):
        self.batches.append(self.files[int(order["input_file_id"])])
        assert {line["url"] for line in self.batches[-1]} == {order["endpoint"]}
        return 200, {"id": str(len(self.batches) - 1), "status": "validating"}

    def batch(self, batch_id):
        lines = self.batches[int(batch_id)]
        state = {"id": batch_id, **self.ending(lines)}
        if state["status"] in ("completed", "expired"):
            results = [], []
            for line in reversed(lines[: state.get("done")]):
                status, body = self.complete(line["url"], line["body"])
                response = {"status_code": status, "body": body}
                results[status != 200].append(
                    {"custom_id": line["custom_id"], "response": response}
                )
            state |= {
                "output_file_id": str(len(self.files)),
                "error_file_id": str(len(self.files) + 1),
            }
            self.files += results
        return 200, state


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posted_to.append((self.path, self.headers["api-key"]))
        if self.path == "/v1/files":
            self.send(*self.server.upload(content))
        elif self.path == "/v1/batches":
            self.send(*self.server.start_batch(json.loads(content)))
        else:
            self.send(*self.server.complete(self.path.partition("?")[0], json.loads(content)))

    def do_GET(self):
        kind, name = self.path.split("/")[2:4]
        if kind == "batches":
            self.send(*self.server.batch(name))
        else:
            self.send(200, "\n".join(map(json.dumps, self.server.files[int(name)])))

    def send(self, status, body):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
