import itertools
import os
import shutil
import signal

import pytest
from support import HOW, assert_git_agrees, create, git, observations, observe

from gitmem.memory import graph
from gitmem.store.store import Store

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def killed_at(step, root, work):
    """Run `work` in a child that is killed just before its nth change to the disk. False if it finished."""
    child = os.fork()
    if child == 0:
        steps = itertools.count()

        def fatal(call):
            return lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == step else call(*a, **k)

        for name in ("replace", "rename", "link", "unlink", "mkdir", "rmdir"):
            setattr(os, name, fatal(getattr(os, name)))
        status = 1
        try:
            with Store(root) as store:
                work(store.scope())
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.parametrize(
    ("before", "work", "after"),
    [
        ({}, lambda scope: create(scope, "A", "a"), {"A": ["a"]}),
        (
            {"A": [], "B": []},
            lambda scope: graph.add_observations(scope, HOW, [("A", ["a"]), ("B", ["b"])]),
            {"A": ["a"], "B": ["b"]},
        ),
        ({"A": [], "B": []}, lambda scope: graph.delete_entities(scope, HOW, ["A", "B"]), {}),
    ],
    ids=["first write", "two files", "deletion"],
)
def test_a_write_killed_at_any_step_is_whole_or_absent(tmp_path, before, work, after):
    seen = []
    for step in itertools.count():
        root = tmp_path / "killed"
        shutil.rmtree(root, ignore_errors=True)
        with Store(root) as store:
            for name in before:
                create(store.scope(), name)
        if not killed_at(step, root, work):
            break
        with Store(root) as store:
            scope = store.scope()
            seen.append(observations(scope))
            assert seen[-1] in (before, after)
            if scope.tip:
                assert_git_agrees(scope.path)
            create(scope, "Next")
            observe(scope, "Next", "works")
            assert "Gitmem-Op: edit" not in git(scope.path, "log")
            assert_git_agrees(scope.path)

    assert (seen[0], seen[-1]) == (before, after)
