import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import entity, lines, relation

from gitmem.formats.graph import read

ENTITIES = [entity("Café", "Opens at 8", "Has a [terrace, ]"), entity("Oven", "Gas")]
RELATIONS = [relation("Café", "Oven", "uses")]
CLEAN = lines(*ENTITIES, *RELATIONS)
RECORDS = [json.loads(line) for line in CLEAN.splitlines()]
GRAPH = {"entities": ENTITIES, "relations": RELATIONS}

SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines and spaces": "\n\n  " + CLEAN.replace("\n", " \t\n\n  ") + "\n\n",
    "joined lines": CLEAN.replace("\n", ""),
    "commas": CLEAN.replace("\n", ",\n"),
    "trailing commas": CLEAN.replace('"]', '", ]').replace("}", ",}"),
    "concatenated with marks": "\ufeff" + CLEAN.replace("\n", "\n\ufeff"),
    "array": json.dumps(RECORDS, indent=2),
    "pretty records": "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
    "object": json.dumps(GRAPH),
    "pretty object with a version": json.dumps({"name": "mine", "version": 2} | GRAPH, indent=4),
    "untyped": "\n".join(map(json.dumps, ENTITIES + RELATIONS)),
    "_type": CLEAN.replace('"type"', '"_type"'),
    "fork marker": '{"type": "_aim", "source": "x"}\n' + CLEAN,
    "relation first": lines(*RELATIONS, *ENTITIES),
    "split entity": lines(entity("Café", "Opens at 8"), *ENTITIES, *RELATIONS, *RELATIONS),
    "observation objects": CLEAN.replace('"Gas"', '{"text": "Gas", "timestamp": 1}'),
    "observation as text": CLEAN.replace('["Gas"]', '"Gas"'),
    "nested observations": CLEAN.replace('["Gas"]', '{"notes": ["Gas"]}'),
    "extra keys": CLEAN.replace('"entityType"', '"version": 3, "entityType"'),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_saved_another_way_reads_like_the_clean_one(text, encoding):
    clean, other = read(CLEAN.encode()), read(text.encode(encoding))

    assert clean.parts[None].entities["Café"].observations == ["Opens at 8", "Has a [terrace, ]"]
    assert (other.parts[None].entities, other.problems, other.parts[None].digest()) == (
        clean.parts[None].entities,
        [],
        clean.parts[None].digest(),
    )


EDGE = {"type": "FIXES", "from": "n2", "to": "n1"}
UNREAD_NODES = {
    "foreign": "\n".join(json.dumps({"uid": key, "title": "Tabs"}) for key in ("n1", "n2")),
    "in another list": json.dumps({"nodes": [{"id": "n1"}, {"id": "n2"}], "relations": []}),
    "cut short": '{"name": "n1", "observations": ["Ta\n{"name": "n2", "obs',
}


@pytest.mark.parametrize("nodes", UNREAD_NODES.values(), ids=UNREAD_NODES)
def test_edges_do_not_come_without_their_nodes(nodes):
    text = f"{nodes}\n{json.dumps(EDGE)}\n"
    beside = read((text + CLEAN).encode())

    assert read(text.encode()).parts == {}
    assert beside.parts[None].entities == read(CLEAN.encode()).parts[None].entities
    assert "1 left out" in str(beside.problems[-1])


def test_edges_between_ids_are_reported_where_the_nodes_have_other_names():
    contents = read(lines(entity("Bug") | {"id": "n1"}, entity("Fix") | {"id": "n2"}, EDGE).encode())

    assert (list(contents.parts[None].entities), len(contents.problems)) == (["Bug", "Fix"], 1)


def test_a_file_of_relations_alone_keeps_them_beside_a_damaged_line():
    contents = read(f'{lines(EDGE)}\n{{"from": "n1", "to": "n'.encode())

    assert contents.parts[None].entities["n2"].relations == (("FIXES", "n1"),)


@pytest.mark.parametrize("cut", range(1, len(lines(ENTITIES[1]))))
def test_a_line_cut_anywhere_costs_only_that_line(cut):
    first, second, third = CLEAN.splitlines()
    contents = read(f"{first}\n{second[:cut]}\n{third}\nrubbish\n".encode())

    assert list(contents.parts[None].entities) == ["Café"]
    assert contents.parts[None].entities["Café"].relations == (("uses", "Oven"),)
    assert [problem.line for problem in contents.problems] == [2, 4]


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "foreign"}',
        "42",
        '"]}',
        '{"entities": [], "relationships": [{"from": "a", "to": "b"}]}',
        "<<<<<<< HEAD",
        '{"type": "entity", "entityType": "nameless"}',
        '{"type": "relation", "from": "a", "to": ["b"], "relationType": "r"}',
        json.dumps({"type": "entity", "name": "n" * 513}),
        "[" * 100_000,
    ],
    ids=lambda line: line[:20],
)
def test_a_foreign_line_is_reported_by_number(line):
    contents = read(CLEAN.replace("\n", f"\n{line}\n", 1).encode())

    assert contents.parts[None].entities == read(CLEAN.encode()).parts[None].entities
    assert [problem.line for problem in contents.problems] == [2]


def test_a_damaged_document_gives_up_its_whole_records():
    text = json.dumps(GRAPH, indent=2)
    line = text[: text.index('"Gas"')].count("\n") + 1
    contents = read(text.replace('"Gas"', "Gas").encode())

    assert list(contents.parts[None].entities) == ["Café"]
    assert contents.parts[None].entities["Café"].relations
    assert [problem.line for problem in contents.problems] == [line]


def test_a_foreign_item_in_a_document_is_reported_at_its_own_line():
    text = json.dumps([RECORDS[0], {"foreign": 1}], indent=1)

    assert [problem.line for problem in read(text.encode()).problems] == [text[: text.index("foreign")].count("\n")]


def test_numbers_keep_their_spelling_and_damaged_characters_are_reported():
    contents = read(b'{"name": 1.10, "observations": [7, "cut \\ud83d"]}')

    assert contents.parts[None].entities["1.10"].observations == ["7", "cut \ufffd"]
    assert len(contents.problems) == 1


@given(st.lists(st.sampled_from([*'{}[]",:\n \\', '"entities"', '"name"', '"type"', "null", CLEAN, "\x00"])))
def test_no_input_breaks_the_reader(pieces):
    text = "".join(pieces)

    assert all(1 <= problem.line <= text.count("\n") + 1 for problem in read(text.encode()).problems)
