"""The client for one server, and what its errors mean. Live requests and batches share it."""

import os
import re
import threading
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from delvelab.errors import UserError
from delvelab.llm.openai.protocol import Codec, is_out_of_credit, read_failure
from delvelab.llm.request import Reply
from delvelab.llm.settings import ModelSettings

OPENAI_URL = "https://api.openai.com/v1"
RESUME = "The replies so far are stored: the same command carries on from there."


class Connection:
    """The server at OPENAI_BASE_URL. Once `stopping` is set, no request is tried again."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.settings = settings
        self.codec = Codec(name, settings.send_seed, settings.reasoning_effort)
        url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
        if not re.match(r"https?://[^/\s]", url):
            raise UserError("OPENAI_BASE_URL must be an address such as http://localhost:8000/v1")
        parts = urlsplit(url)
        # Azure gives out the endpoint's whole address, with a query. The SDK would append its own
        # path to both.
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self._url, self._query = (
            f"{parts.scheme}://{parts.netloc}{path}",
            dict(parse_qsl(parts.query)),
        )
        # Without any password or query, which may hold a key.
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self.stopping = threading.Event()

    @cached_property
    def client(self) -> Any:
        import openai

        if not self._key and self._url == OPENAI_URL:
            raise UserError("Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        if not re.fullmatch(r"[!-~]*", self._key):
            raise UserError("OPENAI_API_KEY holds spaces or characters that no key has.")
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=self._url,
            default_query=self._query,
            default_headers={"api-key": self._key} if "api-version" in self._query else None,
            max_retries=self.settings.retries,
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [self._limit_retries]}),
        )

    def failure(self, status: int, error: object) -> Reply:
        """The reply for a request that failed, unless every other request would fail too."""
        reply = read_failure(status, error)
        detail = self.redacted(reply.detail)
        if status in (401, 403) and reply.reason != "filtered":
            # Servers quote part of a wrong key, so their words are left out.
            raise UserError(
                f"{self.address} did not accept OPENAI_API_KEY for {self.codec.model} "
                f"(status {status}). {RESUME}"
            )
        if is_out_of_credit(status, str(error)):
            raise UserError(f"The account has no credit left ({detail}). {RESUME}")
        if status in (404, 405):
            raise UserError(
                f"{self.address} cannot run {self.codec.model} ({detail}). "
                "Check the model's name, and that OPENAI_BASE_URL ends in /v1 (on Azure, it may "
                "end in ?api-version=...)."
            )
        return Reply(None, reply.reason, detail)

    def redacted(self, text: str) -> str:
        text = text.replace(self._key, "[key]") if len(self._key) > 3 else text
        return re.sub(r"\bsk-[\w*.-]+", "[key]", " ".join(text.split()))[:500]

    def _limit_retries(self, response: Any) -> None:
        """The SDK would retry an empty account's 429, and go on retrying after Ctrl-C."""
        if response.is_error:
            response.read()
            if self.stopping.is_set() or is_out_of_credit(response.status_code, response.text):
                response.headers["x-should-retry"] = "false"
