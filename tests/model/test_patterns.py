import re
import tracemalloc

import pytest

from gitmem.clients.documents import JsonDocument
from gitmem.formats import records
from gitmem.model import credentials, paths
from gitmem.model.markdown import body
from gitmem.model.patterns import possessive

MANY = 300_000
KEY = "-----BEGIN PRIVATE KEY-----"


@pytest.mark.parametrize("count", [0, 1, 999, 1000, 1001, 2000, 2500])
def test_possessive_takes_every_whole_repeat_and_gives_none_back(count):
    pattern, whole = possessive("a+b|c"), "aab" * count

    assert re.match(pattern, whole + "aa")[0] == whole
    assert re.fullmatch(pattern + "aa", whole + "aa")
    assert not re.match(pattern + "aab", whole)


@pytest.mark.parametrize("count", [2, 1000, 1001])
def test_no_bullet_of_a_plain_list_is_lost(count):
    texts = [f"Fact {n}" for n in range(count)]
    parsed = body.parse("## Observations\n" + "".join(f"- {text}\n" for text in texts))

    assert [fact.text for fact in parsed.facts] == texts


@pytest.mark.parametrize(
    ("read", "start", "repeated", "end"),
    [
        (paths.is_inside, "", "a/", "a"),
        (body._ONLY_LISTS.fullmatch, "## Observations", "\n- a", "\n"),
        (records.scan, '["', r"\n", '",]'),
        (JsonDocument, "{", "/**/", "}"),
        (JsonDocument, '{"a": "', r"\n", '"}'),
        (credentials.masked, KEY, "\n", "A" * 30),
    ],
    ids=["path", "bullets", "import", "comments", "string", "key"],
)
def test_patterns_keep_no_record_of_each_repeat(read, start, repeated, end):
    text = start + repeated * MANY + end
    tracemalloc.start()
    try:
        assert read(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 20 * MANY  # a record takes over 50 bytes
