import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from gitmem.errors import BadInput
from gitmem.model.entity import Entity
from gitmem.model.paths import FOLDER_ENTRIES, Placer, check_ref_name, is_entity_path, is_inside
from gitmem.model.text import fold

AWKWARD = [
    "con",
    "CON.txt",
    "nul ",
    "..",
    ".git",
    "\u200c.git",
    "git~1",
    "a/b",
    "A",
    "a",
    "ß",
    "ss",
    "长" * 200,
    "a.md",
]
names = texts | st.sampled_from(AWKWARD)


def place(*entities):
    placer = Placer(lambda folder: {})
    return [placer.place(entity) for entity in entities]


def test_case_spaces_and_script_are_kept():
    assert place(Entity("Alice Smith", "Person"), Entity("記憶", "メモ")) == [
        "Person/Alice Smith.md",
        "メモ/記憶.md",
    ]


@given(st.dictionaries(names, names, max_size=8))
def test_paths_are_portable_and_never_twins(types):
    paths = place(*(Entity(name, kind) for name, kind in types.items()))

    spellings = {*paths, *(path.split("/")[0] for path in paths)}
    assert len({fold(path) for path in spellings}) == len(spellings)
    assert len(set(paths)) == len(types)
    for path in paths:
        assert is_entity_path(path)
        assert is_inside(path)
        for part in path.split("/"):
            assert len(part.encode()) <= 143  # the limit of encrypted home folders
            assert not re.search(r'[\x00-\x1f<>:"\\|?*]|[. ]$', part)
            assert part.split(".")[0].strip().lower() not in {"con", "nul"}


@pytest.mark.parametrize("kind", [lambda n: "person", lambda n: f"type {n}"])
def test_folders_stay_small(kind):
    paths = place(*(Entity(f"e{n}", kind(n)) for n in range(20_000)))

    entries = {tuple(path.split("/")[:depth]) for path in paths for depth in range(1, path.count("/") + 2)}
    assert max(Counter(entry[:-1] for entry in entries).values()) <= FOLDER_ENTRIES + 64


@pytest.mark.parametrize(
    "name",
    ["", "a/b", "..", ".hidden", "a b", "x.lock", "con", "-x", "a:b", "end.", "a\n", "Work", "x" * 200],
)
def test_a_scope_name_that_git_or_a_file_system_cannot_hold_is_refused(name):
    with pytest.raises(BadInput, match="cannot be a scope's name"):
        check_ref_name(name, ["work"])
