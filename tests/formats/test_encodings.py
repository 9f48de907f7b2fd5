import json
import sqlite3
from contextlib import closing

import pytest
from support import entity, lines, notes_of, observations, run, write_files

from gitmem.formats import known
from gitmem.formats.graph import read
from gitmem.formats.source import Input, decode
from gitmem.memory.notes.read import read_note

IVAN = lines(entity("Иван", "Живёт в Москве"))
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"]
LEGACY = [
    ("cp1252", "Müller", "Wohnt in Köln, große Straße"),
    ("cp1252", "José", "Vive en España, ¿mañana?"),
    ("cp1252", "Bob", "Said “hi”, and it’s €5"),
    ("cp1251", "Иван", "Likes tea"),
    ("cp1251", "Олена", "Їде до Києва"),
    ("shift_jis", "田中", "東京に住んでいます"),
]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("name", ["é", "田中", "😀"])
def test_unicode_is_read_in_any_of_its_forms(encoding, name):
    contents = read(lines(entity(name, "x")).encode(encoding))

    assert (list(contents.parts[None].entities), contents.problems) == ([name], [])


@pytest.mark.parametrize(("encoding", "name", "fact"), LEGACY)
def test_other_text_is_left_out_until_its_encoding_is_named(encoding, name, fact):
    data = lines(entity("Plain", "ASCII"), entity(name, fact)).encode(encoding)
    unnamed, named = read(data), read(data, encoding)

    assert list(unnamed.parts[None].entities) == ["Plain"]
    assert [(problem.line, "--encoding" in problem.cause) for problem in unnamed.problems] == [(2, True)]
    assert (named.parts[None].entities[name].observations, named.problems) == ([fact], [])


@pytest.mark.parametrize("fact", ["<meta charset=koi8-r>", "<meta charset=koi8-r> é", "~{<:Ky~}", "a +AGEAYgBj- b"])
@pytest.mark.parametrize("end", ["", "\x1a", "\0" * 4000], ids=["plain", "dos", "padded"])
def test_utf_8_that_resembles_something_else_is_read_as_it_is(fact, end):
    contents = read((lines(entity("Page", fact)) + end).encode())

    assert (contents.parts[None].entities["Page"].observations, contents.problems) == ([fact], [])


@pytest.mark.parametrize("name", ["Café Zoë", "Иван", "田中"])
@pytest.mark.parametrize("damaged", [b'{"name": "Caf\xc3', b"\xfe\xfe", lines(entity("Noël")).encode("cp1252")])
@pytest.mark.parametrize("line", [1, 2])
def test_a_damaged_line_costs_only_itself(name, damaged, line):
    rows = [lines(entity(name, "Kept")).encode()]
    rows.insert(line - 1, damaged)
    contents = read(b"\n".join(rows))

    assert {one.name: one.observations for one in contents.parts[None].entities.values()} == {name: ["Kept"]}
    assert [problem.line for problem in contents.problems] == [line]


@pytest.mark.parametrize(("encoding", "damage"), [("utf-8", b"\xc3"), ("utf-16-le", b"\x00\xd8")])
def test_so_does_one_in_a_list_of_facts(scope, encoding, damage):
    data = "\ufeffZoë\nJos".encode(encoding) + damage + " is here\nKöln\0\0\n".encode(encoding)

    assert "line 2: not Unicode" in run("import", "-", "--lines", input=data).stderr
    assert observations(scope) == {"Zoë": ["Zoë"], "Köln": ["Köln"]}


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
@pytest.mark.parametrize("arguments", [["Note.md"], ["facts.txt", "--lines"]])
def test_a_file_that_is_not_unicode_fails_and_names_the_option(scope, tmp_path, encoding, arguments):
    (tmp_path / arguments[0]).write_bytes("Москва\nЖивёт в Москве".encode(encoding))
    assert "--encoding" in run("import", *arguments, status=1).stderr
    assert scope.tip is None

    run("import", *arguments, "--encoding", encoding, "--strict")
    assert "Живёт в Москве" in run("recall", "Москве").stdout


@pytest.mark.parametrize(
    ("encoding", "error"),
    [
        *((name, "is not a text encoding") for name in ("klingon", "", "hex", "undefined", "idna", "punycode")),
        *((name, f"not {name} text") for name in ("utf-8", "ascii")),
        ("utf-32", "holds no entity"),
    ],
)
def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused(scope, tmp_path, encoding, error):
    (file := tmp_path / "memory.jsonl").write_bytes(IVAN.encode("cp1251"))

    assert error in run("import", file, "--encoding", encoding, "--strict", status=1).stderr
    assert observations(scope) == {}


