import re
from dataclasses import replace
from pathlib import Path

import pytest
import reference

from gitmem import Scope
from gitmem.model.markdown import entity_file

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAINTAINERS_PAGES = sorted([*ROOT.glob("gitmem/**/README.md"), *ROOT.glob("tests/*/README.md")])


def test_the_generated_pages_are_current():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def test_the_format_pages_examples_are_real_stored_bytes():
    page = (ROOT / "docs/format.md").read_text(encoding="utf-8")
    examples = re.findall(r"`(\S+\.md)`:\n\n```markdown\n(.*?)```", page, re.DOTALL)

    assert len(examples) == 2
    for path, text in examples:
        entity = entity_file.parse(text.encode(), path)
        assert entity.facts
        assert entity_file.render(replace(entity, stored=b"")).decode() == text


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES + MAINTAINERS_PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"`\[text].*?`", "", page.read_text(encoding="utf-8"))  # without the examples of links
    for link, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", prose):
        target = page.parent / link if link else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_guarantee_names_a_test_that_exists():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/safety.md").read_text(encoding="utf-8"))
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))

    assert named
    assert [name for name in named if f"def {name}(" not in source] == []


def test_the_python_pages_examples_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)

    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})

    assert (tmp_path / "memory/project-a/service/Billing.md").exists()
    assert [name for name in vars(Scope) if not name.startswith("_") and f"`{name}`" not in page] == []
