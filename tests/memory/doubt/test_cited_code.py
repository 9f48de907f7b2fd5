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
    assert hook_text("prompt", code / "src", prompt=prompt) == ""
    assert (
        server.call("recall_memory", scope="main", query=prompt)["memories"][0]["stale"]
        == "src/cart.py no longer exists"
    )

    git(code, "reset", "--hard")
    assert "rounds" in hook_text("prompt", code, prompt=prompt)
    assert "SECRET_RATE" not in all_objects(store.root / "main")
    assert "format: 1" in git(store.root / "main", "show", "HEAD:.gitmem")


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
        assert "Not tied to" in run("remember", f"apply_discount is in {path}", "--file", path).stderr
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

    assert reasons() == expected
