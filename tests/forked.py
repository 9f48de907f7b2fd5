"""A real gitmem process that starts at once: it is forked from one that has already spent a second loading `mcp`."""

import multiprocessing
import os
import signal
import subprocess
import sys

_context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else None)
_SERVERS = ["gitmem.server.stdio", "gitmem.server.stdio_session", "gitmem.server.http"]
_context.set_forkserver_preload(["gitmem.cli.main", *_SERVERS, "dulwich.repo", "filelock"])


def _run(arguments, environment, folder, given, answers, errors):
    from gitmem.__main__ import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for stream, number in ((given.fileno(), 0), (answers.fileno(), 1), (os.open(errors, os.O_WRONLY | os.O_APPEND), 2)):
        os.dup2(stream, number)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
    sys.argv = ["gitmem", *arguments]
    main()


class Forked:
    """As much of Popen as the tests use."""

    def __init__(self, arguments, environment, errors):
        (given, to_it), (from_it, answers) = _context.Pipe(duplex=False), _context.Pipe(duplex=False)
        self._process = _context.Process(
            target=_run, args=(arguments, environment, os.getcwd(), given, answers, errors)
        )
        self._process.start()
        self.stdin, self.stdout = os.fdopen(os.dup(to_it.fileno()), "wb"), os.fdopen(os.dup(from_it.fileno()), "rb")
        for end in (given, to_it, from_it, answers):
            end.close()

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("gitmem", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._process.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
