"""Time and chance for a history, so that one seed always gives the same commits."""

import random
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from gitmem.git import commits, reflog
from gitmem.memory.doubt import reasons, stating
from gitmem.memory.upkeep import tidy
from gitmem.store import actor
from gitmem.store.write import ids

_START = 1_767_225_600  # 2026
_GIT_SETTINGS = {"gc.reflogExpire": "never", "gc.reflogExpireUnreachable": "never", "maintenance.auto": "false"}


class Clock:
    """It stands still within a step, and stock git reads it too. The ages of files and locks stay real."""

    def __init__(self, patch):
        self._patch, self._now, self._chance = patch, _START, random.Random()
        simulated = SimpleNamespace(**vars(time) | {"time": lambda: self._now, "localtime": time.gmtime})
        for module in (commits, reflog, reasons, stating, tidy):
            patch.setattr(module, "time", simulated)
        for module in (actor, ids):
            patch.setattr(module, "os", SimpleNamespace(urandom=self._chance.randbytes))
        patch.setenv("GIT_CONFIG_COUNT", str(len(_GIT_SETTINGS)))
        for number, (key, value) in enumerate(_GIT_SETTINGS.items()):
            patch.setenv(f"GIT_CONFIG_KEY_{number}", key)
            patch.setenv(f"GIT_CONFIG_VALUE_{number}", value)

    def begin_step(self, seed):
        self._chance.seed(f"ids {seed}")
        self._now += self._chance.choice([1, 1, 60, 3600])
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            self._patch.setenv(name, f"{self._now} +0000")


@contextmanager
def simulated_clock():
    with pytest.MonkeyPatch.context() as patch:
        yield Clock(patch)
