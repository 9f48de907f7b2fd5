"""What goes wrong on Windows unless gitmem takes care. Nearly all of it runs, and must hold, on every system."""

import os
import subprocess
import sys
import threading
import time

import pytest
from support import GITMEM, MOUNT, create, delete, entity, eventually, git, observations, observe, run

from gitmem.store.location import default_folder
from gitmem.store.store import Store

only_windows = pytest.mark.skipif(sys.platform != "win32", reason="`make test-windows` runs it")
SECRET = "pa$$wörd-密"


def shell(*arguments, **options):
    return subprocess.run([*GITMEM, *map(str, arguments)], capture_output=True, **options)


def holders(store, text):
    files = (path for path in store.root.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return [path for path in files if text.encode() in path.read_bytes()]


def test_arguments_reach_memory_as_typed_and_come_back_as_utf_8(scope):
    texts = ["Logs go to %HOME% or $HOME 密", "~/notes", "*"]
    for text in texts:
        assert shell("remember", text, "--entity", "Paths").returncode == 0

    assert observations(scope) == {"Paths": texts}
    assert texts[0] in shell("show", "Paths").stdout.decode()


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_a_purge_reads_its_text_as_it_was_given(store, scope, encoding):
    create(scope, "Server", f"The password is {SECRET}")
    store.close()
    given = ("-", f"{SECRET}\r\n".encode(encoding)) if encoding else (SECRET, b"")
    done = shell("purge", "--yes", "--text", given[0], input=given[1])

    assert (done.returncode, b"Purged." in done.stdout) == (0, True), done.stderr
    assert observations(scope) == {"Server": ["The password is (purged)"]}


def test_a_purge_refuses_input_in_a_code_page(scope):
    create(scope, "Server", "The password is wörd")
    assert "Error" in run("purge", "--yes", "--text", "-", input="wörd".encode("cp1252"), status=1).stderr


def test_a_purge_beside_a_server_leaves_no_byte_and_the_server_goes_on(store, scope, serve):
    run("import", "-", "--lines", input="\n".join(f"Fact number {n}" for n in range(1300)))  # a large pack index
    server = serve()
    server.call("create_entities", entities=[entity("Server", f"The password is {SECRET}")])
    git(store.root, "hash-object", "-w", "--stdin", input=SECRET)  # which git makes read-only
    assert SECRET in str(server.call("search_nodes", query="password"))
    assert "Purged." in run("purge", "--yes", "--text", SECRET).stdout

    assert holders(store, SECRET) == []
    assert git(store.root, "count-objects").startswith("0 objects")
    assert "The password is (purged)" in str(server.call("search_nodes", query="password"))


@pytest.mark.parametrize(
    ("path", "encoding"),
    [("main/scan.bin", "utf-8"), ("main/.trash/old.txt", "utf-16"), (".git/gitmem/stray", "utf-8"), ("big", "utf-8")],
)
def test_a_purge_fails_while_any_file_of_the_store_holds_the_text(store, scope, path, encoding):
    create(scope, "Server", f"The password is {SECRET}")
    (file := store.root / path).parent.mkdir(exist_ok=True)
    file.write_bytes(bytes((20 << 20) - 5 if path == "big" else 0) + SECRET.upper().encode(encoding))
    store.close()
    failed = run("purge", "--yes", "--text", SECRET, status=1)

    assert "Purged" not in failed.output
    assert f"It is still in {file}" in failed.stderr
    assert "rotate it" in failed.stdout
    assert observations(scope) == {"Server": ["The password is (purged)"]}
    store.close()
    file.unlink()
    run("purge", "--yes", "--text", SECRET)


@only_windows
@pytest.mark.parametrize("target", [("--text", SECRET), ("--entity", "Server")])
def test_a_purge_fails_if_another_program_holds_an_old_pack(store, scope, target):
    create(scope, "Server", f"The password is {SECRET}")
    store.compact()
    store.close()
    (pack,) = store.root.glob(".git/objects/pack/*.pack")
    with open(pack, "rb"):
        failed = run("purge", "--yes", *target, status=1)

    assert f"could not be replaced or deleted: {pack}" in failed.stderr
    pack.unlink()
    run("doctor")


@only_windows
def test_a_purge_fails_if_an_editor_holds_the_entitys_file(scope):
    create(scope, "Server", "Is private")
    with open(file := scope.path / "person/Server.md", "rb"):
        assert f"deleted: {file}" in run("purge", "--yes", "--entity", "Server", status=1).stderr


def test_a_purge_fails_if_it_cannot_look_into_a_folder(scope, monkeypatch):
    create(scope, "Server", f"The password is {SECRET}")
    (closed := scope.path / "closed").mkdir()
    real = os.scandir

    def scandir(path):  # as root, no permission would keep the test out
        if path == str(closed):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert str(closed) in run("purge", "--yes", "--text", SECRET, status=1).stderr


def test_a_text_that_is_also_in_the_stores_own_path_is_purged(tmp_path):
    run("--dir", folder := tmp_path / "jsmith/store", "remember", "Ask jsmith")
    assert "Purged." in run("--dir", folder, "purge", "--yes", "--text", "jsmith").stdout


@pytest.mark.skipif(bool(MOUNT), reason="FUSE replaces an open file in two steps")
def test_readers_make_no_write_fail_and_no_read_fails(store, scope):
    create(scope, "Alice")
    done, failures = threading.Event(), []

    def read():
        with Store(store.root) as other:
            while not done.is_set():
                try:
                    assert "Alice" in observations(other.scope())
                    other.scope().scan().under([""])
                except Exception as error:
                    failures.append(error)

    (reader := threading.Thread(target=read)).start()
    try:
        for number in range(60):
            observe(scope, "Alice", str(number))
    finally:
        done.set()
        reader.join()

    assert failures == []
    assert (scope.path / "person/Alice.md").read_text().endswith("- 59\n")


def test_a_file_that_a_program_keeps_open_holds_up_no_write_and_catches_up(scope):
    create(scope, "Alice")
    with open(file := scope.path / "person/Alice.md", "rb"):
        observe(scope, "Alice", "Sings")
        create(scope, "Bob")
    scope.commit_edits()

    assert observations(scope) == {"Alice": ["Sings"], "Bob": []}
    assert "Sings" in file.read_text()


@only_windows
@pytest.mark.parametrize(
    "write", [lambda scope: observe(scope, "Alice", "Sings"), lambda scope: delete(scope, "Alice")]
)
def test_what_an_editor_saves_while_a_write_waits_for_its_file_is_kept(store, scope, write):
    tip = create(scope, "Alice", "Likes tea")
    with open(scope.path / "person/Alice.md", "ab") as editor, Store(store.root) as other:
        (writer := threading.Thread(target=write, args=[scope])).start()
        eventually(lambda: other.repo.refs.get("refs/heads/gitmem/main") != tip)
        time.sleep(0.5)
        editor.write(b"- By hand\n")
    writer.join()
    scope.commit_edits()

    assert "By hand" in observations(scope)["Alice"]


def test_a_reader_that_has_seen_enough_causes_no_error(scope):
    create(scope, "Alice", *(f"Fact {n} {'x' * 100}" for n in range(1000)))
    with subprocess.Popen([*GITMEM, "log", "-p"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_server_keeps_libraries_away_from_its_input(serve, tmp_path):
    """On Windows, one that looks at standard input as it loads waits for the server's read to end."""
    (tmp_path / "start.py").write_text(
        "import os, sys, gitmem.__main__, gitmem.memory.graph as graph\n"
        "real = graph.create_entities\n"
        "graph.create_entities = lambda *given: os.write(2, b'read %r' % os.read(0, 1)) and real(*given)\n"
        "gitmem.__main__.main()"
    )
    server = serve(command=[sys.executable, tmp_path / "start.py", "mcp"])
    server.call("create_entities", entities=[])

    assert "read b''" in server.stderr


@only_windows
def test_a_new_store_is_outside_app_data_and_an_old_one_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(local := tmp_path / "home/AppData/Local"))
    assert default_folder() == str(tmp_path / "home/.gitmem")
    run("--dir", local / "gitmem", "remember", "From an earlier version")
    assert default_folder() == str(local / "gitmem")


@only_windows
def test_install_writes_where_a_packaged_claude_desktop_reads(tmp_path):
    private = os.path.join(os.environ["LOCALAPPDATA"], "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude")
    os.makedirs(private)
    run("install", "claude-desktop", "--yes")

    assert os.listdir(private) == ["claude_desktop_config.json"]
