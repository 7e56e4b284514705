"""Convert LaTeX to MathML in a child process, which runs this file as a script.

The converter is native code that cannot be interrupted. On some formulas it takes exponential
time, and on others it overflows the stack. Either ends only the child, and a new one is started.
"""

import atexit
import faulthandler
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO

# For all the formulas of one text. Ordinary ones take well under a millisecond each.
TIME_LIMIT_S = 1
# For one formula, which its own macros could otherwise expand to any size.
MAX_MATHML_CHARS = 100_000


class _Converter:
    """One child process, started on first use and shared by all threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._cleanup = ExitStack()
        self._child: subprocess.Popen[bytes] | None = None

    def convert(self, formulas: Sequence[tuple[str, bool]]) -> list[str | None]:
        """Return the MathML of each (LaTeX, is_display), or None if it is invalid or too slow."""
        with self._lock:
            requests, answers = self._pipes()
            requests.write(json.dumps(formulas).encode() + b"\n")
            requests.flush()
            lines = [answers.readline() for _ in formulas]
            if not all(line.endswith(b"\n") for line in lines):
                self.stop()
        return [json.loads(line) if line.endswith(b"\n") else None for line in lines]

    def stop(self) -> None:
        """Close the child's input, which ends it, and wait for it."""
        with self._lock, suppress(OSError):
            self._child = None
            self._cleanup.close()

    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        is_new = self._child is None or self._child.poll() is not None
        if is_new:
            self.stop()
            command, pipe = [sys.executable, "-P", __file__], subprocess.PIPE
            self._child = self._cleanup.enter_context(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            )
        assert self._child and self._child.stdin and self._child.stdout
        if is_new and not self._child.stdout.readline():
            raise RuntimeError(f"The LaTeX converter does not start: {sys.executable} {__file__}")
        return self._child.stdin, self._child.stdout


def _answer_requests() -> None:
    """Read a line of formulas at a time, and write a line for each formula."""
    from math_core import LatexError, LatexToMathML

    converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
    print("ready", flush=True)
    for request in sys.stdin:
        # This timer is a native thread, so it ends the process even in the middle of a conversion.
        faulthandler.dump_traceback_later(TIME_LIMIT_S, exit=True)
        for latex, is_display in json.loads(request):
            try:
                mathml = converter.convert_with_local_state(latex, displaystyle=is_display)
            except LatexError:
                mathml = ""
            print(json.dumps(mathml if 0 < len(mathml) <= MAX_MATHML_CHARS else None), flush=True)
        faulthandler.cancel_dump_traceback_later()


_CONVERTER = _Converter()
to_mathml = _CONVERTER.convert
atexit.register(_CONVERTER.stop)
if sys.platform != "win32":
    # A server's workers must not inherit the pipes, or they would read each other's answers.
    os.register_at_fork(before=_CONVERTER.stop)

if __name__ == "__main__":
    _answer_requests()
