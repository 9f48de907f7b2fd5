"""Facts about code, in checkouts where that code changes."""

import pytest
from support import all_objects, git, hook_text, repository, run, run_json, symlink

import gitmem

CART = "def apply_discount(price):\n    return price * SECRET_RATE\n\n\ndef total(items):\n    return sum(items)\n"
FACT = "apply_discount in src/cart.py rounds down"
ORIGIN = "https://example.com/team/shop.git"


@pytest.fixture
def code(tmp_path, monkeypatch):
    folder = repository(tmp_path / "shop", ORIGIN)
    (folder / "src/cart.py").write_text(CART)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Cart")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GITMEM_SCOPE", "main")  # one scope for all the checkouts, so that only the code differs
    return folder


def reasons(*options):
    return [memory["stale"] for memory in run_json("list", "--stale", "--json", *options)["memories"]]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (None, ["src/cart.py no longer exists"]),
        (CART.replace("apply_discount", "apply_discounts"), ["src/cart.py no longer has apply_discount"]),
        ("from pricing import apply_discount\n", ["src/cart.py no longer defines apply_discount"]),
        (CART.replace("price", "amount").replace("total", "subtotal"), []),
        ("class Cart:\n    async def apply_discount(self): ...\n", []),
        (CART.replace("\n", "\r\n").encode("utf-16"), []),
        ("#" * 600_000, []),
    ],
    ids=["deleted", "renamed", "only imported", "edited", "now a method", "UTF-16", "too large to read"],
)
def test_only_code_that_is_gone_is_a_reason(code, source, expected):
    run("remember", FACT)

    (code / "src/cart.py").unlink()
    if source:
        (code / "src/cart.py").write_bytes(source if isinstance(source, bytes) else source.encode())

    assert reasons() == expected


def test_an_agents_fact_leaves_the_hook_with_its_code_and_returns_with_it(code, serve, store):
    server, prompt = serve(), "How are discounts rounded by apply_discount?"
    server.call(
        "save_memory",
        scope="main",
        fact="apply_discount rounds discounts down",
        tier="confirmed",
        files=["src/cart.py"],
    )
    assert "rounds" in hook_text("prompt", code / "src", prompt=prompt)

    git(code, "rm", "src/cart.py")
    assert "stale: src/cart.py no longer exists" in hook_text("prompt", code, prompt=prompt)
    git(code, "commit", "-m", "Gone")
    assert hook_text("prompt", code / "src", prompt=prompt) == ""
    assert (
        server.call("recall_memory", scope="main", query=prompt)["memories"][0]["stale"]
        == "src/cart.py no longer exists"
    )

    git(code, "reset", "--hard", "HEAD~1")
    assert "rounds" in hook_text("prompt", code, prompt=prompt)
    assert "SECRET_RATE" not in all_objects(store.root / "main")


def test_it_is_checked_in_the_same_repository_on_any_machine_and_nowhere_else(code, pair, tmp_path, monkeypatch):
    one, two = pair
    one.run("remember", FACT)
    one.run("sync")
    two.run("sync")
    places = {
        repository(tmp_path / "clone", "git@example.com:team/shop"): 1,
        repository(tmp_path / "other", "https://example.com/team/blog.git"): 0,
        tmp_path / "home": 0,
    }
    for folder, doubted in places.items():
        monkeypatch.chdir(folder)
        assert len(reasons("--dir", two.store.root)) == doubted


def test_nothing_outside_the_repository_or_ignored_by_it_is_cited(code, tmp_path, store):
    (tmp_path / "outside.py").write_text(CART)
    symlink(code / "link.py", tmp_path / "outside.py")
    (code / ".gitignore").write_text("built.py\n")
    (code / "built.py").write_text(CART)

    for path in ("../outside.py", tmp_path / "outside.py", "link.py", "built.py", ".git/config", "missing.py"):
        is_refused = "Not tied to" in run("remember", f"apply_discount is in {path}", "--file", path).stderr
        assert is_refused == ("outside" in str(path))
    assert "Gitmem-Cites" not in git(store.root / "main", "log")


def in_a_transaction(store):
    with gitmem.Store(store.root) as opened, opened.scope("other").transaction() as scope:
        scope.remember(FACT, entity="Cart")
        scope.rename("Cart", "Basket")


@pytest.mark.parametrize(
    "steps",
    [
        [["rename", "Cart", "Basket"], ["scope", "fork", "main", "other"]],
        [["delete", "Cart"], ["undo"], ["scope", "fork", "main", "other"]],
        [["move", "Cart", "--to", "other"]],
        [["remember", "Start", "--scope", "other"], ["scope", "merge", "main", "--into", "other"]],
        [in_a_transaction],
    ],
    ids=["rename", "undo", "move", "copy", "transaction"],
)
def test_a_citation_follows_its_fact(code, store, steps):
    run("remember", FACT, "--entity", "Cart")
    for step in steps:
        step(store) if callable(step) else run(*step)

    (code / "src/cart.py").unlink()

    assert reasons("--scope", "other") == ["src/cart.py no longer exists"]


