import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from support import GITMEM, OPTIONS, create, delete, entity, git, observations, observe, relate, run, run_json

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

BAD = WriteOptions(Actor("misled", "badbad01"), "It said so")


def by_git(scope, files, when="2025-01-01T12:00:00Z", author="Teammate", folder=None):
    folder = folder or scope.path
    for path, text in files.items():
        (folder / path).write_text(text)
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), when)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", f"Edit {when}", env=os.environ | dates | {"GIT_AUTHOR_NAME": author})
    return git(folder, "rev-parse", "HEAD").strip()


def commits(*arguments):
    return [entry["commit"] for entry in run_json("log", "--json", *arguments)]


def blamed(name):
    return {part["text"]: part["commit"] for part in run_json("blame", name, "--json")}


def unchecked(entity):
    pass


@pytest.fixture
def dated(scope):
    """Three versions of Alice: in January, in March, and two days ago."""
    create(scope, "Seed")
    git(scope.path, "checkout", "--orphan", "fresh")
    times = ["2025-01-10T12:00:00Z", "2025-03-01T12:00:00Z", (datetime.now(UTC) - timedelta(days=2)).isoformat()]
    made = [by_git(scope, {"Alice.md": f"## Observations\n- Version {n}\n"}, when) for n, when in enumerate(times)]
    git(scope.path, "branch", "-M", "gitmem/main")
    return made


@pytest.mark.parametrize(
    ("revision", "version"),
    [
        ("2025-02-28", 0),
        ("2025-03-01", 1),
        ("2025-03-01T11:59:59Z", 0),
        ("3 days ago", 1),
        ("yesterday", 2),
        ("now~2", 0),
    ],
)
def test_a_time_is_a_revision(dated, revision, version):
    assert f"Version {version}" in run("show", "Alice", "--at", revision).stdout
    assert run_json("diff", revision, "--json")["to"] == dated[version]


def test_every_read_takes_at_and_leaves_the_present_as_it_is(scope, dated):
    present = run_json("read")
    then = [entity("Alice", "Version 0", kind="note")]

    assert run_json("read", "--at", dated[0])["entities"][:1] == then
    assert run_json("search", "version 0", "--at", dated[0])["entities"] == then
    assert run_json("search", "0 version", "--at", dated[0])["entities"] == then
    assert '"updated_at":"2025-01-10T12:00:00Z"' in run("export", "--full", "--at", dated[0]).stdout
    assert run_json("read") == present
    assert "History starts at 2025-01-10T12:00:00Z" in run("read", "--at", "2024-12-31", status=1).stderr
    assert "not a revision" in run("read", "--at", "2025-02-30", status=1).stderr


def test_log_filters(scope, dated):
    added = graph.add_observations(scope, BAD, [("Alice", ["Uses PORT 8080"])]).commit
    set_note(scope, OPTIONS, "Alice", "See port 8080.", unchecked)
    set_note(scope, OPTIONS, "Alice", "See port 8080, please.", unchecked)
    removed = delete(scope, "Alice")

    assert commits("--since", "2025-03-01", "--until", "yesterday") == dated[:0:-1]
    assert commits("--since", dated[0], "--until", dated[1]) == [dated[1]]
    assert commits("--author", "team") == dated[::-1]
    assert (
        commits("--client", "misled") == commits("--run", "badbad01") == commits("--op", "add_observations") == [added]
    )
    assert commits("--grep", "uses port") == [removed, added]
    assert len(commits("--grep", "port 8080")) == 3
    assert commits("--grep", "Version 1", "-n", "1") == [dated[2]]
    assert "+ Uses PORT 8080" in run("log", "-p", "--run", "badbad01").stdout


def test_an_ambiguous_prefix_lists_its_candidates(scope):
    create(scope, "Alice")
    stream = "".join(
        f"commit refs/heads/gitmem/main\ncommitter T <t> 1 +0000\ndata <<END\nEmpty {n}\nEND\n"
        + (f"from {scope.tip}\n" if n == 0 else "")
        for n in range(1500)
    )
    git(scope.path, "fast-import", input=stream)
    ids = sorted(commits())
    one, other = next((a, b) for a, b in pairwise(ids) if a[:4] == b[:4])

    error = run("diff", one[:4], status=1).stderr
    assert one[:12] in error
    assert other[:12] in error


