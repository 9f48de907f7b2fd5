"""A scope as the files behind Anthropic's memory tool."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import TypeVar, cast

from anyio.to_thread import run_sync

from gitmem.api import Editor, Note, Scope
from gitmem.api.text import escaped, unescaped
from gitmem.errors import GitmemError

try:
    from anthropic.lib.tools import BetaFunctionToolResultType, ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam as CacheControl
    from anthropic.types.beta import BetaMemoryTool20250818Command as Command
    from anthropic.types.beta import BetaMemoryTool20250818CreateCommand as Create
    from anthropic.types.beta import BetaMemoryTool20250818DeleteCommand as Delete
    from anthropic.types.beta import BetaMemoryTool20250818InsertCommand as Insert
    from anthropic.types.beta import BetaMemoryTool20250818RenameCommand as Rename
    from anthropic.types.beta import BetaMemoryTool20250818StrReplaceCommand as StrReplace
    from anthropic.types.beta import BetaMemoryTool20250818ViewCommand as View
except ImportError as error:
    raise ImportError(
        f'gitmem.adapters.anthropic needs the extra "anthropic" ({error}). In gitmem\'s folder, run: '
        'pip install ".[anthropic]"'
    ) from error

__all__ = ["AsyncMemoryTool", "MemoryTool"]

T = TypeVar("T")

_COLLECTION = "memories"
_ROOT = f"/{_COLLECTION}"
_COMMANDS = ("view", "create", "str_replace", "insert", "delete", "rename")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")  # these could forge a line of a listing
_LISTED_LEVELS = 2
_LINES_AROUND = 2  # on each side of a replacement, in the reply
_MOST_PLACES = 20  # that an error lists
_MOST_CHARACTERS = 16_000  # in a reply, as the model has been told to expect
_NOTICE_CHARACTERS = 200


class MemoryTool(BetaAbstractMemoryTool):
    """A MemoryTool keeps each file under /memories as a note in the scope, and makes each command one commit.

    A path is only ever a note's key, and never reaches the file system. Every failure is a ToolError.
    """

    def __init__(self, scope: Scope, *, cache_control: CacheControl | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._notes = scope.collection(_COLLECTION)

    def execute(self, command: Command) -> BetaFunctionToolResultType:
        """Run one of the six commands, and refuse anything else."""
        _check_command(command)
        return super().execute(command)

    def view(self, command: View) -> str:
        """Show a file with numbered lines, or list a folder to a depth of two."""
        key = _key(command, "path")
        with _as_tool_error():
            if key and (note := self._notes.get(key)):
                return _numbered(f"{_path(key)}, with line numbers:", note.text, *_range(command))
            below = self._notes.read(filter(_is_key, self._notes.keys(_inside(key))))
        if key and not below:
            raise _missing(key)
        lines = [f"{_path(key)}, {_LISTED_LEVELS} levels deep and without hidden files:", *_listing(key, below)]
        if left_out := len(lines) - len(shown := _fitting(lines)):
            shown.append(f"[{left_out:,} more entries do not fit. View a folder to see what is in it.]")
        return "\n".join(shown)

    def create(self, command: Create) -> str:
        """Create a file, unless the path is taken."""
        key, text = _key(command, "path"), _argument(command, "file_text", str)

        def change(editor: Editor) -> None:
            _check_free(editor, key)
            editor.put(key, text)

        self._edit(change)
        return f"Created {_path(key)}."

    def str_replace(self, command: StrReplace) -> str:
        """Replace a text that occurs once in a file, and show the lines around it. No `new_str` deletes it."""
        key, old = _key(command, "path"), _argument(command, "old_str", str)
        new = "" if getattr(command, "new_str", None) is None else _argument(command, "new_str", str)

        def change(editor: Editor) -> str:
            text = _read(editor, key)
            places = islice(re.finditer(re.escape(old), text), _MOST_PLACES)
            lines = [text.count("\n", 0, found.start()) + 1 for found in places]
            if not lines:
                raise ToolError(f"Nothing changed: {_path(key)} does not have `old_str`. View it, and quote exactly.")
            if len(lines) > 1:
                where = ", ".join(map(str, lines))
                raise ToolError(f"Nothing changed: `old_str` occurs more than once, at lines {where}. Quote more.")
            editor.put(key, text := text.replace(old, new))
            title = f"Edited {_path(key)}. The lines around the change:"
            return _numbered(title, text, lines[0] - _LINES_AROUND, lines[0] + _LINES_AROUND)

        return self._edit(change)

    def insert(self, command: Insert) -> str:
        """Insert text after a line, or for 0 at the top. The file then ends in a line break."""
        key, added = _key(command, "path"), _argument(command, "insert_text", str)
        after = _argument(command, "insert_line", int)

        def change(editor: Editor) -> None:
            text = _read(editor, key)
            lines = text.removesuffix("\n").split("\n") if text else []
            if not 0 <= after <= len(lines):
                raise ToolError(f"Nothing changed: `insert_line` is {after}, and must be from 0 to {len(lines)}.")
            joined = "\n".join([*lines[:after], added.rstrip("\n"), *lines[after:]])
            editor.put(key, joined.removesuffix("\n") + "\n")

        self._edit(change)
        return f"Edited {_path(key)}."

    def delete(self, command: Delete) -> str:
        """Delete a file, or a folder with all that is in it."""
        key = _key(command, "path")
        self._edit(lambda editor: editor.delete(*_files_at(editor, key)))
        return f"Deleted {_path(key)}."

    def rename(self, command: Rename) -> str:
        """Move a file or a folder to a path that is free."""
        old, new = _key(command, "old_path"), _key(command, "new_path")

        def change(editor: Editor) -> None:
            files = _files_at(editor, old)
            _check_free(editor, new)
            if new.startswith(_inside(old)):
                raise ToolError(f"{_path(old)} cannot move into itself.")
            editor.rename({key: new + key[len(old) :] for key in files})

        self._edit(change)
        return f"Renamed {_path(old)} to {_path(new)}."

    def clear_all_memory(self) -> str:
        """Delete every file in one commit. History keeps them, and the rest of the scope stays as it is."""
        self._edit(lambda editor: editor.delete(*filter(_is_key, editor.keys_before())))
        return f"Deleted everything in {_ROOT}."

    def _edit(self, change: Callable[[Editor], T]) -> T:
        with _as_tool_error():
            return self._notes.edit(change)


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """An AsyncMemoryTool is a MemoryTool for the SDK's async client. It runs each command in a thread."""

    def __init__(self, scope: Scope, *, cache_control: CacheControl | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = MemoryTool(scope)

    async def execute(self, command: Command) -> BetaFunctionToolResultType:
        _check_command(command)
        return await super().execute(command)

    async def view(self, command: View) -> str:
        return await run_sync(self._tool.view, command)

    async def create(self, command: Create) -> str:
        return await run_sync(self._tool.create, command)

    async def str_replace(self, command: StrReplace) -> str:
        return await run_sync(self._tool.str_replace, command)

    async def insert(self, command: Insert) -> str:
        return await run_sync(self._tool.insert, command)

    async def delete(self, command: Delete) -> str:
        return await run_sync(self._tool.delete, command)

    async def rename(self, command: Rename) -> str:
        return await run_sync(self._tool.rename, command)

    async def clear_all_memory(self) -> str:
        return await run_sync(self._tool.clear_all_memory)


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except GitmemError as error:
        raise ToolError(escaped(str(error))) from error


# Arguments, which the SDK passes on as the model sent them


def _check_command(command: Command) -> None:
    if getattr(command, "command", None) not in _COMMANDS:
        raise ToolError(f"`command` must be one of: {', '.join(_COMMANDS)}.")


def _argument(command: Command, name: str, kind: type[T]) -> T:
    if not isinstance(value := getattr(command, name, None), kind):
        raise ToolError(f"`{name}` must be given, as {'a string' if kind is str else 'a whole number'}.")
    return cast(T, unescaped(value)) if isinstance(value, str) else value


def _range(command: View) -> tuple[int, int | None]:
    """Return the first and the last line to show, where None is the end."""
    match getattr(command, "view_range", None):
        case None | []:
            return 1, None
        case [int(first), int(last)] if last >= -1:
            return first, None if last == -1 else last
    raise ToolError("`view_range` must be two line numbers, the first and the last. A last of -1 means the end.")


def _key(command: Command, name: str) -> str:
    """Return the key of the note that a path names, which is "" for /memories itself."""
    path = _argument(command, name, str)
    if _UNPRINTABLE.search(path):
        raise ToolError(f"`{name}` holds a control character, or is not valid text.")
    outside = ToolError(f"`{name}` must be {_ROOT} or lie within it, as {_ROOT}/notes.md does.")
    if not f"{path}/".startswith(f"{_ROOT}/"):
        raise outside
    parts: list[str] = []
    for part in path[len(_ROOT) :].split("/"):
        if part == "..":
            if not parts:
                raise outside
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


# Files and folders. A folder exists for as long as a file lies in it.


def _is_key(key: str) -> bool:
    """Say whether a path can lead to this key. A person may have renamed a note to anything."""
    return not _UNPRINTABLE.search(key) and {"", ".", ".."}.isdisjoint(key.split("/"))


def _path(key: str) -> str:
    return escaped(f"{_ROOT}/{key}") if key else _ROOT


def _inside(folder: str) -> str:
    return f"{folder}/" if folder else ""


def _missing(key: str) -> ToolError:
    return ToolError(f"There is nothing at {_path(key)}. View {_ROOT} to see what there is.")


def _is_folder(editor: Editor, key: str) -> bool:
    return not key or any(map(_is_key, editor.keys_before(_inside(key))))


def _read(editor: Editor, key: str) -> str:
    if key and (text := editor.get(key)) is not None:
        return text
    raise ToolError(f"{_path(key)} is a folder, not a file.") if _is_folder(editor, key) else _missing(key)


def _files_at(editor: Editor, key: str) -> list[str]:
    """List the file, or else the files in the folder, that a delete or a rename is to take away."""
    if not key:
        raise ToolError(f"{_ROOT} itself cannot be deleted or renamed.")
    files = [key] if editor.get(key) is not None else list(filter(_is_key, editor.keys_before(_inside(key))))
    if not files:
        raise _missing(key)
    return files


def _check_free(editor: Editor, key: str) -> None:
    if editor.get(key) is not None or _is_folder(editor, key):
        raise ToolError(f"{_path(key)} exists already. Edit it, delete it first, or choose another path.")
    while key := key.rpartition("/")[0]:
        if editor.get(key) is not None:
            raise ToolError(f"{_path(key)} is a file, so nothing can go inside it.")


# Replies


def _numbered(title: str, text: str, first: int, last: int | None) -> str:
    """Show these lines of a file under the title, as far as they fit, and say where to read on."""
    first = max(first, 1)
    lines = escaped("\n".join(wanted)).split("\n") if (wanted := text.split("\n")[first - 1 : last]) else []
    numbered = [f"{number:6}\t{line}" for number, line in enumerate(lines, first)]
    shown = _fitting([title, *(numbered or [""])])
    following, end = first + len(shown) - 1, first + len(lines) - 1
    if len(shown) == 1:
        shown.append(numbered[0][: _MOST_CHARACTERS - _NOTICE_CHARACTERS - len(title)])
        shown.append(f"[Line {first} is cut here. To see its rest, put a line break in it with str_replace.]")
        following += 1
    if following <= end:
        shown.append(f"[Lines {following} to {end} do not fit. Read on with view_range [{following}, {end}].]")
    return "\n".join(shown)


def _fitting(lines: list[str]) -> list[str]:
    """Return the lines if they fit in a reply, and else as many as leave room for a notice."""
    ends = list(accumulate(len(line) + 1 for line in lines))
    return lines if ends[-1] <= _MOST_CHARACTERS else lines[: bisect(ends, _MOST_CHARACTERS - _NOTICE_CHARACTERS)]


def _listing(folder: str, notes: list[Note]) -> list[str]:
    """List a folder and what is in it, each after its size. A folder's size is that of all its files."""
    sizes, total = Counter[tuple[tuple[str, ...], bool]](), 0  # by the path's parts, and whether it is a folder
    for note in notes:
        parts, size = tuple(note.key[len(_inside(folder)) :].split("/")), len(note.text.encode())
        total += size
        for depth, part in enumerate(parts[:_LISTED_LEVELS], 1):
            if part.startswith("."):
                break
            sizes[parts[:depth], depth < len(parts)] += size
    entries = (
        f"{_size(size)}\t{_path(_inside(folder) + '/'.join(parts))}{'/' if is_folder else ''}"
        for (parts, is_folder), size in sorted(sizes.items())
    )
    return [f"{_size(total)}\t{_path(folder)}", *entries]


def _size(count: int) -> str:
    unit, scale = ("M", 1 << 20) if count >= 1 << 20 else ("K", 1 << 10) if count >= 1 << 10 else ("B", 1)
    return f"{count / scale:.1f}{unit}" if count % scale else f"{count // scale}{unit}"