def test_confirming_a_fact_ties_it_to_the_code_as_it_is_now(code):
    key = run("remember", FACT).stdout.split()[-1]
    (code / "src/cart.py").write_text("x = 1\n")

    run("confirm", key)
    assert reasons() == []

    (code / "src/cart.py").unlink()
    assert reasons() == ["src/cart.py no longer exists"]


@pytest.mark.parametrize("what", [["--entity", "Cart"], ["--text", "Rounding is down"], ["--text", "src/cart.py"]])
def test_a_purge_takes_the_citations_of_what_it_removes_on_every_machine(code, pair, what):
    one, two = pair
    one.run("remember", "Rounding is down", "--entity", "Cart", "--file", "src/cart.py")
    one.run("remember", "It starts in src/main.py", "--entity", "Alice")
    one.run("sync")
    two.run("sync")

    one.run("purge", *what, "--yes")
    one.run("push", "--purged")
    two.run("pull", "--purged")

    git(code, "rm", "-r", "src")
    for machine in pair:
        assert "cart.py" not in all_objects(machine.main.path)
        assert reasons("--dir", machine.store.root) == ["src/main.py no longer exists"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("apply_discount in src/cart.py rounds up", ["src/cart.py no longer exists"]),
        ("apply_discount went from src/cart.py to src/basket.py", []),
        ("Discounts round down", []),
    ],
)
def test_a_correction_stays_in_doubt_while_it_names_only_what_is_gone(code, text, expected):
    key = run("remember", FACT).stdout.split()[-1]
    git(code, "mv", "src/cart.py", "src/basket.py")

    run("correct", key, text)

    assert [reason.removesuffix("; it is now in src/basket.py") for reason in reasons()] == expected


def opening(code, path):
    return hook_text("tool", code, tool_name="Read", tool_input={"file_path": path})


@pytest.mark.parametrize("what", ["file", "identifier"])
@pytest.mark.parametrize("is_saved_first", [True, False])
def test_code_on_an_unmerged_branch_is_not_gone(code, what, is_saved_first):
    path = "src/gifts.py" if what == "file" else "src/cart.py"
    git(code, "checkout", "-b", "gifts")
    (code / path).write_text(CART + "def wrap_gift(): ...\n")
    for step in ("save", "commit") if is_saved_first else ("commit", "save"):
        if step == "save":
            run("remember", f"wrap_gift in {path} needs a paper colour")
        else:
            git(code, "add", "--all")
            git(code, "commit", "-m", "Gifts")
    git(code, "checkout", "trunk")

    for text in (hook_text("start", code), hook_text("prompt", code, prompt="What does wrap_gift need?")):
        assert ("paper colour" in text, "on the branch gifts" in text, "stale" in text) == (True, True, False)
    assert (reasons(), run_json("tidy", "--json")["findings"]) == ([], [])
    assert "on the branch gifts" in run("recall", "wrap_gift").stdout

    git(code, "merge", "--squash", "gifts")
    git(code, "commit", "-m", "Squashed")
    git(code, "revert", "--no-edit", "HEAD")
    assert "paper colour" not in hook_text("start", code)


@pytest.mark.parametrize("how", ["staged", "split index", "committed", "edited and moved twice", "long ago"])
@pytest.mark.parametrize(("files", "old"), [("src/cart.py", "src/cart.py"), ("src/", "src"), ("src/*.py", "src")])
def test_a_fact_follows_its_file(code, how, files, old):
    run("remember", "Amounts are whole cents", "--file", files)
    new = "lib" if old == "src" else "basket.py"
    assert opening(code, path := "lib/cart.py" if old == "src" else new) == ""
    if how == "split index":
        git(code, "update-index", "--split-index")
    if how == "edited and moved twice":
        (code / "src/cart.py").write_text(CART + "# more\n")
        git(code, "mv", old, old := "between")
        git(code, "commit", "-am", "On the way")
    git(code, "mv", old, new)
    for _ in range({"staged": 0, "split index": 0, "long ago": 60}.get(how, 1)):
        git(code, "commit", "--allow-empty", "-m", "Later")

    assert ("whole cents" in opening(code, path), reasons()) == (True, [])


def test_a_rule_for_several_files_holds_while_one_is_left(code):
    run("remember", "Amounts are whole cents", "--file", "src/cart.py", "--file", "src/main.py")
    git(code, "rm", "src/cart.py")
    assert ("whole cents" in opening(code, "src/main.py"), reasons()) == (True, [])


def test_code_that_git_never_had_is_labelled_and_not_withheld(code):
    (code / "src/draft.py").write_text(CART)
    run("remember", "src/draft.py holds the next pricing")
    (code / "src/draft.py").unlink()

    assert "stale: src/draft.py no longer exists" in hook_text("start", code)


@pytest.mark.parametrize(("text", "files"), [("Begin with the ticket", "src/*.py"), ("Never commit src/cart.py", "")])
def test_a_rule_outlives_the_files_that_it_was_saved_beside(code, text, files):
    run("remember", text, "--file", files)
    git(code, "rm", "-r", "src")
    git(code, "commit", "-m", "Gone")

    assert text in opening(code, "src/cart.py")
