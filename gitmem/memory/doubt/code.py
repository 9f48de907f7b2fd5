"""The code repository that a caller works in: citing it in a new fact, and checking an old fact against it.

Only small regular files inside the repository are read, never through a symbolic link, and nothing of them is kept.
"""

import math
import os
import posixpath
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

from gitmem.caching import cached_property
from gitmem.errors import BadInput
from gitmem.git.checkouts.discovery import Checkout, is_sparse
from gitmem.memory.projects.folders import code_checkout, commits_in
from gitmem.model.address import is_path
from gitmem.model.cues import globs
from gitmem.model.doubt import citations
from gitmem.model.doubt.citations import MOST_FILES, Citation, Use, text_key
from gitmem.model.text import encoding_of, mend_unicode, one_line, shorten

if TYPE_CHECKING:
    from gitmem.git.checkouts.code_history import CodeHistory

SMALL_BYTES = 512 * 1024
_MOST_REMEMBERED = 200  # files


class Missing(NamedTuple):
    path: str
    identifier: str = ""  # empty if the file itself is gone
    is_mentioned: bool = False  # it is no longer defined there, though something still names it
    commit: str = ""  # what was checked out when the fact cited it
    defined: tuple[str, ...] = ()  # those of the fact's identifiers that the file defined then
    # At most one of these three is known.
    is_lost: bool = False  # the checked-out history had it, and a commit has taken it away
    moved_to: str = ""
    branch: str = ""  # another one that has it

    def is_named_in(self, text: str) -> bool:
        return posixpath.basename(self.path) in text

    def __str__(self) -> str:
        path = one_line(shorten(self.path, 120))
        if self.branch:
            what = f"{one_line(shorten(self.identifier))} in {path}" if self.identifier else path
            return f"{what} is on the branch {one_line(shorten(self.branch))}, and not in this checkout"
        if not self.identifier:
            return f"{path} no longer exists" + (f"; it is now in {one_line(self.moved_to)}" if self.moved_to else "")
        return f"{path} no longer {'defines' if self.is_mentioned else 'has'} {one_line(shorten(self.identifier))}"


