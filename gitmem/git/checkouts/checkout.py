"""What stock git has staged, committed or ignored in any checkout, whether or not it belongs to a store."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.graph import find_merge_base
from dulwich.ignore import IgnoreFilterManager
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from gitmem.errors import BadInput
from gitmem.git.checkouts.index_forms import read_entries
from gitmem.git.commits import decode
from gitmem.git.damage import SIGNS_OF_DAMAGE
from gitmem.git.trees import Blob, Trees, decode_path

# A project's repository may be in a state or a format that dulwich does not know, which must not stop a save.
UNREADABLE = (*SIGNS_OF_DAMAGE, OSError, NotGitRepository, UnsupportedExtension, UnsupportedVersion)


def staged(folder: Path) -> Iterator[tuple[str, bytes | None, bool]]:
    """Yield each path that git would commit, its content if it is a regular file, and whether it differs from HEAD."""
    hint = "Leave out --staged to check its files."
    try:
        with closing(Repo(folder, bare=False)) as repo:
            read = partial(_read, repo)
            trees, tree = Trees(read), None
            with suppress(KeyError):  # there is no commit yet
                tree = decode("", read(repo.head().decode())).tree
            # For `git commit -a`, git names a new index here.
            for path, blob, is_to_be_committed in indexed(repo, os.environ.get("GIT_INDEX_FILE") or repo.index_path()):
                if is_to_be_committed:
                    is_new = trees.find(tree, path) != blob
                    yield path, (read(blob.id) if is_new else b"") if blob.is_file else None, is_new
    except NotGitRepository:
        raise BadInput(f"{folder} is not the top of a git checkout.", hint) from None
    except UNREADABLE as error:
        raise BadInput(f"Git's index in {folder} cannot be read: {error}", hint) from error


def indexed(repo: Repo, index: str) -> Iterator[tuple[str, Blob, bool]]:
    """Yield each file in an index, and whether it is to be committed. dulwich reads no split or sparse one rightly."""
    if repo.object_format.name != "sha1":
        raise ValueError("the repository's ids are not SHA-1")
    trees = Trees(partial(_read, repo))
    if os.path.exists(index):
        for entry in read_entries(Path(index).read_bytes(), Path(repo.controldir())):
            path = decode_path(entry.path)
            if stat.S_ISDIR(entry.mode):
                yield from ((path + inner, blob, True) for inner, _, blob in trees.diff(None, entry.id) if blob)
            else:
                yield path, Blob(entry.id, entry.mode), entry.is_to_be_committed


def head_of(top: Path) -> str:
    """Return the commit that is checked out, or nothing if there is none yet or its id is not a SHA-1."""
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        return head if len(head := repo.head().decode()) == 40 else ""
    return ""


def line_ahead_in(top: Path, path: str) -> str:
    """Name the main line's branch if it has a change to this file or folder that the checked-out commit lacks."""

    def version(commit: ObjectID) -> object:
        tree = decode("", read(commit.decode())).tree
        return trees.find(tree, path) or trees.folder(tree, path)

    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        trees = Trees(read := partial(_read, repo))
        if name := _main_line(repo, b"refs/heads/"):
            tip, head = repo.refs[Ref(b"refs/heads/" + name)], repo.head()
            if version(tip) != version(head) and version(tip) not in map(version, find_merge_base(repo, [tip, head])):
                return name.decode(errors="replace")
    return ""


def published(top: Path, remote: str, path: str, wanted: Callable[[str], bool]) -> dict[str, bytes] | None:
    """Return the wanted files at or under a path as a remote's main line has them, or None if that is not known."""
    tracking = f"refs/remotes/{remote}/".encode()
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        if name := _main_line(repo, tracking, tracking):
            trees = Trees(read := partial(_read, repo))
            tree = decode("", read(repo.refs[Ref(tracking + name)].decode())).tree
            if blob := trees.find(tree, path):
                return {path: read(blob.id)}
            prefix = f"{path}/" if path else ""
            files = trees.files(trees.folder(tree, path))
            return {prefix + inner: read(blob.id) for inner, blob in files if wanted(prefix + inner)}
    return None


def published_versions(top: Path, remote: str, path: str) -> Iterator[tuple[str, bytes | None]]:
    """Yield each commit of a remote's main line, newest first, with this file's content there. None means no file."""
    tracking = f"refs/remotes/{remote}/".encode()
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        if name := _main_line(repo, tracking, tracking):
            trees = Trees(read := partial(_read, repo))
            commit: str | None = repo.refs[Ref(tracking + name)].decode()
            while commit:
                blob = trees.find((found := decode(commit, read(commit))).tree, path)
                yield commit, read(blob.id) if blob else None
                commit = found.first_parent


def _main_line(repo: Repo, prefix: bytes, tracking: bytes = b"refs/remotes/origin/") -> bytes:
    """Name the main line's branch among the refs under a prefix, or return nothing. `tracking` has a remote's refs."""
    default = (repo.refs.read_ref(Ref(tracking + b"HEAD")) or b"").removeprefix(b"ref: " + tracking)
    return next((name for name in (default, b"main", b"master") if name and Ref(prefix + name) in repo.refs), b"")


def is_ignored(top: Path, path: str) -> bool:
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        return bool(IgnoreFilterManager.from_repo(repo).is_ignored(f"{path}/" if (top / path).is_dir() else path))
    return False


def tracked_paths(top: Path) -> list[str]:
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        return [path for path, _, _ in indexed(repo, repo.index_path())]
    return []


def may_be_tracked(top: Path, path: str) -> bool:
    """Say whether git tracks this file or any in this folder, or cannot be asked. The path "" is the top."""
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        return any(not path or f"{one}/".startswith(f"{path}/") for one, _, _ in indexed(repo, repo.index_path()))
    return True


def committed_files(top: Path, wanted: Iterable[tuple[str, str]], most_bytes: int) -> dict[tuple[str, str], bytes]:
    """Map each commit and path to the file's content, as far as the repository has it and it is small."""
    found = {}
    with suppress(*UNREADABLE), closing(Repo(top)) as repo:
        read = partial(_read, repo)
        trees = Trees(read)
        for commit, path in wanted:
            with suppress(*UNREADABLE):  # a shallow clone lacks old commits
                blob = trees.find(decode(commit, read(commit)).tree, path)
                if blob and blob.is_file and len(content := read(blob.id)) <= most_bytes:
                    found[commit, path] = content
    return found


def _read(repo: Repo, name: str) -> bytes:
    return repo.object_store.get_raw(ObjectID(name.encode()))[1]
