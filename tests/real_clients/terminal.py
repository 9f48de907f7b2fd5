"""A client's interactive screen, in a tmux server of its own."""

import time

from real_clients.user import SECONDS


class Terminal:
    def __init__(self, user, *flags):
        self._user = user
        self._tmux("new-session", "-d", "-x", "160", "-y", "100", user.client.program, *flags)

    def _tmux(self, *words):
        return self._user.run("tmux", "-S", "../../tmux", *words)  # a socket's full path may be too long

    def wait_for(self, text, times=1):
        give_up = time.monotonic() + SECONDS
        while (screen := self._tmux("capture-pane", "-p", "-S", "-")).count(text) < times:
            assert time.monotonic() < give_up, screen
            time.sleep(0.2)

    def enter(self, line):
        self._tmux("send-keys", "-l", line)
        self.wait_for(line)
        time.sleep(0.5)  # an Enter that follows at once counts as part of a paste
        self._tmux("send-keys", "Enter")

    def close(self):
        self._tmux("kill-server")
