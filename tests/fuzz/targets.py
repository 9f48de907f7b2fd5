"""What must hold for any bytes given to each parser. To look for new failures, with atheris installed:

    python tests/fuzz/targets.py markdown -max_total_time=600

Keep what it finds in tests/fuzz/cases/<target>/, where the tests replay it.
"""

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from urllib.parse import unquote

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["gitmem"]) if __name__ == "__main__" else nullcontext():
    from gitmem.errors import BadInput
    from gitmem.formats import graph
    from gitmem.git import commits
    from gitmem.model import guard
    from gitmem.model.history import items, message
    from gitmem.model.markdown import entity_file, links, resolving
    from gitmem.model.merge.decisions import MergeDecision
    from gitmem.model.text import is_unicode, printable


def check_markdown(data):
    if entity := entity_file.parse_if_text(data, "folder/File.md"):
        assert entity_file.render(entity) == data or not data
        assert entity_file.parse(entity_file.render(replace(entity, stored=b"")), entity.path) == entity
        changed = replace(entity, note=entity.note + "x", placeholder=False)
        assert entity_file.parse(entity_file.render(changed), entity.path) == changed
        assert is_unicode(repr(items.items(entity)) + "".join(handle.text for handle in resolving.handles(entity)))
        list(guard.in_entity(entity))


def check_links(data):
    text = data.decode(errors="replace")
    found = list(links.find(text))
    for link in found:
        written = text[link.start : link.end].strip()
        assert link.target == (
            links.of_markdown(unquote(written), "") if link.is_markdown else links.of_wikilink(written, "")
        )
    assert links.rewrite(text, lambda _: None) == text
    plain = all("`" not in link.target for link in found)
    renamed = [links.last_name(link.target) for link in links.find(links.rewrite(text, lambda _: "New"))]
    assert not plain or renamed == ["New"] * len(found)
    for link in found:
        resolving.resolve(link.target, lambda key: [resolving.Handle("A", "name", key)])


def check_import(data):
    with suppress(BadInput):
        contents = graph.read(data)
        assert is_unicode("".join(map(str, [*contents.problems, *contents.remarks])))
        for part in contents.parts.values():
            part.digest()
            for entity in part.entities.values():
                placed = replace(entity, path="folder/File.md")
                assert entity_file.parse(entity_file.render(placed), placed.path) == placed


def check_message(data):
    text = data.decode(errors="replace")
    for report in message.parse(text).decisions:
        MergeDecision.decode(report)
    commit = commits.decode("0" * 40, b"tree " + b"0" * 40 + b"\n" + data)
    assert 0 <= abs(commit.time) < 2**62
    subject, reason, name, client = [*text.split("\1"), "", "", ""][:4]
    written = message.render(message.Message(f"Do {subject}", reason, "op", (name,), client, "run"))
    read = message.parse(written)
    assert (read.op, read.run, read.reverts, read.decisions, read.copied) == ("op", "run", (), (), None)
    assert len(read.entities) == 1
    assert printable(written) == written


TARGETS = {"markdown": check_markdown, "links": check_links, "import": check_import, "message": check_message}

if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[sys.argv[1]])
    atheris.Fuzz()
