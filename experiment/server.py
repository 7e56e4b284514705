"""gunicorn, set up for many slow phones."""

import errno
import gc
import socket
import struct
import time

from flask import Flask
from gunicorn.app.base import BaseApplication

from delvelab.errors import UserError

# A connection that stalls in mid-request holds a thread, so there are many, started on demand.
THREADS = 400
CONNECTIONS = 900
STALL_S = 60
PORT_WAIT_S = 3


def listen(host: str, port: int) -> socket.socket:
    """Take the port, waiting a moment for the workers of a killed server to let go of it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + PORT_WAIT_S
    while True:
        try:
            listener = socket.create_server((host, port), family=family, backlog=2048)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise UserError(
                    f"Cannot listen on {host}, port {port}: {error.strerror}. Try --port."
                ) from error
            time.sleep(0.1)
    # Accepted connections inherit this, and so give their thread back in the end.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", STALL_S, 0))
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def run_server(app: Flask, listener: socket.socket, workers: int) -> None:
    """Serve until stopped. There is no access log: it would hold addresses and tokens."""
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": "gthread",
        "threads": THREADS,
        "worker_connections": CONNECTIONS,
        "keepalive": 30,
        "graceful_timeout": 5,
        "loglevel": "warning",
        "control_socket_disable": True,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Flask:
            return app

    # Or each worker's first collection would copy all the memory that it shares with this process.
    gc.freeze()
    Server().run()
