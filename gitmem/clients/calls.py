"""Reading what a client tells a hook of a tool call, and wording the answer as that client takes it."""

import json
import os
import re
from binascii import crc32

from gitmem.clients.command_line import CommandLine
from gitmem.memory.delivery.moment import Moment, looks_failed

_SHELL_TOOLS = {"bash", "shell", "powershell", "run_shell_command", "exec_command"}
_READING_TOOLS = {"read", "view", "read_file", "read_many_files"}
_EDITING_TOOLS = set("edit multiedit write notebookedit create apply_patch patch replace write_file".split())
_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file", "paths", "include")
_OUTPUT_FIELDS = ("error", "tool_response", "tool_result", "tool_output")
_TEXT_FIELDS = ("llmContent", "text_result_for_llm", "output", "stdout", "stderr")
_IN_PATCH = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
_STATUS = r"(?im)(?:^exit code:?|with exit code) (-?\d+)"
_WRAPPING = r"(?im)^(?:</?untrusted_context>|<shellId:.*|exit code:? -?\d+|process group pgid: \d+|output: )"
_RECALLED = r'"id\\*": ?\\*"([0-9a-f]{12})\\*"'  # in JSON, which a client may have wrapped in more
_ONLY_SHOWING = set("-x -q -v -vv -s --lf --verbose --quiet --tb=short".split())
_ONLY_ASKING = {"--help", "--version", "--dry-run"}
# What a hook says at these events does not reach the model, so it must not count as given.
_UNHEARD = ("BeforeTool", "preToolUse", "postToolUseFailure")

Given = dict[str, object]


def moment_of(given: Given, place: str) -> Moment | None:
    """Return what the call opened, ran and ran into, or None if there is nothing that an answer could be about."""
    tool, event = str(given.get("tool_name")).lower(), given.get("hook_event_name")
    arguments, result = _fields(given.get("tool_input")), next(filter(None, map(given.get, _OUTPUT_FIELDS)), "")
    is_unheard = event in _UNHEARD or (event == "AfterTool" and _fields(result).get("error"))
    if tool.endswith(("recall_memory", "save_memory", "list_memories")) and result and not is_unheard:
        return Moment("recall", [], [], recalled=tuple(re.findall(_RECALLED, json.dumps(result))))
    if is_unheard or given.get("is_interrupt") or tool not in _SHELL_TOOLS | _READING_TOOLS | _EDITING_TOOLS:
        return None
    texts = "\n".join(_texts([*arguments.values()] or given.get("tool_input")))
    paths = _named_paths(arguments, texts)
    names, error, line_hash = [], None, 0
    if tool in _SHELL_TOOLS:
        line = _command_line(arguments)
        parsed = CommandLine(line)
        names, paths = parsed.names, [*paths, *parsed.paths]
        error = _error(result, event == "PostToolUseFailure", line, is_only_reading=not names)
        if event != "PreToolUse" and _ONLY_ASKING.isdisjoint(line.split()):
            line_hash = crc32(ascii(_how_it_is_run(line)).encode())
    folders = _texts([given.get("cwd") or place, arguments.get("workdir"), arguments.get("dir_path")])
    paths = [os.path.abspath(os.path.join(*folders, path)) for path in paths if path.isprintable()]
    is_edit = tool in _EDITING_TOOLS or any(sign in texts for sign in ("*** Begin Patch", "sed -i", "cat >"))
    key = f"{crc32(ascii([tool, given.get('tool_input')]).encode()):08x}"
    return Moment(key, paths, names, error, is_edit, line_hash) if paths or names or error else None


def _named_paths(arguments: Given, texts: str) -> list[str]:
    """List the files that a call names in its arguments, or else in a patch among its `texts`."""
    paths = [path for field in _PATH_FIELDS for path in _texts(arguments.get(field))]
    if not paths and "*** Begin Patch" in texts:
        return [path.strip() for path in re.findall(_IN_PATCH, texts)]
    return paths


def _command_line(arguments: Given) -> str:
    """Return the line that a shell tool runs. It may come as words, even as ["bash", "-lc", line]."""
    words = _texts(arguments.get("command") or arguments.get("cmd"))
    return words[-1] if len(words) == 3 and words[1].endswith("c") else " ".join(words)


def opens_by_itself(given: Given) -> bool:
    """Say whether this is Claude Code's read of a file, with which it loads its own rules for that file."""
    return given.get("tool_name") in ("Read", "Edit", "MultiEdit")


def answer(given: Given, event: str, text: str, client: str = "") -> dict[str, object]:
    """Wrap a hook's text. `event` is the usual name of the event, in case the client gives none."""
    name = str(given.get("hook_event_name", event))
    if name[:1].islower():  # Cursor
        return {"additional_context": text}
    # Copilot also runs the hooks that a project has for Claude Code.
    if client == "copilot" or "tool_result" in given or ("timestamp" in given and "transcript_path" not in given):
        return {"additionalContext": text}
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _how_it_is_run(line: str) -> list[str]:
    """Return the words that say how a command is run, without which files it takes and how much it prints."""
    first, *rest = line.partition("|")[0].partition(" -k ")[0].split() or [""]
    is_file = re.compile(r"[^=-][^=]*[./][^=]*|\d?>.*").fullmatch
    return [first, *(word for word in rest if word not in _ONLY_SHOWING and not is_file(word))]


def _error(result: object, has_failed: bool, line: str, is_only_reading: bool) -> str | None:
    """Return a command's output if it failed. Codex gives no exit status, and a pipe hides it, so the text may tell."""
    fields = _fields(result)
    output = "\n".join(_texts([fields.get(field) for field in _TEXT_FIELDS] if fields else result))
    statuses = [fields.get("exitCode"), fields.get("exit"), *re.findall(_STATUS, output[-1000:])[-1:]]
    has_failed = has_failed or any(str(status) not in ("None", "0") for status in statuses)
    is_unknown = not fields or bool(re.search(r"[|;\n]", line))
    if has_failed or (is_unknown and output and not is_only_reading and looks_failed(output)):
        return re.sub(_WRAPPING, "", output).strip()
    return None


def _fields(value: object) -> Given:
    """Return an object, which some clients send as a string of JSON."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str) and one]
