"""A store that is filled, asked and prompted as a client would."""

import json
import re
import subprocess
import time
import uuid

from support import GITMEM, Server

from gitmem.model.escapes import unescaped


def short_ids(text):
    """List the ids of the facts that a hook gave."""
    return re.findall(r"(?m)^- .* \[([0-9a-f]{8}), \d{4}-.*]$", text)


def table(headings, *rows):
    print()
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


class Subject:
    def __init__(self, folder):
        self.folder = folder
        self.server = Server("--dir", folder, "--scope", "main")
        self.hook_seconds = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.close()

    def run(self, *arguments, given=""):
        command = [*GITMEM, *arguments, "--dir", self.folder]
        return subprocess.run(command, input=given, capture_output=True, encoding="utf-8", check=True).stdout

    def fill(self, scope, facts):
        """Import (entity, text, time) or (entity, text, time, when) as confirmed facts."""
        records = (
            {"fact": text, "scope": scope, "tier": "confirmed", "updated_at": str(moment)}
            | ({"entity": entity} if entity else {})
            | {"when": when}
            for entity, text, moment, *when in facts
        )
        self.run("import", "-", given="\n".join(map(json.dumps, records)))

    def use(self, model, scope):
        """Switch the model on or off, and have it read the scope."""
        self.run("config", "set", "recall.model", model)
        self.run("recall", "anything", "--scope", scope)

    def recall(self, scope, query, **arguments):
        reply = self.server.call("recall_memory", query=query, scope=scope, **arguments)
        assert "words only" not in reply.get("notice", ""), reply["notice"]
        return [memory | {"fact": unescaped(memory["fact"])} for memory in reply["memories"]]

    def hook(self, event, scope, **given):
        given = json.dumps({"session_id": str(uuid.uuid4()), "cwd": self.folder} | given)
        began = time.perf_counter()
        output = self.run("hook", event, "--scope", scope, given=given)
        self.hook_seconds.append(time.perf_counter() - began)
        return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
