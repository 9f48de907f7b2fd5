"""A FUSE file system that treats names as macOS's HFS+ does: it ignores case, and lists names decomposed.

Usage: decomposing.py BACKING MOUNT
"""

import os
import sys
import unicodedata

import mfusepy


class Decomposing(mfusepy.Operations):
    use_ns = True

    def __init__(self, root):
        self._root = root

    def _real(self, path):
        real = self._root
        for name in filter(None, unicodedata.normalize("NFD", path).split("/")):
            if not os.path.lexists(f"{real}/{name}"):
                name = next((other for other in os.listdir(real) if other.lower() == name.lower()), name)
            real = f"{real}/{name}"
        return real

    def getattr(self, path, fh=None):
        status = os.lstat(self._real(path))
        plain = {key: getattr(status, key) for key in ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")}
        return plain | {key: getattr(status, f"{key}_ns") for key in ("st_atime", "st_mtime", "st_ctime")}

    def readdir(self, path, fh):
        entries = os.scandir(self._real(path))
        return [(one.name, {"st_ino": one.inode(), "st_mode": os.lstat(one).st_mode}, 0) for one in entries]

    def open(self, path, flags):
        return os.open(self._real(path), flags)

    def create(self, path, mode, flags):
        return os.open(self._real(path), flags, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(self._real(path), length)

    def rename(self, old, new):
        os.rename(self._real(old), self._real(new))

    def link(self, target, source):
        os.link(self._real(source), self._real(target))

    def symlink(self, target, source):
        os.symlink(source, self._real(target))

    def readlink(self, path):
        return os.readlink(self._real(path))

    def unlink(self, path):
        os.unlink(self._real(path))

    def mkdir(self, path, mode):
        os.mkdir(self._real(path), mode)

    def rmdir(self, path):
        os.rmdir(self._real(path))

    def chmod(self, path, mode):
        os.chmod(self._real(path), mode)

    def utimens(self, path, times=None):
        os.utime(self._real(path), **({"ns": times} if times else {}))


if __name__ == "__main__":
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(Decomposing(sys.argv[1]), sys.argv[2], use_ino=True, nothreads=True, **uncached)
