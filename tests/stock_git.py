"""Starting stock git. Under wine that is Linux's git, at LINUX_GIT, on the same files."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

GIT = shutil.which("git")
LINUX_GIT = os.environ.get("LINUX_GIT")
UNDER_WINE = bool(LINUX_GIT)


def run_git(*arguments, input=b"", env=None):
    """Runs git to its end, and gives the finished process, with its output as bytes."""
    if LINUX_GIT:
        return _run_from_wine([LINUX_GIT, *arguments], input, env or os.environ)
    if GIT is None:
        pytest.skip("git is not installed")
    return subprocess.run([GIT, *arguments], input=input, env=env, capture_output=True)


def as_git_sees(text):
    """Gives the paths in a text as stock git needs them, in an argument, a setting or a script."""
    if LINUX_GIT:
        return re.sub(r"Z:([\\/].*)", lambda path: path[1].replace("\\", "/"), str(text))
    return text.as_posix() if isinstance(text, Path) else text


def make_executable(file):
    _run_from_wine(["chmod", "+x", file], b"", {}) if LINUX_GIT else file.chmod(0o755)


def _run_from_wine(arguments, given, environment):
    """Wine can start a Linux program, but gives no handle to it and no pipes, so all goes through files."""
    import _winapi

    kept = {name: value for name, value in environment.items() if name.isidentifier() and name != "PATH"}
    words = ["env", *(f"{name}={value}" for name, value in kept.items()), *arguments]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "in").write_bytes(given)
        command = shlex.join(map(as_git_sees, words))
        script = (
            f'd=$(dirname "$0"); {command} <"$d/in" >"$d/out" 2>"$d/err"; echo $? >"$d/new"; mv "$d/new" "$d/status"'
        )
        (folder / "run").write_bytes(os.fsencode(script))
        start = subprocess.list2cmdline(["/bin/sh", as_git_sees(folder / "run")])
        _winapi.CreateProcess(None, start, None, None, False, 0, None, None, subprocess.STARTUPINFO())
        while not (folder / "status").exists():
            time.sleep(0.002)
        status, output, errors = ((folder / file).read_bytes() for file in ("status", "out", "err"))
    return subprocess.CompletedProcess(arguments, int(status), output, errors)
