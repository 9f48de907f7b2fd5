"""Ways to drive gitmem and stock git from a test."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from forked import Forked
from stock_git import as_git_sees, make_executable, run_git

from gitmem.cli.main import cli
from gitmem.memory import graph
from gitmem.memory.export import exports
from gitmem.model.entity import Edge, Node
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions

OPTIONS = WriteOptions(Actor("test"))
MOUNT = os.environ.get("TESTS_MOUNT")  # the kind of file system that `make test-folders` has put the tests on
GITMEM = [sys.executable, "-m", "gitmem"]


@contextmanager
def isolate(folder):
    """Give the block, and each process that it starts, a home folder and a store of its own."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in list(os.environ):
            if name.upper().startswith(
                (
                    "GIT",
                    "XDG_",
                    "HF_HOME",
                    "HF_HUB_CACHE",
                    "MEMORY_",
                    "GRAPHMIND_",
                    "SSH_",
                    "CLAUDE_",
                    "CURSOR_",
                    "CODEX_",
                )
            ) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        home = folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            monkeypatch.setenv(name, str(home))
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        monkeypatch.setenv("GITMEM_DIR", str(folder / "store"))
        monkeypatch.chdir(folder)
        yield


def gitmem_after(*statements):
    """A command that runs gitmem after these lines of Python, which may lower a limit."""
    return [sys.executable, "-c", "\n".join([*statements, "from gitmem.__main__ import main", "main()"])]


def with_descriptors(number):
    """The line of Python that does what `ulimit -n` does."""
    pytest.importorskip("resource")
    return f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({number}, {number}))"


def git(folder, *arguments, check=True, input="", env=None):
    done = run_git("-C", folder, *arguments, input=input.encode(), env=env)
    done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout if check else done


def lose_cache(store):
    if sys.platform == "win32" or MOUNT:  # there an open file cannot be deleted, or lingers
        store.close()
    shutil.rmtree(store.repo.cache_folder)


def symlink(link, target):
    with suppress(OSError):  # Windows wants a privilege, exFAT has none, and wine makes none without saying so
        os.symlink(target, link, target_is_directory=os.path.isdir(os.path.join(os.path.dirname(link), target)))
    if not os.path.islink(link):
        pytest.skip("the test cannot make a symbolic link here")


def is_at(file, path):
    """Whether an open file is still the one that has this path."""
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))


def without_id(text):
    return re.sub(r"gitmem-id: .*\n", "", text)


def write_git_hook(file, script):
    file.write_bytes(f"#!/bin/sh\n{script}\n".encode())
    make_executable(file)


@contextmanager
def paused_git(folder, *arguments, hook="post-index-change", when="true"):
    """Run stock git, holding it in one of its hooks until the block ends. `when` is a shell's test of the moment.

    With this hook, git has rewritten the files and the index, and has yet to move HEAD or the branch.
    """
    with tempfile.TemporaryDirectory() as hooks:
        reached, released = Path(hooks, "reached"), Path(hooks, "released")
        waiting = f": > '{as_git_sees(reached)}'\nuntil [ -e '{as_git_sees(released)}' ]; do sleep 0.01; done"
        write_git_hook(Path(hooks, hook), f"{when} || exit 0\n{waiting}")
        with ThreadPoolExecutor() as background:
            background.submit(run_git, "-C", folder, "-c", f"core.hooksPath={hooks}", *arguments)
            try:
                eventually(reached.exists)
                yield
            finally:
                released.touch()


@contextmanager
def transaction_elsewhere(root):
    """Have another process keep a transaction open on the main scope, with the entity "Pending" in it."""
    code = (
        "import sys, gitmem\n"
        "with gitmem.Store(sys.argv[1]) as store, store.scope().transaction() as scope:\n"
        "    scope.create('Pending', 'person', ['Drinks water']); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", code, root], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


def assert_git_agrees(folder):
    """`git fsck` fails if a pack goes while it reads, as beside git's own repack, so this waits for any compaction."""
    with Store(folder.parent) as store, store.maintenance.alone(60):
        checked = git(folder, "fsck", "--strict", "--no-dangling", check=False)
        assert (checked.returncode, checked.stdout) == (0, ""), checked.stderr
        assert "warning" not in checked.stderr
        assert git(folder, "status", "--porcelain") == ""
        assert list(folder.parent.glob(".git/**/*.lock")) == []


def branches(bare):
    return dict(line.split() for line in git(bare, "branch", "--format=%(refname:short) %(objectname)").splitlines())


def all_objects(repository):
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def eventually(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "it did not happen"
        time.sleep(0.05)


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments).stdout)


