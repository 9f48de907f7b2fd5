"""For each client: how to aim it at the stand-in, give a user's approvals, run it, and speak its model's API."""

import json
import platform
import re
from pathlib import Path

from real_clients.stand_in import Call, text_of

PACKAGES = Path(__file__).resolve().parents[2] / ".venv/real-clients/node_modules"
KEY = "made-up-key"
_LINUX = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class ClaudeCode:
    name = "claude-code"
    signature = "claude-code"
    program = PACKAGES / f"@anthropic-ai/claude-code-{_LINUX}/claude"
    save = "mcp__gitmem__save_memory"

    def prepare(self, home, url, folders):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_TMPDIR": str(home.parent / "tmp"),  # it does not heed TMPDIR
        }

    def headless(self, prompt):
        return ["-p", prompt, "--allowedTools", "mcp__gitmem,Bash"]

    def reading(self, file):
        return Call("Read", {"file_path": str(file)})

    def running(self, command):
        return Call("Bash", {"command": command})

    def is_turn(self, request):
        return bool(request.get("tools"))

    def tools(self, request):
        return [tool["name"] for tool in request["tools"]]

    def encode(self, reply, path, key):
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": key, "name": reply.tool, "input": {}}
            delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
        else:
            block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
        usage = {"input_tokens": 10, "output_tokens": 10}
        message = {"id": key, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class Codex:
    name = "codex"
    signature = "codex-mcp-client"
    program = PACKAGES / ".bin/codex"
    save = "mcp__gitmem__save_memory"

    def prepare(self, home, url, folders):
        settings = [
            'model_provider = "standin"',
            'sandbox_mode = "danger-full-access"',  # its own sandbox cannot start within the tests' namespaces
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "features.daemon_updates = false",
            "[model_providers.standin]",
            'name = "standin"',
            f'base_url = "{url}/v1"',
            'env_key = "STAND_IN_KEY"',
            'wire_api = "responses"',
            *(f'[projects."{folder}"]\ntrust_level = "trusted"' for folder in folders),
        ]
        write(home / ".codex/config.toml", "\n".join(settings) + "\n")
        return {"STAND_IN_KEY": KEY}

    def headless(self, prompt):
        return ["exec", "--dangerously-bypass-hook-trust", prompt]

    def reading(self, file):
        return self.running(f"cat {file}")

    def running(self, command):
        return Call("exec", {"code": f"text(await tools.exec_command({json.dumps({'cmd': command})}))"})

    def is_turn(self, request):
        return "format" not in request.get("text", {})

    def tools(self, request):
        """List the servers' namespaces, since the default model is told no more until it looks inside one."""
        return re.findall(r"^- (mcp__\w+): ", text_of(request), re.MULTILINE)

    def encode(self, reply, path, key):
        if not isinstance(reply, Call):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
        elif reply.tool.startswith("mcp__"):  # the default model calls these from JavaScript
            code = f"text(await tools.{reply.tool}({json.dumps(reply.arguments)}))"
            item = {"type": "custom_tool_call", "name": "exec", "call_id": key, "input": code}
        elif reply.tool == "exec":
            item = {"type": "custom_tool_call", "name": "exec", "call_id": key, "input": reply.arguments["code"]}
        else:
            space, _, name = reply.tool.rpartition(".")
            item = {"type": "function_call", "namespace": space, "name": name, "call_id": key}
            item["arguments"] = json.dumps(reply.arguments)
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        return [
            {"type": "response.created", "response": {"id": key}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": key, "usage": usage}},
        ]


class Gemini:
    name = "gemini"
    signature = "gemini-cli-mcp-client"
    program = PACKAGES / ".bin/gemini"
    save = "mcp_gitmem_save_memory"

    def prepare(self, home, url, folders):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(home / ".gemini/settings.json", settings)
        write(home / ".gemini/trustedFolders.json", {str(folder): "TRUST_FOLDER" for folder in folders})
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}

    def headless(self, prompt):
        return ["-p", prompt, "--approval-mode", "yolo"]

    def reading(self, file):
        return Call("read_file", {"file_path": str(file)})

    def running(self, command):
        return Call("run_shell_command", {"command": command})

    def is_turn(self, request):
        return bool(request.get("tools"))

    def tools(self, request):
        return [tool["name"] for group in request["tools"] for tool in group["functionDeclarations"]]

    def encode(self, reply, path, key):
        is_call = isinstance(reply, Call)
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if is_call else {"text": reply}
        answer = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 90_000},  # so that a summary counts as shorter
        }
        return [answer] if "alt=sse" in path else answer


class Opencode:
    name = "opencode"
    signature = "opencode"
    program = PACKAGES / f"opencode-{_LINUX}/bin/opencode"
    save = "gitmem_save_memory"

    def prepare(self, home, url, folders):
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = {"autoupdate": False, "share": "disabled", "model": "standin/m", "provider": {"standin": provider}}
        write(home / ".config/opencode/opencode.json", settings)
        for folder in (home / ".config/opencode", folders[0] / ".opencode"):
            # With a plug-in it installs this package, unless that seems to be there.
            (folder / "node_modules").mkdir(parents=True)
            package = {"dependencies": {"@opencode-ai/plugin": "*"}}
            write(folder / "package.json", package)
            write(folder / "package-lock.json", {"packages": {"": package}})
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}

    def headless(self, prompt):
        return ["run", prompt]

    def reading(self, file):
        return Call("read", {"filePath": str(file)})

    def running(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def is_turn(self, request):
        return bool(request.get("tools"))

    def tools(self, request):
        return [tool["function"]["name"] for tool in request["tools"]]

    def encode(self, reply, path, key):
        if isinstance(reply, Call):
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            delta = {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]}
        else:
            delta = {"content": reply}
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if isinstance(reply, Call) else "stop"}
        return [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [ending]}, "[DONE]"]


class Copilot(Opencode):
    """It speaks the same API to a model of the user's own."""

    name = "copilot"
    signature = "copilot-cli"
    program = PACKAGES / f"@github/copilot-{_LINUX}/copilot"
    save = "gitmem-save_memory"

    def prepare(self, home, url, folders):
        write(home / ".copilot/config.json", {"trustedFolders": list(map(str, folders))})
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_MODEL": "m"}
        return provider | {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}

    def headless(self, prompt):
        return ["-p", prompt, "--allow-all-tools"]

    def reading(self, file):
        return Call("view", {"path": str(file)})


CLIENTS = {client.name: client for client in (ClaudeCode(), Codex(), Gemini(), Opencode(), Copilot())}
