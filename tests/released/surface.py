"""Describes what gitmem offers to its users, and finds what a later version has broken.

A surface maps each name, such as "tool recall_memory > query", to its traits.
A trait in DEMANDS may go and must not come. Any other may come and must not go.

At a release, `PYTHONPATH=$PWD/tests python -m released.surface` writes that version's snapshot beside this file.
It has only the names that the manual shows.
"""

import inspect
import json
import os
import re
import subprocess
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import click
from support import GITMEM, Server, cli, run

import gitmem

HERE = Path(__file__).resolve().parent
PACKAGE = Path(gitmem.__file__).resolve().parent
ROOT = PACKAGE.parent
DEMANDS = {"required", "limited to its values"}
TOOLSETS = ("graph", "facts", "history", "notes")
WORD = r"[\w-]+(?:\.\w+)*"
FACT = "Deploys on Tuesdays"


def snapshots():
    return {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in sorted(HERE.glob("*.json"))}


def breaks(old, new):
    """Lists each change from the old surface to the new that would break a user of the old."""
    gone = old.keys() - new.keys()
    found = [f"{name} is gone" for name in gone if name.rpartition(" > ")[0] not in gone]
    for name, traits in new.items():
        if name in old:
            lost, gained = set(old[name]) - set(traits), set(traits) - set(old[name])
            if "limited to its values" in lost:  # so it takes any
                lost = {trait for trait in lost if not trait.startswith("value ")}
            found += [f"{name} has lost: {trait}" for trait in lost - DEMANDS]
            found += [f"{name} is newly {trait}" for trait in gained & DEMANDS]
        elif "required" in traits and name.rpartition(" > ")[0] in old:
            found.append(f"{name} is newly required")
    return sorted(found)


def unannounced(found, changelog, version):
    """Keeps the breaks that no entry of the changelog since this version names, with each word of the name as code."""
    since = re.split(rf"(?m)^#+ .*\b{re.escape(version)}\b", changelog)[0]
    entries = [code_in(entry) for entry in re.split(r"\n(?:\n|(?=[-*|] ))", since)]
    names = (re.split(" is | has lost", one)[0] for one in found)
    return [one for one, name in zip(found, names, strict=True) if not any(map({*words_of(name)}.issubset, entries))]


def words_of(name):
    """Lists what a user writes for a name: "tool recall_memory > query" is recall_memory and query."""
    kind, _, rest = name.partition(" ")
    return re.findall(r"\w+" if kind == "python" else WORD, rest) or [kind]


def code_in(markdown):
    """Returns the words in a text's code and one-word headings, and the parts of those that have dots."""
    words = re.findall(WORD, " ".join(re.findall(r"(?ms)^```.*?^```|`[^`]*`|^#+ \S+$", markdown)))
    return {*words, *(part for word in words for part in word.split("."))}


def collect():
    """Returns this version's surface. It writes to the working folder and to the store of GITMEM_DIR."""
    run("remote", "add", "origin", Path("remote.git").resolve(), "--all")  # or sync_memory is not listed
    parts = [server(), of_command(cli, "gitmem"), hooks(), settings(), variables(), python_names()]
    return {name: sorted(traits) for part in parts for name, traits in part}


def when(**conditions):
    return [trait.replace("_", " ") for trait, holds in conditions.items() if holds]


def of_values(values):
    return ["limited to its values", *(f"value {value}" for value in values)] if values else []


def of_schema(schema, name, traits=()):
    kinds = ["integer", "number"] if schema["type"] == "number" else [schema["type"]]
    yield name, [*traits, *(f"type {kind}" for kind in kinds), *of_values(schema.get("enum"))]
    for key, inner in schema.get("properties", {}).items():
        yield from of_schema(inner, f"{name} > {key}", when(required=key in schema.get("required", ())))
    if "items" in schema:
        yield from of_schema(schema["items"], f"{name} > []")


def of_command(command, name):
    is_group = isinstance(command, click.Group)
    yield name, when(runs_alone=not is_group or command.invoke_without_command)
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for one in command.params:
        traits = when(required=one.required, repeats=one.multiple or one.nargs == -1)
        traits += of_values(getattr(one.type, "choices", None))
        if one in arguments:
            yield f"{name} > {one.name}", [*traits, f"position {arguments.index(one) + 1}"]
        else:
            for flag in [*one.opts, *one.secondary_opts]:
                yield f"{name} > {flag}", [*traits, "switch" if one.is_flag or one.count else "takes a value"]
    for flag in command.context_settings.get("help_option_names", ()):
        yield f"{name} > {flag}", ["switch"]
    for word in command.commands if is_group else ():
        yield from of_command(command.commands[word], f"{name} {word}")