def create(scope, name, *texts, kind="person"):
    return graph.create_entities(scope, OPTIONS, [Node(name, kind, list(texts))]).commit


def observe(scope, name, *texts):
    return graph.add_observations(scope, OPTIONS, [(name, list(texts))]).commit


def relate(scope, source, target, kind="knows"):
    return graph.create_relations(scope, OPTIONS, [Edge(source, kind, target)]).commit


def delete(scope, *names):
    return graph.delete_entities(scope, OPTIONS, names).commit


def observations(scope):
    return {entity["name"]: entity["observations"] for entity in graph.read_graph(scope)["entities"]}


def relations(scope):
    return [(relation["from"], relation["to"]) for relation in graph.read_graph(scope)["relations"]]


def entity(name, *texts, kind="person"):
    return {"name": name, "entityType": kind, "observations": list(texts)}


def relation(source, target, kind="knows"):
    return {"from": source, "to": target, "relationType": kind}


def lines(*records):
    """A memory file of the official server."""
    typed = ({"type": "entity" if "name" in record else "relation"} | record for record in records)
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in typed)


class Replica:
    """A store of its own, as on another machine."""

    def __init__(self, folder):
        self.store = Store(folder)
        self.main = self.store.scope("main")

    def run(self, *arguments, **options):
        return run("--dir", self.store.root, *arguments, **options)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def tree(self, scope="main"):
        return self.store.repo.tree_of(self.store.scope(scope).tip)


class Listener:
    """A command that serves HTTP on a free port of loopback, and prints its address."""

    def __init__(self, *arguments, command=None):
        self._errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        words = [*map(str, arguments), *["--port", "0"] * ("--port" not in arguments)]
        if command is None and sys.platform == "linux":
            self.process = Forked(words, dict(os.environ), self._errors.name)
        else:
            self.process = subprocess.Popen(
                [*(command or GITMEM), *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors
            )
        eventually(lambda: "\n" in self.stderr)
        printed = self.process.stdout.readline().decode() if arguments[0] == "ui" else self.stderr
        self.url = re.search(r"http://\S+", printed)[0]

    @property
    def stderr(self):
        self._errors.seek(0)
        return self._errors.read().decode()

    def ask(self, path, body=None, **headers):
        """Returns the status, the headers and the text."""
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body), named)
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()

    def close(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdin.close()
            self.process.stdout.close()


class Server:
    """A server process, spoken to in raw JSON-RPC so that tests control pipelining and see the wire."""

    def __init__(self, *arguments, command=None, client="test-client", capabilities=(), **environment):
        self._errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        environment = os.environ | {name: str(value) for name, value in environment.items()}
        if command is None and sys.platform == "linux":
            self.process = Forked(["mcp", *map(str, arguments)], environment, self._errors.name)
        else:
            self.process = subprocess.Popen(
                [*(command or (*GITMEM, "mcp")), *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=environment,
            )
        self._last_id = 0
        self._replies = {}
        self.notifications = []
        client = {"name": client, "version": "1"}
        self.greeting = self.request(
            "initialize", protocolVersion="2025-06-18", capabilities=dict(capabilities), clientInfo=client
        )
        self.send_line(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}')

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        self._last_id += 1
        self.send_line(json.dumps({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}).encode())
        return self._last_id

    def reply(self, request_id):
        while request_id not in self._replies:
            line = self.process.stdout.readline()
            assert line, f"the server ended: {self.stderr}"
            message = json.loads(line)
            if "id" in message:
                self._replies[message["id"]] = message.get("result", message)
            else:
                self.notifications.append(message)
        return self._replies.pop(request_id)

    def request(self, method, **params):
        return self.reply(self.send(method, **params))

    def start_call(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def result(self, tool, /, **arguments):
        return self.reply(self.start_call(tool, **arguments))

    def call(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def error(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.get("isError"), result
        return result["content"][0]["text"]

    @property
    def stderr(self):
        self._errors.seek(0)
        return self._errors.read().decode()

    def close(self):
        self.process.stdin.close()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdout.close()


def repository(folder, origin=None):
    """A code repository with one commit and a subfolder."""
    (folder / "src").mkdir(parents=True)
    (folder / "src/main.py").write_text("")
    git(folder, "init", "--initial-branch=trunk")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Start")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def hook_text(event, folder, *options, **given):
    """What a client would add to the context, for this input."""
    output = run(*options, "hook", event, input=json.dumps({"cwd": str(folder)} | given)).stdout
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def write_files(folder, files):
    """Write each text or bytes under the folder, and delete each file given as None. Returns the folder."""
    for path, content in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if content is None else file.write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return folder


def notes_of(scope):
    return {one.name: one.note for one in exports.everything(scope)}
