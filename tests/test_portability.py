"""The package avoids what only some of the supported Pythons get right. These tests fail on all of them alike."""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "gitmem"


def texts(node):
    """Yields each string in the code with its line. What an f-string fills in may be a group, so it reads as one."""
    if isinstance(node, ast.JoinedStr):
        yield node.lineno, "".join(part.value if isinstance(part, ast.Constant) else "()" for part in node.values)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield from texts(part.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.lineno, node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def lines_with(is_wrong, code):
    return [line for line, text in texts(ast.parse(code)) if is_wrong(text)]


def places_with(is_wrong):
    files = sorted(PACKAGE.rglob("*.py"))
    assert files
    return [f"{file.relative_to(PACKAGE)}:{n}" for file in files for n in lines_with(is_wrong, file.read_bytes())]


def has_possessive_group(text):
    """Tells whether a possessive quantifier follows a group, or starts a string that may be joined to one."""
    bare = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", "x", text)  # without escapes and character classes
    return re.search(r"(?:^|\))(?:[*+?]|\{[\d,()]+\})\+", bare)


def has_numbered_placeholder(text):
    return re.search(r"(?:^|[\s(,=<>|+*/-])\?\d", text)


def test_no_pattern_has_a_possessive_group():
    assert places_with(has_possessive_group) == [], "these match wrongly before Python 3.11.5; use `possessive`"


def test_no_sql_has_a_numbered_placeholder():
    assert places_with(has_numbered_placeholder) == [], "Python 3.12.3 takes ?1 for a name, and warns; use ? or :name"


@pytest.mark.parametrize(
    ("is_wrong", "code", "found"),
    [
        (has_possessive_group, r'r"(?:ab)*+"', True),
        (has_possessive_group, r'rb"(a\\)++"', True),
        (has_possessive_group, r'r"[(](?:ab)?+[)]"', True),
        (has_possessive_group, r'"(?:ab)" "{0,8}+"', True),
        (has_possessive_group, r'rf"{GAP}{{0,{most}}}+"', True),
        (has_possessive_group, r'GAP + "*+"', True),
        (has_possessive_group, r"""f"{wrap('(?:ab)*+')}" """, True),
        (has_possessive_group, r'r"a*+[bc]++\)*+[)*+](?>(?:ab)*)"', False),
        (has_numbered_placeholder, '"INSERT INTO t VALUES (?1)"', True),
        (has_numbered_placeholder, 'f"SELECT {columns} FROM t WHERE a=?12"', True),
        (has_numbered_placeholder, '"SELECT 1 FROM t WHERE a = ? AND b = :b LIMIT 1"', False),
    ],
)
def test_the_scans_tell_wrong_from_right(is_wrong, code, found):
    assert bool(lines_with(is_wrong, code)) == found