class Code:
    """Reads the checkout that holds the first of these folders to be in one. It serves one call only.

    After `seconds` it no longer asks git's history, so what is missing stays unexplained.
    """

    def __init__(self, places: Sequence[str] = (), seconds: float = math.inf) -> None:
        self._give_up = time.monotonic() + seconds
        self._places = places
        self._folder = Path()
        self._sources: dict[str, str | None] = {}
        self._has_commit: dict[str, bool] = {}

    @cached_property
    def checkout(self) -> Checkout | None:
        for place in self._places:
            with suppress(OSError, ValueError):  # the folder is gone, or is no path
                self._folder = Path(place).resolve()
                if checkout := code_checkout(self._folder):
                    return checkout
        return None

    def cite(self, text: str, files: Sequence[str] = ()) -> Citation | None:
        """Note which of the text's paths and of `files` exist, and which of its identifiers each has.

        Return None outside a repository, or if there is nothing that could be a path.
        """
        top = self.checkout.top if self.checkout else Path()
        starts = filter(None, (globs.fixed_start(one) for pattern in files for one in globs.alternatives(pattern)))
        written = [*([str(top / start)] for start in starts), *citations.written_paths(text)]
        if not written or not self.checkout:
            return None
        found = dict(filter(None, map(self._first_existing, written)))
        identifiers = citations.written_identifiers(text, found) if found else {}
        cited = {path: self._uses(path, identifiers) for path in list(dict.fromkeys(found.values()))[:MOST_FILES]}
        return self.citation(text, cited)

    def citation(self, text: str, files: dict[str, dict[str, Use]]) -> Citation:
        commit = self._head if files else ""
        return Citation(text_key(text), self._origin or ("" if commit else self._place), commit, files)

    def pattern_for(self, written: str, top: Path | None) -> str:
        """Return a path or a glob as it reads from the project's top, or nothing if it lies outside the project.

        A relative one starts at the caller's folder if its first part is there, and else at the top.
        """
        written = re.sub(r"(?::|#L)\d[\d:L-]*$", "", one_line(written.replace("\\", "/")))  # without line numbers
        folder = self._folder if self.checkout or not self._places else Path(os.path.realpath(self._places[0]))
        if (
            top
            and written.startswith("./")
            and os.path.lexists(top / written)
            and not os.path.lexists(folder / written)
        ):
            folder = top  # as when a stored pattern is given back
        if top and (os.path.isabs(written) or os.path.lexists(folder / written.partition("/")[0])):
            path = Path(os.path.abspath(folder / written))
            with suppress(OSError, ValueError):  # the top may be behind a link
                path = path if path.is_relative_to(top) else Path(os.path.realpath(path))
            inner = path.relative_to(top).as_posix() if path.is_relative_to(top) else ".."
        else:
            inner = posixpath.normpath(written)
        if inner.partition("/")[0] in ("", "..", "~") or PureWindowsPath(inner).drive:
            return ""
        if inner == ".":
            return "**"
        pattern = f"{inner}/" if written.endswith("/") else inner
        return globs.anchored(pattern) if "/" in written.rstrip("/") else pattern

    def is_cited_by(self, citation: Citation) -> bool:
        """Say whether this is the citation's repository: one with its origin, or a fork or clone with its commit."""
        if not self.checkout:
            return False
        if citation.repository and citation.repository in (self._origin, self._place):
            return True
        names = {origin.rpartition("/")[2] for origin in (citation.repository, self._origin) if origin}
        return len(names) < 2 and self._has(citation.commit)

    def missing(self, citation: Citation, text: str, files: Sequence[str] = ()) -> Missing | None:
        """Return the first thing that the fact cited and that the checkout lacks, if this is its repository.

        A rule for a folder, a glob or several `files` holds while any such file may still be opened or created.
        """
        if not citation.files or not self.checkout or not self.is_cited_by(citation):
            return None
        covers_more = len(files) > len(citation.files) or not all(map(self.is_gone, citation.files))
        for path, uses in citation.files.items():
            defined = tuple(name for name, use in uses.items() if use == "defined")
            if self.is_gone(path):
                gone = Missing(path, commit=citation.commit, defined=defined)
                is_one_file = not files or ({path, f"./{path}"} & set(files) and "." in posixpath.basename(path))
                if defined or gone.is_named_in(text) or (is_one_file and not covers_more):
                    return self._explained(gone)
            source = self.source(path) if uses else None
            for name, was in uses.items():
                if source is not None and name in text:
                    now = citations.use_of(name, source, is_lenient=True)
                    if now is None or (was, now) == ("defined", "mentioned"):
                        return self._explained(Missing(path, name, now is not None, citation.commit, defined))
        return None

    def moved_to(self, path: str, since: str) -> str:
        from gitmem.git.checkouts.checkout import UNREADABLE

        with suppress(*UNREADABLE):
            return self._history.moved_to(path, since)
        return ""

    def _explained(self, missing: Missing) -> Missing:
        """Add what git can tell of it. A history that cannot be read tells nothing."""
        from gitmem.git.checkouts.checkout import UNREADABLE

        def has_identifier(data: bytes) -> bool:
            use = citations.use_of(missing.identifier, _as_text(data))
            return use == "defined" or (use is not None and not missing.is_mentioned)

        if time.monotonic() > self._give_up:
            return missing
        wanted = has_identifier if missing.identifier else None
        with suppress(*UNREADABLE):
            if (commits := self._history.commits_without(missing.path, missing.commit, wanted)) is None:
                return missing._replace(branch=self._history.branch_with(missing.path, wanted))
            moved_to = "" if missing.identifier else self.moved_to(missing.path, missing.commit)
            return missing._replace(is_lost=commits > 0 and not moved_to, moved_to=moved_to)
        return missing

    @cached_property
    def _history(self) -> "CodeHistory":
        from gitmem.git.checkouts.code_history import CodeHistory

        assert self.checkout, "only a checkout has a history"
        return CodeHistory(self.checkout.top)

    @cached_property
    def _origin(self) -> str:
        from gitmem.git.addresses import remotes_of

        with suppress(BadInput):  # it is then known by its commits
            origin = remotes_of(self.checkout).get("origin")
            return origin.key if origin and not is_path(origin.url) else ""
        return ""

    @cached_property
    def _place(self) -> str:
        """Return what a repository is known by while it has neither a hosted origin nor a commit."""
        return "folder " + text_key(mend_unicode(str(self.checkout and self.checkout.main)))

    @cached_property
    def _head(self) -> str:
        from gitmem.git.checkouts.checkout import head_of

        return head_of(self.checkout.top) if self.checkout else ""

    def _has(self, commit: str) -> bool:
        if commit and commit not in self._has_commit and self.checkout and (git_dir := self.checkout.git_dir):
            self._has_commit[commit] = commit in commits_in(git_dir, {commit})
        return self._has_commit.get(commit, False)

    def _first_existing(self, spellings: list[str]) -> tuple[str, str] | None:
        """Return the first spelling that names something which other checkouts will have too, and its path."""
        assert self.checkout, "only a checkout has paths"
        top = self.checkout.top
        for written in spellings:
            for start in dict.fromkeys((self._folder, top)):
                with suppress(OSError, ValueError):  # it is no path here, or one outside the repository
                    file = Path(os.path.abspath(start / written))
                    if os.path.isabs(written) and not file.is_relative_to(top):  # the top may be behind a link
                        file = Path(os.path.realpath(file.parent), file.name)
                    path = file.relative_to(top).as_posix()
                    if citations.is_plain_path(path) and self._is_inside(path) and self._is_shared(top, path):
                        return written, path
        return None

    def _is_inside(self, path: str) -> bool:
        """Say whether the path exists, with no symbolic link on the way."""
        file = self.checkout.top / path if self.checkout else None
        return file is not None and os.path.lexists(file) and Path(os.path.realpath(file)) == file

    def _is_shared(self, top: Path, path: str) -> bool:
        """Say whether other checkouts will have the path, as they may not if it is ignored or in a submodule."""
        from gitmem.git.checkouts.checkout import is_ignored

        is_nested = any(os.path.lexists(top / folder / ".git") for folder in Path(path).parents[:-1])
        return not is_nested and not is_ignored(top, path)

    def _uses(self, path: str, identifiers: dict[str, bool]) -> dict[str, Use]:
        source = self.source(path) if identifiers else None
        uses = {name: citations.use_of(name, source) for name in identifiers} if source else {}
        return {name: use for name, use in uses.items() if use and (use == "defined" or identifiers[name])}

    def source(self, path: str) -> str | None:
        """Return a file's text, or None unless it is a small regular file with something in it."""
        if path not in self._sources and self.checkout:
            if len(self._sources) > _MOST_REMEMBERED:
                self._sources.clear()
            file, self._sources[path] = self.checkout.top / path, None
            with suppress(OSError):  # what cannot be read is no evidence
                if self._is_inside(path) and file.is_file() and file.stat().st_size <= SMALL_BYTES:
                    self._sources[path] = _as_text(file.read_bytes())
        return self._sources.get(path)

    def is_gone(self, path: str) -> bool:
        if not (checkout := self.checkout):
            return False
        try:
            os.lstat(checkout.top / path)
        except (FileNotFoundError, NotADirectoryError):
            return not is_sparse(checkout)
        except OSError:
            return False
        return False


def _as_text(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace").replace("\r", "\n")