def of_parameters(function, name, skip=0):
    for position, one in enumerate(list(inspect.signature(function).parameters.values())[skip:], 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{name} > {one.kind.description}", []
        else:
            traits = when(required=one.default is one.empty, by_name=one.kind != one.POSITIONAL_ONLY)
            yield f"{name} > {one.name}", traits + [f"position {position}"] * (one.kind != one.KEYWORD_ONLY)


def of_class(kind, name, example=None):
    """Describes a class. Only an example shows the attributes that its constructor sets."""
    bases = [base.__name__ for base in kind.__mro__[1:-1] if base.__name__ in (*gitmem.__all__, "Exception", "tuple")]
    yield name, [f"subclass of {base}" for base in bases]
    if kind not in (gitmem.Scope, gitmem.Collection, gitmem.Editor):  # which only gitmem makes
        yield from of_parameters(kind, name)
    members = {*dir(kind), *getattr(kind, "__dataclass_fields__", ()), *(vars(example) if example else ())}
    for key in sorted(members - {*dir(Exception), *(dir(tuple) if issubclass(kind, tuple) else ())}):
        if not key.startswith("_") or key in ("__enter__", "__exit__"):
            member = getattr(kind, key, None)
            yield f"{name}.{key}", ["method" if inspect.isroutine(member) else "attribute"]
            if inspect.isroutine(member):
                takes_self = inspect.isfunction(inspect.getattr_static(kind, key))
                yield from of_parameters(member, f"{name}.{key}", skip=takes_self)


def python_names():
    with gitmem.Store("python") as store:
        examples = {gitmem.Store: store, gitmem.Scope: store.scope()}
        for name in gitmem.__all__:
            value = getattr(gitmem, name)
            if inspect.isclass(value):
                example = value("A cause") if issubclass(value, Exception) else examples.get(value)
                yield from of_class(value, f"python {name}", example)
            else:
                yield f"python {name}", []
                yield from of_parameters(value, f"python {name}") if callable(value) else ()


def tool_names(*arguments):
    with closing(Server(*arguments)) as started:
        return [tool["name"] for tool in started.request("tools/list")["tools"]]


def server():
    offered = {f"in {name}": tool_names("--tools", name) for name in TOOLSETS} | {"by default": tool_names()}
    with closing(Server("--tools", "all")) as started:
        for tool in started.request("tools/list")["tools"]:
            where = [trait for trait, names in offered.items() if tool["name"] in names]
            yield from of_schema(tool["inputSchema"], f"tool {tool['name']}", where)
        for resource in started.request("resources/list")["resources"]:
            yield f"resource {resource['uri']}", [resource["mimeType"]]
        for template in started.request("resources/templates/list")["resourceTemplates"]:
            yield f"resource {template['uriTemplate']}", [template["mimeType"]]
        for prompt in started.request("prompts/list")["prompts"]:
            yield f"prompt {prompt['name']}", []
            for argument in prompt.get("arguments") or ():
                yield f"prompt {prompt['name']} > {argument['name']}", when(required=argument.get("required"))


def hooks():
    """Runs each hook in a real process, since click never sees one, and it exits with 0 whatever happens."""
    place = ["--dir", "hooked", "--scope", "other"]
    run("remember", FACT, "--entity", "Billing", *place)

    def output(*words):
        prompt = json.dumps({"prompt": FACT})
        return subprocess.run([*GITMEM, *words], input=prompt, capture_output=True, text=True, check=True)

    for event in ("start", "prompt", "compact", "end"):
        if not output("hook", event).stderr:
            yield f"hook {event}", []
    joined = ["--dir=hooked", "--scope=other"]
    for words in (["hook", "prompt", *place], [*place, "hook", "prompt"], ["hook", "prompt", *joined]):
        if FACT in output(*words).stdout:
            yield f"hook as in: gitmem {' '.join(words)}", []


def settings():
    return [(f"setting {line.partition('=')[0]}", []) for line in run("config", "list").stdout.splitlines()]


def variables():
    """Lists the environment variables that the code has as whole strings. It cannot tell that they are heeded."""
    ours = r'"((?:GITMEM|MEMORY|GRAPHMIND|ZETTELKASTEN|CLAUDE|CURSOR|CODEX)(?:_[A-Z]+)+)"'
    code = "".join(file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    return [(f"variable {name}", []) for name in re.findall(ours, code)]


def shown(surface):
    """Keeps what the manual shows, since only that is promised. What such a name requires comes with it."""
    pages = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    manual, python = code_in("\n".join(pages.values())), code_in(pages["python.md"])
    kept = {}
    for name, traits in sorted(surface.items()):
        parent, words = name.rpartition(" > ")[0], words_of(name)
        is_shown = words[-1] in (python if name.startswith("python ") else manual)
        is_unnamed = "position 1" in traits or name.endswith(("[]", "__")) or name.startswith("hook as in")
        is_argument = name.startswith("gitmem") and any(trait.startswith("position") for trait in traits)
        is_implied = "required" in traits or is_unnamed or is_argument
        if (is_shown or is_implied) and (not parent or parent in kept):
            kept[name] = traits
    return kept


def main():
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYTHONPATH") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, HOME=scratch, USERPROFILE=scratch, GITMEM_DIR=os.path.join(scratch, "store"))
        lines = [f"{json.dumps(name)}: {json.dumps(traits)}" for name, traits in shown(collect()).items()]
    with open(HERE / f"{gitmem.__version__}.json", "x", encoding="utf-8", newline="\n") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
