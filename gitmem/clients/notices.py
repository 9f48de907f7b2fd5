"""What `install` tells a user about a client: what gitmem cannot do there, and the approvals to come."""

from typing import Literal, NamedTuple


class _Line(NamedTuple):
    text: str
    only: Literal["user", "project", None] = None


_NO_HOOKS = _Line("gitmem has no hooks in this client, so no briefing is given: the agent must ask for what it needs.")
_FROM_THE_TOP = "in this folder. In a subfolder it has {}, unless you also install without --project."

_LIMITS = {
    "claude-code": [_Line(f"Start the client {_FROM_THE_TOP.format('no hooks')}", "project")],
    "claude-desktop": [
        _NO_HOOKS,
        _Line("Claude Desktop has no projects, so it uses the scope main unless you give --scope."),
    ],
    "cursor": [
        _Line("Cursor's prompt hook cannot add text, so the agent gets facts only at the start and after a tool call.")
    ],
    "vscode": [_NO_HOOKS],
    "codex": [_Line("Codex now waits up to 10 seconds for its servers, unless you had set that wait yourself.")],
    "gemini": [
        _Line(f"Start the client {_FROM_THE_TOP.format('neither server nor hooks')}", "project"),
        _Line("The briefing returns after /compress, but not after an automatic compression."),
        _Line("Gemini hides GITMEM_TOKEN from servers, so for sync over HTTPS use git's credential helper."),
    ],
    "opencode": [_Line("The hooks are a plug-in for opencode 1. With any plug-in, its first start needs the network.")],
    "copilot": [],
}
_APPROVALS = {
    "claude-code": [
        _Line("Trust the folder, when asked."),
        _Line("Approve the project's server, gitmem. That dialog starts on no.", "project"),
        _Line("Allow each tool at its first use, or mcp__gitmem in /permissions. With -p: --allowedTools mcp__gitmem"),
    ],
    "claude-desktop": [_Line("Allow each tool at its first use.")],
    "cursor": [
        _Line("Trust the workspace, and turn the server gitmem on in the MCP settings.", "project"),
        _Line("Allow each tool when it is called."),
    ],
    "vscode": [
        _Line("Trust the workspace.", "project"),
        _Line("Trust the server gitmem, if asked when it first starts."),
        _Line("Allow each tool when it is called."),
    ],
    "codex": [
        _Line("Trust the folder, when asked.", "user"),
        _Line("Trust the folder, when asked. Until then it ignores the project's files.", "project"),
        _Line("Trust the hooks, when asked or with /hooks. Until then it skips them in silence."),
        _Line("Allow the tools that change or delete a fact, when called. `codex exec` refuses those."),
    ],
    "gemini": [
        _Line("Trust the folder, when asked."),
        _Line('Allow each tool when it is called. With -p they are left out, unless you give the entry "trust": true.'),
    ],
    "opencode": [],
    "copilot": [_Line("Trust the folder, when asked."), _Line("Allow each tool, or start it with --allow-tool gitmem")],
}


def closing_lines(client: str, in_project: bool) -> list[str]:
    """Return the client's limits, and then what the user must do there."""

    def chosen(lines: list[_Line]) -> list[str]:
        return [line.text for line in lines if line.only in (None, "project" if in_project else "user")]

    approvals = [f"  - {text}" for text in chosen(_APPROVALS[client])]
    what_follows = "There you will need to:" if approvals else "By default it asks for no approval."
    return [*chosen(_LIMITS[client]), f"Restart {client}. {what_follows}", *approvals]
