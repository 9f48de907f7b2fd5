"""Whether the facts that a task needs reach the agent in time, as Claude Code would call the hooks."""

import random
import uuid
from itertools import product
from pathlib import Path
from statistics import mean

from quality.subject import short_ids, table
from support import Server, git


def empty_checkout(folder, tasks):
    """Make a repository with an empty file at each path that a task edits."""
    for path in {step["edit"] for task in tasks for step in task["steps"] if "edit" in step}:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    git(folder, "init")
    git(folder, "add", "--all", "--force")
    git(folder, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "-m", "Start")
    return folder


def save(subject, scope, checkout, facts, is_cued):
    """Save the facts in a shuffled order. Return each one's label by its short id."""
    server, labels = Server("--dir", subject.folder, "--scope", scope, CLAUDE_PROJECT_DIR=checkout), {}
    for fact in random.Random(1).sample(facts, len(facts)):
        cues = {"when": fact["when"], "files": fact["files"]} if is_cued else {}
        tier = "working" if fact["pinned"] else "confirmed"
        saved = server.call("save_memory", fact=fact["text"], entity=fact["entity"], scope=scope, tier=tier, **cues)
        labels[saved["id"][:8]] = fact["id"]
    server.close()
    return labels


def events(step, checkout):
    """Yield what the client sends for one step."""
    if "edit" in step:
        file = checkout / step["edit"]
        calls = [(tool, {"file_path": str(file)}) for tool in (("Read", "Edit") if file.exists() else ("Write",))]
    else:
        calls = [("Bash", {"command": step.get("run") or step["fail"]})]
    for tool, arguments in calls:
        call = {"tool_name": tool, "tool_input": arguments}
        yield call | {"hook_event_name": "PreToolUse"}
        if "fail" in step:
            yield call | {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{step['output']}"}
        else:
            yield call | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "", "stderr": ""}}


def play(subject, scope, checkout, task):
    """Return the briefing, and all that the hooks say later with its step, which is -1 for the prompt."""
    session = {"session_id": str(uuid.uuid4()), "cwd": str(checkout)}
    briefing = subject.hook("start", scope, source="startup", **session)
    said = [(-1, subject.hook("prompt", scope, prompt=task["prompt"], **session))]
    for number, step in enumerate(task["steps"]):
        said += [(number, subject.hook("tool", scope, **event, **session)) for event in events(step, checkout)]
    return briefing, said


def scores(subject, scope, checkout, tasks, labels):
    in_time, sizes, relevant = [], [], []
    for task in tasks:
        briefing, said = play(subject, scope, checkout, task)
        later = [(labels[short], number) for number, text in said for short in short_ids(text)]
        steps = dict(later[::-1]) | {labels[short]: -1 for short in short_ids(briefing)}
        in_time += [steps.get(one["id"], len(task["steps"])) <= one["by"] for one in task["wanted"]]
        sizes.append(len((briefing + "".join(text for _, text in said)).encode()))
        relevant += [label in {*task["fine"], *(one["id"] for one in task["wanted"])} for label, _ in later]
    return f"{mean(in_time):.2f} of {len(in_time)}", f"{mean(sizes):,.0f}", f"{mean(relevant or [0]):.2f}"


def report(subject, sets, checkout=None):
    rows = []
    for (name, data), is_cued in product(sets.items(), (True, False)):
        scope = f"{name}-{is_cued}"
        folder = checkout or empty_checkout(Path(subject.folder).with_name(scope), data["tasks"])
        labels = save(subject, scope, folder, data["facts"], is_cued)
        rows.append(
            [f"{name}, {'with' if is_cued else 'no'} cues", *scores(subject, scope, folder, data["tasks"], labels)]
        )
    table(["Model-labelled", "In time", "Bytes for a task", "Precision after the briefing"], *rows)