def test_blame_sees_through_renames_and_merges_of_entities(scope):
    first = set_note(scope, OPTIONS, "Old", "Intro\n\nSee [[Bob]]", unchecked).commit
    bob = create(scope, "Bob", "Plays chess")
    fact = graph.add_observations(scope, BAD, [("Old", ["A claim"])]).commit
    related = relate(scope, "Old", "Bob")
    middle = set_note(scope, OPTIONS, "Old", "Intro\nMiddle\n\nSee [[Bob]]", unchecked).commit
    other = create(scope, "Other", "From elsewhere")
    for old, new in [("Old", "New"), ("Bob", "Robert"), ("Other", "New")]:
        rename_entity(scope, OPTIONS, old, new, unchecked)

    assert blamed("New") == {
        "Intro": first,
        "Middle": middle,
        "": first,
        "See [[Robert]]": first,
        "A claim": fact,
        "From elsewhere": other,
        "knows [[Robert]]": related,
    }
    assert blamed("Robert") == {"Plays chess": bob}
    claim = run_json("blame", "New", "--json")[4]
    assert (claim["author"], claim["client"], claim["reason"]) == ("Tester", "misled", "It said so")
    assert "It said so" in run("blame", "New").stdout


@pytest.mark.parametrize("clocks", [["2025-01-01T00:00:00Z"] * 4, [f"202{n}-01-01T00:00:00Z" for n in (5, 4, 3, 2)]])
def test_stock_git_history_logs_and_blames_whatever_its_clocks(scope, clocks):
    create(scope, "Seed")
    text = "top\n1\n2\n3\n4\nsame\nbottom\n"
    base = by_git(scope, {"Plan.md": text}, clocks[0])
    git(scope.path, "switch", "-c", "side")
    side = by_git(scope, {"Plan.md": text.replace("top", "TOP\nsame")}, clocks[1])
    git(scope.path, "switch", "gitmem/main")
    ours = by_git(scope, {"Plan.md": text.replace("bottom", "BOTTOM")}, clocks[2])
    git(scope.path, "merge", "--no-commit", "side")
    merged = by_git(scope, {}, clocks[3])

    log = commits("Plan")
    assert (log[0], set(log[1:3]), log[3]) == (merged, {side, ours}, base)
    stock = [line.split()[0] for line in git(scope.path, "blame", "-l", "-s", "Plan.md").splitlines()]
    assert [part["commit"] for part in run_json("blame", "Plan", "--json")] == stock == [side, side, *[base] * 5, ours]


def test_part_of_a_commit_can_be_reverted(scope):
    for name in ("Alice", "Bob", "Carol"):
        create(scope, name)
    relate(scope, "Carol", "Alice")
    relate(scope, "Carol", "Bob")
    both = delete(scope, "Alice", "Bob")

    assert "It changed" in run("revert", both, "--entity", "Dan", status=1).stderr
    run("revert", both, "--entity", "Alice")
    assert run_json("read")["relations"] == [{"from": "Carol", "to": "Alice", "relationType": "knows"}]
    assert list(observations(scope)) == ["Alice", "Carol"]
    assert "already undone" in run("revert", both, "--entity", "Alice").stdout
    run("revert", both)
    assert len(run_json("read")["relations"]) == 2


def test_undo_walks_back_over_this_machines_changes_only(scope, tmp_path):
    create(scope, "Alice", "one")
    observe(scope, "Alice", "two")
    git(tmp_path, "clone", "-b", "gitmem/main", scope.path, "clone")
    by_git(scope, {"Theirs.md": "x"}, author="Tester", folder=tmp_path / "clone")
    git(scope.path, "pull", tmp_path / "clone", "gitmem/main")
    by_git(scope, {"Mine.md": "x"})
    facts.save(scope, OPTIONS, "three", "confirmed", entity="Alice")

    steps = []
    for _ in range(5):
        said = run("undo").stdout
        steps.append((list(observations(scope)), observations(scope).get("Alice")))
    assert steps == [
        (["Alice", "Mine", "Theirs"], ["one", "two"]),
        (["Alice", "Theirs"], ["one", "two"]),
        (["Alice", "Theirs"], ["one"]),
        *[(["Theirs"], None)] * 2,
    ]
    assert said.startswith("Nothing to undo")


