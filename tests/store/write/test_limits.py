"""On Linux, each case runs with a cap on memory and on processor time, far above what linear work needs."""

import json
import subprocess
import sys

from stock_git import run_git
from support import GITMEM, create, entity, git, lines, observations, relation, run

CAPS = ["sh", "-c", 'ulimit -d 700000; ulimit -t 40; exec "$@"', "-"] if sys.platform == "linux" else []


def capped(*arguments, **options):
    command = [*CAPS, *GITMEM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode in (0, 1)
    assert "Traceback" not in done.stderr, done.stderr[-2000:]
    return done.stdout + done.stderr


def test_hostile_files_below_the_limits_are_taken_in_linear_time(scope):
    create(scope, "Alice")
    laughs = "".join(f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    lines_of_text = [str(n) for n in range(60_000)]
    files = {
        "Many": "## Observations\n" + "".join(f"- Observation {n}\n" for n in range(10_000)),
        "Brackets": "[[" * 100_000,
        "Laughs": f"---\nk0: &a0 [x]\n{laughs}type: [&a {'x' * 100}{', *a' * 100}]\naliases: {'[' * 100_000}\n---\n",
        "Lines": "\n".join(lines_of_text),
    }
    for name, text in files.items():
        (scope.path / f"{name}.md").write_text(text)
    assert "to 4 files" in capped("status")

    (scope.path / "Lines.md").write_text("\n".join(line + "x" * (n % 2) for n, line in enumerate(lines_of_text)))
    assert capped("diff").count("+ note") == 30_000


def test_files_over_a_limit_are_refused_by_its_name(scope, tmp_path):
    create(scope, "Alice")
    files = {
        "Note.md": ("x" * (1 << 20) + "x", "1,024 KiB"),
        "Fact.md": ("## Observations\n- " + "x" * 70_000, "64 KiB"),
        "Name.md": (f"---\nname: {'x' * 513}\n---\n", "512"),
        "d/" * 65 + "Deep.md": ("x", "64 folders"),
    }
    for path, (text, _) in files.items():
        (scope.path / path).parent.mkdir(parents=True, exist_ok=True)
        (scope.path / path).write_text(text)
    for huge in (scope.path / "Huge.md", tmp_path / "huge.jsonl"):
        with open(huge, "wb") as file:
            file.truncate(8 << 30)
    shown = capped("status")

    assert [limit for _, limit in [*files.values(), ("", "16 MiB")] if f"the limit is {limit}" not in shown] == []
    assert "256 MiB" in capped("import", "huge.jsonl")
    with open("/dev/zero", "rb") as endless:
        assert "256 MiB" in capped("import", "-", stdin=endless)
    nested = json.loads("[" * 200 + '"x"' + "]" * 200)
    for record in (entity("B"), relation("B", "C"), {"fact": "B"}):
        assert "100 levels" in run("import", "-", "--strict", input=json.dumps(record | {"x": nested}), status=1).stderr
    assert "100 levels" in capped(
        "import", "-", input=lines(entity("A") | {"observations": nested}) + "\n" + "[" * 10**5
    )


def test_a_remote_cannot_exhaust_memory(pair, hub):
    def write(kind, data):
        return run_git("-C", hub, "hash-object", "-w", "-t", kind, "--stdin", input=data).stdout.decode().strip()

    def offer(tree):
        commit = git(hub, "commit-tree", "-p", pair[0].main.tip, "-m", "Bomb", tree).strip()
        git(hub, "update-ref", "refs/heads/gitmem/main", commit)
        return capped("pull", "--dir", pair[0].store.root)

    assert "the limit is 16 MiB" in offer(write("tree", b"100644 a\0" + bytes.fromhex(write("blob", bytes(70 << 20)))))
    tree = write(
        "tree",
        b"".join(b"100644 %04d\0%s" % (n, bytes.fromhex(blob)) for blob in [write("blob", b"")] for n in range(1000)),
    )
    for _ in range(4):
        tree = write("tree", b"".join(b"40000 %03d\0%s" % (n, bytes.fromhex(tree)) for n in range(100)))
    assert "too many files" in offer(tree)


def test_requests_at_and_over_the_limits(scope, serve):
    create(scope, "Alice")
    server = serve()
    one_each = [{"entityName": "Alice", "contents": [f"Fact {n}"]} for n in range(10_000)]
    server.call("add_observations", observations=one_each)

    assert len(observations(scope)["Alice"]) == 10_000
    assert "10,000" in server.error("add_observations", observations=[*one_each, one_each[0]])
    assert "64 KiB" in server.error("delete_entities", entityNames=["Alice"], reason="x" * 70_000)
    assert "16 MiB" in server.result("search_nodes", query="x" * (16 << 20))["error"]["message"]
    server.send_line(
        b'{"method": "tools/call", "params": {"id": 1, "x": "%s"}, "jsonrpc": "2.0", "id": "last"}'
        % (b"x" * (17 << 20))
    )
    assert "16 MiB" in server.reply("last")["error"]["message"]
    assert server.call("search_nodes", query="nothing")["entities"] == []


def test_an_entitys_file_cannot_be_grown_past_its_limit(scope, monkeypatch):
    create(scope, "Alice", "x" * 1000)
    monkeypatch.setattr("gitmem.model.limits.FILE_BYTES", 1 << 20)
    text = lines(entity("Alice", *(f"{n} " + "x" * 60_000 for n in range(20))))

    assert "the limit is 1 MiB" in run("import", "-", input=text, status=1).stderr
