"""Times work in a fresh process, with its peak memory, and lays the results out as a table."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

CACHE = Path(__file__).parent / ".cache"
DELVELAB = Path(sys.executable).with_name("delvelab")

_TIMED = """
import time
{setup}
def _timed():
    started = time.perf_counter()
    exec(_statement, globals())
    return time.perf_counter() - started
_statement = compile({statement!r}, "statement", "exec")
print(min(_timed() for _ in range({repeat})))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


@dataclass
class Bench:
    """Collects the rows of one benchmark. A benchmark module has `run(bench)`."""

    scratch: Path
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def reference(self) -> Path:
        if not (folder := os.environ.get("DELVELAB_REFERENCE_DATA")):
            sys.exit("This benchmark needs DELVELAB_REFERENCE_DATA.")
        return Path(folder).resolve()

    def row(self, job: str, tool: str, timing: Timing, peer: Timing | None = None) -> Timing:
        """Record a timing; with `peer`, also how many times faster than the peer it was."""
        ratio = f"{peer.seconds / timing.seconds:.1f}×" if peer else ""
        self.rows.append([job, tool, f"{timing.seconds:.3g}", f"{timing.megabytes:,.0f}", ratio])
        print(" | ".join(self.rows[-1]), file=sys.stderr, flush=True)
        return timing

    def note(self, text: str) -> None:
        """Record a finding that is not a duration, as a Markdown paragraph or table."""
        self.notes.append(text)
        print(text, file=sys.stderr, flush=True)

    def markdown(self) -> str:
        header = [["job", "tool", "seconds", "peak MB", "faster than peer"], ["---"] * 5]
        table = "\n".join(f"| {' | '.join(row)} |" for row in header + self.rows)
        return "\n\n".join(([table] if self.rows else []) + self.notes)


def command(*argv: object, env: dict[str, str] | None = None) -> Timing:
    """Time a program from start to exit. Memory is the peak of it and its children together."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(arg) for arg in argv], stdout=out, stderr=err, env=os.environ | (env or {})
        )
        peak, ended = [0], threading.Event()
        watcher = threading.Thread(target=_watch, args=(process.pid, peak, ended))
        watcher.start()
        process.wait()
        seconds = time.perf_counter() - started
        ended.set()
        watcher.join()
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{argv[:3]} failed:\n{err.read()[-3000:]}")
        return Timing(seconds, peak[0] / 1e6, out.read())


def delvelab(*args: object, env: dict[str, str] | None = None) -> Timing:
    """Time a delvelab command as a user meets it, start-up included."""
    return command(DELVELAB, *args, env=env)


def python(
    setup: str,
    statement: str,
    *,
    repeat: int = 1,
    interpreter: Path | str = sys.executable,
    env: dict[str, str] | None = None,
) -> Timing:
    """Time `statement` alone, the best of `repeat`, in a process that first runs `setup`."""
    code = _TIMED.format(setup=setup, statement=statement, repeat=repeat)
    whole = command(interpreter, "-c", code, env=env)
    output, _, seconds = whole.output.rstrip().rpartition("\n")
    return Timing(float(seconds), whole.megabytes, output)


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment of the peer's own, built on first use."""
    home = CACHE / name
    interpreter = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "-q", *requirements], check=True)
        (home / "ready").touch()
    return interpreter


def _watch(pid: int, peak: list[int], ended: threading.Event) -> None:
    pause = 0.01
    while not ended.wait(pause):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            family = [root, *root.children(recursive=True)]
            peak[0] = max(peak[0], sum(member.memory_info().rss for member in family))
        pause = min(0.1, pause * 1.2)
