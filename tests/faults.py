"""Faults for the code under test, from outside it: the product has no switch for them."""

import builtins
import errno
import io
import os
import stat
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from gitmem.disk import batch, exchanging, syncing

_CHANGES = ("replace", "rename", "link", "unlink", "mkdir", "rmdir", "fsync", "fdatasync", "write")


@contextmanager
def at_each_step(before, after=lambda name, *arguments: None):
    """Call `before(name)` ahead of each change that this thread makes to the disk, and `after` behind it."""
    thread, inside = threading.get_ident(), []

    def watched(name, call, wanted=lambda *_, **__: True):
        def step(*arguments, **options):
            if inside or threading.get_ident() != thread or not wanted(*arguments, **options):
                return call(*arguments, **options)
            inside.append(name)
            try:
                before(name)
                result = call(*arguments, **options)
                after(name, *arguments)
                return result
            finally:
                inside.pop()

        return step

    def writes(_, mode="r", *__, **___):
        return bool(set(mode) & set("wxa+"))

    with pytest.MonkeyPatch.context() as patch:
        for name in filter(vars(os).get, _CHANGES):
            patch.setattr(os, name, watched(name, getattr(os, name)))
        patch.setattr(syncing, "sync_file_system", watched("sync", syncing.sync_file_system))
        patch.setattr(exchanging, "exchange", watched("exchange", exchanging.exchange))
        patch.setattr(
            os,
            "open",
            watched("open", os.open, lambda path, flags, *_, **__: ".git" in str(path) and flags & os.O_EXCL),
        )
        for module in (builtins, io):
            patch.setattr(module, "open", watched("open", module.open, writes))
        yield


@contextmanager
def as_on_macos(disk):
    """Have gitmem sync as on macOS, on this model of a disk. Yields the requests made of the drive so far.

    There an fsync() only reaches the drive's cache. A barrier counts as emptying that here, because a power cut after
    it leaves what one at some earlier moment could have. Only a full flush rules those moments out.
    """
    import fcntl

    requests, real = [], fcntl.fcntl

    def ask(descriptor, request, *rest):
        if request not in (syncing.F_FULLFSYNC, syncing.F_BARRIERFSYNC):
            return real(descriptor, request, *rest)
        disk.synced("fsync", descriptor)
        disk.empty_cache()
        requests.append("flush" if request == syncing.F_FULLFSYNC else "barrier")
        return 0

    disk.cache = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fcntl, "fcntl", ask)
        for module in (syncing, batch):
            patch.setattr(module, "sys", SimpleNamespace(platform="darwin"))
        yield requests


@contextmanager
def failing_from(first, code=errno.ENOSPC, once=False):
    """Yields the steps that have failed. A full disk still lets files be deleted."""
    steps, failed = iter(range(10**9)), []

    def fail(name):
        frees_space = code == errno.ENOSPC and name in ("unlink", "rmdir")
        if not frees_space and next(steps) >= first and not (once and failed):
            failed.append(name)
            raise OSError(code, os.strerror(code))

    with at_each_step(fail):
        yield failed


class Disk:
    """What a power cut could leave of a folder: only that which was synced is certain, folders' entries included."""

    def __init__(self, root):
        self._root = root
        self._handles = {}  # held open, so that no inode's number is used again
        self._synced = {}  # by inode: a file's bytes, or a folder's names and inodes
        self.cache = None  # on macOS, the same for what the drive has been given and may yet lose
        self.synced("sync")

    def synced(self, name, descriptor=None, *_):
        if name == "sync":
            self._synced |= {inode: self._now(inode) for inode in self._reachable(self._hold(self._root))}
        elif name in ("fsync", "fdatasync"):
            inode = self._hold(f"/proc/self/fd/{descriptor}")
            (self._synced if self.cache is None else self.cache)[inode] = self._now(inode)

    def empty_cache(self):
        self._synced |= self.cache
        self.cache.clear()

    def image(self, survives):
        """The files after a crash, by path. `survives(kind)` decides for each unsynced "name" and "content"."""

        def walk(inode, prefix):
            now = self._now(inode)
            if isinstance(now, bytes):
                yield prefix, (inode, now if survives("content") else self._synced.get(inode, b""))
                return
            yield prefix, None
            synced = self._synced.get(inode, {})
            for name in sorted({*now, *synced}):
                same = now.get(name) == synced.get(name)
                if child := (now if same or survives("name") else synced).get(name):
                    yield from walk(child, f"{prefix}/{name}")

        return dict(walk(self._hold(self._root), "."))

    def close(self):
        for handle in self._handles.values():
            os.close(handle)

    def _hold(self, path, folder=None):
        inode = os.stat(path, dir_fd=folder).st_ino
        if inode not in self._handles:
            self._handles[inode] = os.open(path, os.O_RDONLY, dir_fd=folder)
        return inode

    def _now(self, inode):
        handle = self._handles[inode]
        if not stat.S_ISDIR((status := os.fstat(handle)).st_mode):
            return os.pread(handle, status.st_size, 0)
        # SQLite keeps the cache whole by itself, and is not watched here.
        return {name: self._hold(name, handle) for name in os.listdir(handle) if name != "cache"}

    def _reachable(self, inode):
        yield inode
        if isinstance(entries := self._now(inode), dict):
            for child in entries.values():
                yield from self._reachable(child)


def write_image(image, root):
    linked = {}
    for path, file in image.items():
        target = Path(root, path)
        if file is None:
            target.mkdir()
        elif file[0] in linked:
            os.link(linked[file[0]], target)
        else:
            target.write_bytes(file[1])
            linked[file[0]] = target
        if path.endswith(".lock"):
            os.utime(target, (0, 0))  # time passes before a machine is up again
