import sqlite3
from contextlib import closing

import pytest
from support import entity, lines, observations, run

from gitmem.formats.graph import read
from gitmem.memory.notes.read import read_note

PADDING = lines(*(entity(f"Entity {number}", "Nothing but ASCII") for number in range(3000)))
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


SAMPLES = [*LEGACY, *((encoding, name, "x") for encoding in UNICODE for name in ("é", "田中", "😀"))]
# chardet tells legacy encodings apart by the first 16 KB, and takes Windows-1252 if those are ASCII.
LATE = [sample for sample in SAMPLES if sample[0] in ("cp1252", *UNICODE)]


@pytest.mark.parametrize(
    ("is_late", "encoding", "name", "fact"), [(False, *s) for s in SAMPLES] + [(True, *s) for s in LATE]
)
def test_the_encoding_is_detected_and_reported_unless_it_is_unicode(encoding, name, fact, is_late):
    contents = read(((PADDING if is_late else "") + "\n" + lines(entity(name, fact))).encode(encoding))

    assert contents.parts[None].entities[name].observations == [fact]
    assert ["--encoding" in problem.cause for problem in contents.problems] == ([] if encoding in UNICODE else [True])


@pytest.mark.parametrize("fact", ["<meta charset=koi8-r>", "<meta charset=koi8-r> é", "~{<:Ky~}", "a +AGEAYgBj- b"])
@pytest.mark.parametrize("end", ["", "\x1a", "\0" * 4000], ids=["plain", "dos", "padded"])
def test_utf_8_that_resembles_something_else_is_read_as_it_is(fact, end):
    contents = read((lines(entity("Page", fact)) + end).encode())

    assert (contents.parts[None].entities["Page"].observations, contents.problems) == ([fact], [])


@pytest.mark.parametrize("name", ["Café Zoë", "Иван", "田中"])
@pytest.mark.parametrize("damaged", [b'{"name": "Caf\xc3', b"\xfe\xfe", lines(entity("Noël")).encode("cp1252")])
@pytest.mark.parametrize("line", [1, 2])
def test_a_damaged_line_in_utf_8_is_never_silent_and_costs_only_itself_with_the_option(name, damaged, line):
    rows = [lines(entity(name, "Kept")).encode()]
    rows.insert(line - 1, damaged)
    guessed, contents = read(b"\n".join(rows)), read(b"\n".join(rows), "utf-8")

    assert contents.parts[None].entities[name].observations == ["Kept"]
    assert [problem.line for problem in contents.problems] == [line]
    assert name in guessed.parts[None].entities or any("--encoding" in one.cause for one in guessed.problems)


def test_the_import_names_its_guess_and_the_option_overrides_it(scope, tmp_path):
    (file := tmp_path / "memory.jsonl").write_bytes(IVAN.encode("cp1251"))
    assert "Windows-1251" in run("import", file).stderr

    file.write_bytes(lines(entity("Łukasz", "Żółć")).encode("cp1250"))
    assert run("import", file, "--encoding", "windows-1250", "--strict").stderr == ""
    assert observations(scope) == {"Иван": ["Живёт в Москве"], "Łukasz": ["Żółć"]}


@pytest.mark.parametrize(
    ("encoding", "error"),
    [
        *((name, "is not a text encoding") for name in ("klingon", "", "hex", "undefined", "idna", "punycode")),
        *((name, "a damaged character") for name in ("utf-8", "ascii")),
        ("utf-32", "holds no entity"),
    ],
)
def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused(scope, tmp_path, encoding, error):
    (file := tmp_path / "memory.jsonl").write_bytes(IVAN.encode("cp1251"))

    assert error in run("import", file, "--encoding", encoding, "--strict", status=1).stderr
    assert observations(scope) == {}


def test_each_note_of_a_folder_has_its_own_encoding_and_unicode_keeps_its_bytes(scope, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    texts = {"cp1251": "Иван живёт в Москве", "sjis": "東京に住んでいます", "utf-8-sig": "é", "utf-16": "Иван"}
    for encoding, text in texts.items():
        (folder / f"{encoding}.md").write_bytes(text.encode(encoding))
    (folder / "damaged.md").write_bytes(bytes(range(256)))

    errors = run("import", folder).stderr

    assert {name: read_note(scope, name).text for name in observations(scope)} == texts
    assert [name for name in (*texts, "damaged") if f"file {name}.md" in errors] == ["cp1251", "sjis", "damaged"]
    assert all(
        (scope.path / name).read_bytes() == (folder / name).read_bytes() for name in ("utf-8-sig.md", "utf-16.md")
    )


def test_the_option_applies_to_each_note_and_to_a_database(scope, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "fits.md").write_bytes("Łódź".encode("cp1250"))
    (folder / "other.md").write_bytes(b"\x81")
    with closing(sqlite3.connect(tmp_path / "facts.db")) as db, db:
        db.execute("CREATE TABLE memory(entity, fact)")
        db.execute("INSERT INTO memory VALUES ('Row', CAST(? AS TEXT))", ["Żółć".encode("cp1250")])

    assert "file other.md" in run("import", folder, "--encoding", "cp1250").stderr
    run("import", tmp_path / "facts.db", "--encoding", "cp1250")

    assert read_note(scope, "fits").text == "Łódź"
    assert observations(scope) == {"fits": [], "Row": ["Żółć"]}
