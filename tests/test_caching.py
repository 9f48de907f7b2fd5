"""No cached property can make two threads wait for each other."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gitmem
from gitmem.caching import cached_property


def test_two_threads_work_out_one_property_of_two_objects_at_once():
    meeting = threading.Barrier(2, timeout=20)

    class Request:
        @cached_property
        def place(self):
            return meeting.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda request: request.place, [Request(), Request()])) == [0, 1]


def test_no_module_uses_the_one_that_locks():
    users = [
        file
        for file in Path(gitmem.__file__).parent.rglob("*.py")
        if re.search(rb"functools\b.*cached_prop", file.read_bytes())
    ]
    assert [file.name for file in users] == ["caching.py"]
