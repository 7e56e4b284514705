"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.programs import program


def server_programs():
    """The paths of PostgreSQL's programs, all from one folder, which Debian keeps off the PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    folder = Path(program("initdb", *versions)).resolve().parent
    return {name: program(folder / name) for name in ("initdb", "postgres", "pg_ctl", "psql")}


def has_user(name):
    import pwd  # Windows has no such module, and other tests there need free_port.

    return any(account.pw_name == name for account in pwd.getpwall())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, parent=None):
        self.programs = server_programs()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user and not has_user(self.user):
            pytest.skip("PostgreSQL cannot run as root, and there is no user postgres")
        self.home, self.port = Path(tempfile.mkdtemp(dir=parent)), free_port()
        if self.user:
            shutil.chown(self.home, self.user)
        self._run("initdb", "-D", self.home, "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.control("start")

    def control(self, action, mode="immediate"):
        listen = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        log = self.home / "server.log"
        self._run("pg_ctl", action, "-D", self.home, "-w", "-m", mode, "-l", log, "-o", listen)

    def emptied(self):
        """The URL of its one database, with all that was in it dropped."""
        url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._run(
            "psql",
            url,
            "-qc",
            "SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public",
        )
        return url

    @contextmanager
    def pooled(self):
        """The URL of a PgBouncer in front, which gives each transaction any of three sessions."""
        pgbouncer = program("pgbouncer", "/usr/sbin/pgbouncer")
        port, settings = free_port(), self.home / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
            "server_round_robin = 1\n"
        )
        with subprocess.Popen([pgbouncer, "-q", settings], user=self.user, cwd="/") as pooler:
            try:
                for _ in range(200):
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.05)
                yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
            finally:
                pooler.kill()

    def _run(self, name, *args):
        command = [self.programs[name], *args]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.control("stop")
        shutil.rmtree(self.home)
