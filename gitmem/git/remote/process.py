"""A program that speaks git's protocol on its standard streams: ssh, or git itself for a path."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from dulwich.client import SSHVendor, SubprocessWrapper

_CHUNK = 64 * 1024


class RemoteProcess(SSHVendor):
    """Runs the program with no terminal to prompt on, and kills it once it has been silent for too long."""

    def __init__(self, command: Callable[[str], Sequence[str]], timeout: float) -> None:
        self._command = command
        self._timeout = timeout
        self._waiting_since: float | None = None
        self._ended = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.timed_out = False

    def run_command(self, host: str, command: bytes, *_: Any, **__: Any) -> SubprocessWrapper:
        self._process = subprocess.Popen(
            self._command(os.fsdecode(command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=without_prompts(),
            start_new_session=True,
        )
        threading.Thread(target=self._watch, name="gitmem-watchdog", daemon=True).start()
        return cast("SubprocessWrapper", self)

    def read(self, size: int) -> bytes:
        with self._waiting() as (_, output):
            return output.read(size)

    def write(self, data: bytes) -> int:
        for start in range(0, len(data), _CHUNK):
            with self._waiting() as (given, _):
                given.write(data[start : start + _CHUNK])
                given.flush()
        return len(data)

    def can_read(self) -> bool:
        return False  # few enough commits are offered that the answers can wait

    def close(self) -> None:
        if self._process and not self._ended.is_set():
            with self._waiting() as streams:
                for stream in streams:
                    with suppress(OSError):  # the program has closed its end
                        stream.close()
                self._process.wait()
            self._ended.set()

    def finish(self) -> str:
        """End the program, and return what it said on standard error."""
        self.close()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read(_CHUNK).decode(errors="replace").strip()

    @contextmanager
    def _waiting(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        assert self._process, "run_command comes first"
        self._waiting_since = time.monotonic()
        try:
            yield cast("IO[bytes]", self._process.stdin), cast("IO[bytes]", self._process.stdout)
        finally:
            self._waiting_since = None

    def _watch(self) -> None:
        while self._process and not self._ended.wait(min(self._timeout / 4, 1)):
            if (since := self._waiting_since) and time.monotonic() - since > self._timeout:
                self.timed_out = True
                kill(self._process)
                return


def kill(process: subprocess.Popen[Any]) -> None:
    """Kill a process with its children, which hold its pipes open."""
    with suppress(OSError):  # it has ended already
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def without_prompts() -> dict[str, str]:
    """Return an environment in which git and ssh never prompt, nor follow the variables that a git hook sets."""
    unwanted = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PROTOCOL", "SSH_ASKPASS")
    silent = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
    return {name: value for name, value in os.environ.items() if name not in unwanted} | silent
