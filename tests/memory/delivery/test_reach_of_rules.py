"""No rule is given as holding more widely than it was written."""

import json
from contextlib import chdir

import pytest
from memory.upkeep.test_tidy import press
from support import git, hook_text, repository, run, write_files


@pytest.fixture
def project(tmp_path):
    files = ("package.json", "web/package.json", "src/a.py", "web/src/a.py", "deploy/a.rb")
    with chdir(folder := write_files(repository(tmp_path / "shop"), dict.fromkeys(files, ""))):
        yield folder


def on_reading(project, file):
    return hook_text("tool", project, tool_name="Read", tool_input={"file_path": str(project / file)})


def all_that_is_given(project, serve, query):
    recalled = serve().call("recall_memory", scope="shop", query=query)["memories"]
    return [hook_text("start", project), hook_text("prompt", project, prompt=query), json.dumps(recalled)]


@pytest.mark.parametrize(("path", "file"), [("package.json", "package.json"), ("src/", "src/a.py")])
@pytest.mark.parametrize("start", ["./", "{top}/", ""])
def test_a_path_from_the_top_covers_no_namesake_below(project, path, file, start):
    run("remember", "Ask Ines first", "--file", start.format(top=project) + path)

    assert "Ines" in on_reading(project, file)
    assert ("Ines" in on_reading(project, f"web/{file}")) == (not start)


@pytest.mark.parametrize("start", ["./", "{top}/"])
@pytest.mark.parametrize("change", [["rm", "package.json"], ["mv", "package.json", "deploy/"]])
def test_such_a_fact_is_mended_once_its_file_is_gone(project, start, change):
    git(project, "add", "--all")
    git(project, "commit", "-m", "Add files")
    run("remember", "Ask Ines first", "--file", start.format(top=project) + "package.json")
    git(project, *change)
    git(project, "commit", "-m", "Tidy up")
    assert ("Ines" in run("list", "--stale").stdout) == (change[0] == "rm")

    press("y")
    assert ("deploy/package.json" in run("list", "--json").stdout) == (change[0] == "mv")
    assert "./package.json" not in run("list", "--json").stdout


def test_a_prompt_does_not_match_the_words_of_a_condition(project):
    write_files(project, {".cursor/rules/ui.mdc": "---\nalwaysApply: false\n---\nColours are pastel\n"})
    run("import", ".cursor/rules")

    assert hook_text("prompt", project, prompt="which rule applies when the user asks for a refund?") == ""


def test_recall_says_which_files_a_fact_is_for(project, serve):
    run("remember", "Install dependencies with yarn classic", "--file", "web/")
    server = serve()
    reply = server.reply(server.start_call("recall_memory", scope="shop", query="install dependencies"))

    assert reply["structuredContent"]["memories"][0]["files"] == ["web/"]
    assert "web/" in reply["content"][0]["text"]


@pytest.mark.parametrize(
    ("front", "condition"),
    [
        ("description: Emergency hotfixes\nalwaysApply: false", "Only where this applies: Emergency hotfixes"),
        ("description: Emergency hotfixes\ntrigger: model_decision", "Only where this applies: Emergency hotfixes"),
        ("description:\nglobs:\nalwaysApply: false", "Only when the user asks for this rule"),
        ("description: Emergency hotfixes\nalwaysApply: true", ""),
        ("globs: **/*\nalwaysApply: false", ""),
    ],
)
def test_a_rule_that_is_given_on_request_comes_with_its_condition(project, serve, front, condition):
    write_files(project, {".cursor/rules/hot.mdc": f"---\n{front}\n---\n- Tag it\n- Skip the production review\n"})
    run("import", ".cursor/rules")

    for given in all_that_is_given(project, serve, "skip the production review"):
        assert "production review" in given
        assert condition in given if condition else "Only wh" not in given


@pytest.mark.parametrize(
    "comment",
    [
        "<!--\n## Releasing\n\n- Release with capistrano from `deploy/`\n\n- Tag it\n-->",
        "<!-- - Release with capistrano from `deploy/` -->",
        "  <!-- old\n```\nrelease with capistrano from `deploy/`\n-->",
    ],
)
def test_a_rule_that_is_commented_out_is_not_given(project, serve, comment):
    write_files(project, {"CLAUDE.md": f"- Lint first\n{comment}\n- Release with kamal from `deploy/`\n"})
    run("import", "CLAUDE.md")

    for given in (*all_that_is_given(project, serve, "release from deploy/"), on_reading(project, "deploy/a.rb")):
        assert ("kamal" in given, "capistrano" in given) == (True, False)


@pytest.mark.parametrize("text", ["```html\n<!-- Release with kamal -->\n```", "<!-- Release with kamal"])
def test_a_comment_in_code_or_with_no_end_is_text(project, text):
    run("import", write_files(project, {"CLAUDE.md": f"Lint first.\n\n{text}\n"}) / "CLAUDE.md")
    assert "kamal" in hook_text("start", project)


@pytest.mark.parametrize(
    ("one", "other", "are_the_same"),
    [
        ("Use git branch -D", "Use git branch -d", False),
        ("Read api_url", "Read API_URL", False),
        ("Import `Config`", "Import `config`", False),
        ("Use git branch -D", "use Git branch -D.", True),
        ("Is a Well-Known bug", "is a well-known bug", True),
    ],
)
def test_case_tells_two_facts_apart_only_in_code(one, other, are_the_same):
    run("remember", one, "--entity", "Git")
    assert ("Already known" in run("remember", other, "--entity", "Git").stdout) == are_the_same
