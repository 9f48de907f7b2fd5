"""Hypothesis strategies for entities, with text chosen to collide with the file format."""

from hypothesis import strategies as st

from gitmem.model.entity import Entity, Fact, Property, Relation
from gitmem.model.tiers import TIERS

SYNTAX = [
    *("\n", "\n\n", "\r\n", "\r", " ", "  ", "\t", "\x00", "\x85", "\u2028", "\u00a0", "\ufeff", "\x1c"),
    *("---", "...", "## Observations", "## Relations", "# ", "- ", "* ", "1. ", "```", "~~~"),
    *("<!--", "-->", "<!-- tier: tentative -->", "<!-- end of note -->", "; ", ";", "tier: working"),
    *("source:", "retracted", "until: ", "[[", "]]", "|", "&#10;", "&#", "10;", "\\", '"', "'", ": ", " #"),
    *("no", "007", "1.10", "null", "~", "type: x", "a", "é", "e\u0301", "記", "😀"),
]
texts = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=3), max_size=6).map("".join)
files = st.lists(texts.filter(bool) | st.sampled_from(["*.{a,b}", "a, b", "{", "}", "x; tier"]), max_size=3).map(tuple)
marks = st.sampled_from([(), ("pinned",), ("owner: a &#59; b", "x-1: -->")])
tiers = st.sampled_from(TIERS)


def unique(items, **options):
    return st.lists(items, max_size=4, **options).map(tuple)


any_entities = st.builds(
    Entity,
    name=texts,
    type=texts,
    note=st.lists(texts, max_size=4).map("\n".join),
    facts=unique(
        st.builds(Fact, texts, tiers, texts, st.booleans(), texts, texts, texts, texts, files, marks),
        unique_by=lambda f: f.text,
    ),
    relations=unique(st.builds(Relation, texts, texts), unique=True),
    formerly=unique(texts, unique=True),
    properties=st.sampled_from([(), (Property("tags", "tags:\n  - a\n  - b"), Property("# why", "# why"))]),
    path=st.sampled_from(["note/a.md", "no.md"]),
)