def test_restore_lists_what_can_come_back_and_follows_renames(scope):
    for name in ("Gone", "Back", "Renamed"):
        create(scope, name, "first")
    start = scope.tip
    observe(scope, "Renamed", "second")
    rename_entity(scope, OPTIONS, "Renamed", "Now", unchecked)
    deletion = delete(scope, "Gone", "Back")
    run("restore", "Back")
    run("restore", "Now", "--from", start)

    assert [(line.split()[0], line.split()[-1]) for line in run("restore").stdout.splitlines()[1:]] == [
        (deletion[:8], "Gone")
    ]
    assert observations(scope) == {"Back": ["first"], "Now": ["first"]}


def test_a_checkpoint_is_a_tag_and_a_revision_of_its_own_scope(scope, store):
    tip = create(scope, "Alice")
    run("checkpoint", "before-cleanup")
    git(scope.path, "tag", "-a", "-m", "By hand", "gitmem/main/annotated")
    git(scope.path, "pack-refs", "--all")
    delete(scope, "Alice")
    create(store.scope("other"), "Bob")

    assert git(scope.path, "rev-parse", "gitmem/main/before-cleanup").strip() == tip
    for revision in ("before-cleanup", "gitmem/main/before-cleanup", "annotated"):
        assert run_json("read", "--at", revision)["entities"] == [entity("Alice")]
        assert "not a revision" in run("read", "--at", revision, "--scope", "other", status=1).stderr
    assert "before-cleanup" in run("checkpoint").stdout
    for name, message in [("before-cleanup", "already"), ("yesterday", "read as a time"), ("a b", "cannot be")]:
        assert message in run("checkpoint", name, status=1).stderr


def test_completion_offers_commands_scopes_and_names(store):
    create(store.scope("main"), "Alice")
    create(store.scope("work"), "Albert")

    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_GITMEM_COMPLETE": "bash_complete"}
        return [
            row.partition(",")[2] for row in subprocess.check_output(GITMEM, env=os.environ | words, text=True).split()
        ]

    assert complete("gitmem bl") == ["blame"]
    assert complete("gitmem log --scope w") == ["work"]
    assert complete("gitmem show Al") == ["Alice"]
    assert complete("gitmem blame --scope work A") == ["Albert"]


def test_log_ends_quietly_on_a_closed_pipe(scope):
    graph.create_entities(scope, OPTIONS, [Node(f"E{n}", "t", ["x" * 2000]) for n in range(200)])
    with subprocess.Popen([*GITMEM, "log", "-p"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_log_pages_and_reverting_a_run_asks(scope, tmp_path):
    def on_terminal(*arguments, typed=b""):
        ours, theirs = os.openpty()
        os.write(ours, typed)
        environment = os.environ | {"PAGER": f"tee {tmp_path / 'paged'}", "TERM": "xterm"}
        status = subprocess.run([*GITMEM, *arguments], stdin=theirs, stdout=theirs, env=environment).returncode
        shown = os.read(ours, 10_000).decode()
        os.close(ours)
        os.close(theirs)
        return status, shown

    graph.create_entities(scope, BAD, [Node("Wrong", "t", [])])
    on_terminal("log")
    assert "Create Wrong" in (tmp_path / "paged").read_text()

    status, shown = on_terminal("revert", "--run", "badbad01", typed=b"n\n")
    assert (status, "1 commit from" in shown, list(observations(scope))) == (1, True, ["Wrong"])
    assert on_terminal("revert", "--run", "badbad01", "--yes")[0] == 0
    assert observations(scope) == {}