def test_a_folders_unicode_notes_keep_their_bytes_whatever_is_named_for_the_others(scope, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    texts = {"utf-8": "Köln", "utf-8-sig": "é", "utf-16": "Иван", "cp1251": "Иван живёт в Москве"}
    for encoding, text in texts.items():
        (folder / f"{encoding}.md").write_bytes(text.encode(encoding))
    (folder / "damaged.md").write_bytes(bytes(range(256)))

    errors = run("import", folder).stderr
    assert [name for name in (*texts, "damaged") if f"file {name}.md" in errors] == ["cp1251", "damaged"]
    assert sorted(observations(scope)) == ["utf-16", "utf-8", "utf-8-sig"]

    run("import", folder, "--encoding", "cp1251")
    assert {name: read_note(scope, name).text for name in observations(scope)} == texts
    assert all(
        (scope.path / name).read_bytes() == (folder / name).read_bytes() for name in ("utf-8-sig.md", "utf-16.md")
    )


def test_a_followed_note_that_is_damaged_stays_as_it_was(scope, tmp_path):
    folder = write_files(tmp_path / "notes", {"One.md": "Café", "Two.md": "Köln"})
    run("import", folder, "--follow")
    write_files(folder, {"One.md": "Café crème".encode()[:-3], "Two.md": "Köln, Zürich"})

    assert "file One.md" in run("import", "--follow").stderr
    assert notes_of(scope) == {"One": "Café", "Two": "Köln, Zürich"}


def test_the_option_applies_to_each_note_and_to_a_database(scope, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "fits.md").write_bytes("Łódź".encode("cp1250"))
    (folder / "other.md").write_bytes(b"\x81")
    with closing(sqlite3.connect(tmp_path / "facts.db")) as db, db:
        db.execute("CREATE TABLE memory(entity, fact)")
        db.execute("INSERT INTO memory VALUES ('Row', CAST(? AS TEXT))", ["Żółć".encode("cp1250")])

    assert "file other.md" in run("import", folder, "--encoding", "cp1250").stderr
    assert "--encoding" in run("import", tmp_path / "facts.db", status=1).stderr
    run("import", tmp_path / "facts.db", "--encoding", "cp1250")

    assert read_note(scope, "fits").text == "Łódź"
    assert observations(scope) == {"fits": [], "Row": ["Żółć"]}


NOT_UNICODE = ["cp1251", "shift_jis", "utf-16-le", "utf-16-be", "utf-32-le", "iso-2022-jp", "iso-2022-kr", "utf-7"]


@pytest.mark.parametrize("named", NOT_UNICODE)
@pytest.mark.parametrize("kind", ["note", "folder", "lines", "records"])
def test_the_option_is_only_for_text_that_is_not_unicode(tmp_path, named, kind):
    (folder := tmp_path / "notes").mkdir()
    file = folder / ("Note.md" if kind in ("note", "folder") else "facts")

    def texts(said, saved):
        rows = [json.dumps({"fact": one}, ensure_ascii=False) for one in said] if kind == "records" else said
        file.write_bytes("\n".join(rows).encode(saved))
        path, data = (folder, b"") if kind == "folder" else (file, file.read_bytes())
        part = known.read(Input(path.name, data, named, path, as_lines=kind == "lines")).parts[None]
        return [fact.text for fact in part.loose] or part.entities["Note"].note.split("\n")

    for saved in (named, "utf-8", "utf-8-sig", "utf-16"):
        for said in (["Россия", "Живёт в Москве"], ["Россия"], ["Only ASCII"]):
            assert texts(said, saved) == said


def test_utf_16_that_reads_as_ascii_is_read_as_named():
    assert decode("です".encode("utf-16-le"), "utf-16-le") == "です"


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"], ids=["plain", "marked"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (b'{"fact": "caf\xc3\xa9 new"}\n{"fact": "caf\xe9 old"}\n', []),
        (b'[{"fact": "caf\xc3\xa9 new"}, {"fact": "caf\xe9 old"}]', []),
        (b"caf\xc3\xa9 new\r\ncaf\xe9 old", ["--lines"]),
    ],
    ids=["records", "one line", "lines"],
)
def test_naming_the_encoding_as_advised_adds_only_what_was_left_out(scope, start, data, options):
    assert "--encoding" in run("import", "-", *options, input=start + data).stderr
    run("import", "-", *options, "--encoding", "cp1252", "--strict", input=start + data)

    assert sorted(observations(scope).values()) == [["café new"], ["café old"]]


def test_a_followed_note_may_be_saved_as_utf_8_later(scope, tmp_path):
    (file := tmp_path / "Note.md").write_bytes("Никогда".encode("cp1251"))
    run("import", file, "--encoding", "cp1251", "--follow")
    file.write_bytes("Никогда не удаляй".encode())
    run("import", "--follow")

    assert notes_of(scope) == {"Note": "Никогда не удаляй"}
