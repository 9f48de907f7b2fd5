import pytest
from hypothesis import given
from strategies import texts

from gitmem.model import times
from gitmem.model.history import items
from gitmem.model.search.words import gist


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Prefers tea", "  prefers \n TEA. "),
        ("Tea, not coffee!", "tea,not coffee"),
        ("It's “Ledger”", "It’s Ledger"),
        ("Café", "cafe\u0301"),
        ("お茶が好き。", "お茶が 好き"),
        ("注意：周二部署", "注意，周二部署"),
        ("علی می‌خورد", "علي مي خورد"),
        ("Ｖ２です！", "v2です"),
        ("چای دوست دارد؟", "چای دوست دارد"),
    ],
)
def test_case_spacing_and_sentence_punctuation_do_not_make_a_new_fact(one, other):
    assert gist(one) == gist(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Uses 3.5", "Uses 35"),
        ("Costs 1,500", "Costs 1.500"),
        ("Is -5", "Is 5"),
        ("Is .5", "Is 5"),
        ("Is 10²", "Is 102"),
        ("Uses C++", "Uses C"),
        ("a != b", "a = b"),
        ("Is now here", "Is nowhere"),
        ("Can deploy", "Can't deploy"),
        ("No, tests are required", "No tests are required"),
        ("不，要用Redis", "不要用Redis"),
        ("?", "!"),
    ],
)
def test_numbers_symbols_and_negations_do(one, other):
    assert gist(one) != gist(other)


@given(texts)
def test_passages_are_bounded_and_lose_no_word(piece):
    note = "".join(f"{piece} word{n} " + "\n\n" * (n % 150 == 0) for n in range(300))
    found = items.passages(note)

    assert all(len(passage) <= items.PASSAGE_CHARACTERS for passage in found)
    assert {f"word{n}" for n in range(300)} <= set(" ".join(found).split())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("on 8 May, 2023", [(2023, 5, 8)]),
        ("on March 3rd", [(None, 3, 3)]),
        ("since 2026-03-01", [(2026, 3, 1)]),
        ("2026年3月", [(2026, 3, None)]),
        ("in May", [(None, 5, None)]),
        ("May we deploy? We may march on", []),
        ("ticket 2026-99", []),
    ],
)
def test_dates_in_a_query(query, expected):
    assert times.named_dates(query)[0] == expected
