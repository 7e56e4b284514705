"""A local stand-in for NCBI's file server and E-utilities, which keeps to their limits."""

import hashlib
import re
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

from tests.corpus.samples import article, xml


class Ncbi(HTTPServer):
    """`faults` maps a path to what goes wrong in its next replies: a status, bytes, or "cut"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/pubmed"
        self.files, self.entered, self.faults = {}, {}, {}
        self.withdrawn, self.log, self.times = set(), [], []
        self.honours_ranges = True

    def search(self, fields):
        low, high = map(int, (re.findall(r"(\d+):(\d+)\[uid\]", fields["term"]) or [(0, 10**9)])[0])
        first, last = fields.get("mindate", "0"), fields.get("maxdate", "9")
        ids = [n for n, day in self.entered.items() if first <= day <= last and low <= n <= high]
        listed = "".join(f"<Id>{n}</Id>" for n in ids[: min(9999, int(fields.get("retmax", 20)))])
        return f"<eSearchResult><Count>{len(ids)}</Count><IdList>{listed}</IdList></eSearchResult>"

    def records(self, fields):
        return xml(*(article(n) for n in fields["id"].split(",") if int(n) not in self.withdrawn))

    def file(self, name):
        if name.endswith("/"):
            links = [n.removeprefix(name) for n in self.files if n.startswith(name)]
            return "".join(f'<a href="{n}">{n}</a><a href="{n}.md5">' for n in links).encode()
        if name.endswith(".md5"):
            digest = hashlib.md5(self.files[name[:-4]]).hexdigest()
            return f"MD5({name[:-4].split('/')[1]})= {digest}\n".encode()
        return self.files[name]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, wanted = self.path.removeprefix("/pubmed/"), self.headers["Range"]
        self.server.log.append((name, wanted))
        body = self.server.file(name)
        if wanted and self.server.honours_ranges:
            body = body[int(wanted[6:-1]) :]
            self.reply(name, body, 206 if body else 416)
        else:
            self.reply(name, body)

    def do_POST(self):
        name = self.path.removeprefix("/pubmed/")
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.log.append((name, fields))
        self.server.times.append(time.monotonic())
        answer = {"esearch.fcgi": self.server.search, "efetch.fcgi": self.server.records}[name]
        self.reply(name, answer(fields).encode())

    def reply(self, name, body, status=200):
        fault = (self.server.faults.get(name) or [None]).pop(0)
        body = fault if isinstance(fault, bytes) else body
        self.send_response(fault if isinstance(fault, int) else status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass
