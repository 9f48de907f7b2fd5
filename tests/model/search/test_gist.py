import pytest

from gitmem.model.search.gist import gist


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
