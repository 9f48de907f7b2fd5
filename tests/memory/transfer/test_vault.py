import unicodedata

import pytest
from support import assert_git_agrees, create, git, observations, run, symlink

from gitmem.memory.notes.read import find_backlinks, read_note
from gitmem.memory.notes.weights import survey_notes
from gitmem.model.markdown.entity_file import parse

GUIDE = unicodedata.normalize("NFD", "ガイド")
FILES = {
    f"資料/{GUIDE}.md": '---\naliases: [手引き]\n親: "[[索引]]"\n---\n# ガイド\r\n![[図 1.png]]\n',
    "索引.md": "[[ガイド]] [[手引き]] [[仕事/メモ]] [[家/メモ|家]]\n",
    "仕事/メモ.md": "仕事のメモ\n",
    "家/メモ.md": "家のメモ",
    "テンプレート/日記.md": "---\nname: {{title}}\n日付: <% tp.date.now() %>\n---\n[[{{date}}]]\n",
    "空.md": "",
    "添付/図 1.png": "\x89PNG",
    ".obsidian/app.json": "{}",
    ".trash/古い.md": "x",
}


@pytest.fixture
def vault(tmp_path):
    for path, text in FILES.items():
        (tmp_path / "vault" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "vault" / path).write_bytes(text.encode())
    return tmp_path / "vault"


def test_a_japanese_vault_imports_whole(scope, store, vault):
    result = run("import", vault)

    assert set(observations(scope)) == {"ガイド", "索引", "メモ", "家/メモ", "日記", "空"}
    for path, text in FILES.items():
        copy = scope.path / unicodedata.normalize("NFC", path)
        if path.startswith("."):
            assert not copy.exists()
        elif path in ("家/メモ.md", "空.md"):  # one gains a name, and the other its front matter
            assert parse(copy.read_bytes(), path).note == text
        else:
            assert copy.read_bytes() == text.encode()
    assert survey_notes(scope).broken == []
    assert [find_backlinks(scope, name).links for name in ("索引", "ガイド", "仕事/メモ", "家/メモ")] == [
        ["ガイド"],
        *[["索引"]] * 3,
    ]
    assert f"From now on, open {scope.path}" in result.stdout
    assert "1 attachment copied but not tracked" in result.stderr
    assert "png" not in git(scope.path, "ls-files")
    assert run("config", "get", "mcp.tools").stdout == "graph,facts,history,notes\n"
    assert "Nothing new" in run("import", vault).stdout
    assert_git_agrees(scope.path)


def test_what_cannot_be_taken_is_reported_and_nothing_is_overwritten(scope, vault, tmp_path):
    create(scope, "索引", "Known before")
    (scope.path / "添付").mkdir()
    (scope.path / "添付/図 1.png").write_text("mine")
    (scope.path / "メモ.md").write_text("My own note.")
    (vault / "latin.md").write_bytes(b"caf\xe9")
    symlink(vault / "link.md", tmp_path / "home/.gitconfig")
    (vault / "what?.md").write_text("Kept under its name.")

    errors = run("import", vault).stderr

    assert all(name in errors for name in ("latin.md", "link.md", "図 1.png"))
    assert (scope.path / "添付/図 1.png").read_text() == "mine"
    assert observations(scope)["索引"] == ["Known before"]
    texts = {name: read_note(scope, name).text for name in ("メモ", "仕事/メモ", "家/メモ", "what?")}
    assert list(texts.values()) == ["My own note.", "仕事のメモ", "家のメモ", "Kept under its name."]
    assert "holds the store itself" in run("import", tmp_path, status=1).stderr
    assert "no Markdown file" in run("import", tmp_path / "home", status=1).stderr


def test_a_zettelkasten_folder_is_taken_at_first_start_and_its_path_names_keep_working(serve, scope, vault):
    server = serve(ZETTELKASTEN_STORAGE_DIR=vault)

    def say(tool, **arguments):
        return server.result(tool, **arguments)["content"][0]["text"]

    assert say("getMemory", fragmentName="仕事/メモ").startswith("仕事のメモ")
    assert say("setMemory", fragmentName="仕事/メモ", content="新しい").startswith('Replaced the text of "メモ".')
    assert say("setMemory", fragmentName="旅/メモ", content="旅").startswith('Created "旅/メモ".')
    assert "Imported 6 entities" in server.stderr
    assert (vault / "仕事/メモ.md").read_bytes() == FILES["仕事/メモ.md"].encode()
    again = serve(ZETTELKASTEN_STORAGE_DIR=vault)
    assert (len(again.call("read_graph")["entities"]), again.stderr) == (7, "")
