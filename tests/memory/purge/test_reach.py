"""A purge of a text takes what was meant: not another project's, and not a part of a longer word."""

import shlex
from contextlib import chdir

import pytest
from support import all_objects, branches, create, notes_of, observations, observe, repository, run, write_files


@pytest.mark.parametrize("has_its_own", [True, False])
def test_another_project_is_left_and_named_with_a_command_that_works(store, tmp_path, has_its_own):
    with chdir(repository(tmp_path / "a")):
        run("remember", "Anna keeps the keys")
    tip = store.scope("a").tip
    with chdir(repository(tmp_path / "b")):
        if has_its_own:
            run("remember", "Ask Anna first")
            run("scope", "fork", "b", "trial")
        assert "Anna" not in run("purge", "--text", "-", "--dry-run", input="Anna").output
        before = branches(store.root)
        assert "--all" in run("purge", "--text", "Anna", "--yes", status=1).stderr  # a script must say which it means
        assert branches(store.root) == before
        said = run("purge", "--text", "Anna", input="y\n")

        assert store.scope("a").tip == tip
        assert ("Purged from b, trial only." in said.stdout) == has_its_own
        (line,) = (line for line in said.stderr.splitlines() if "It stays in" in line)
        run(*shlex.split(line.partition(": gitmem ")[2]), "--yes")
    assert "Anna" not in all_objects(store.root)


@pytest.mark.parametrize(
    ("text", "was", "now", "named"),
    [
        ("Anna", "Savannah has Anna's and Hannah's VPN", "Savannah has (purged)'s and Hannah's VPN", "Hannah"),
        ("Анна", "Анна и Жанна", "(purged) и Жанна", "Жанна"),
        ("Rene", "Rene, not Renée or Irene", "(purged), not Renée or Irene", "Irene"),
        ("4711", "PIN4711 on port 47110", "PIN(purged) on port 47110", "47110"),
        ("Anna", "Has anna_2, q=%2Fanna and Annaさん", "Has (purged)_2, q=%2F(purged) and (purged)さん", ""),
        ("山田太郎", "担当は山田太郎です", "担当は(purged)です", ""),
        ("김철수님", "김철수님이 담당", "(purged)이 담당", ""),
        ("Xk29fjq81Lm", "Has tokXk29fjq81Lmabc", "Has tok(purged)abc", ""),
        ("Anna Smith", "Anna Smith, not Joanna Smithson", "(purged), not Joanna Smithson", "Joanna Smithson"),
        ("10.0.0.1", "At 10.0.0.1 and 10.0.0.12", "At (purged) and 10.0.0.12", "10.0.0.12"),
        ("db-1", "Not db-1 but db-12", "Not (purged) but db-12", "db-12"),
        ("host1", "Not host1 but host12", "Not (purged) but host12", "host12"),
        ("bob@x.com", "Ask bob@x.com, not jimbob@x.com", "Ask (purged), not jimbob@x.com", "jimbob@x.com"),
        *((text, f"Run mysql -p{text}", "Run mysql -p(purged)", "") for text in ("blue-Heron-42", "hunter2", "heron")),
        *(
            (text, f"Run mysql -p{text}0", "Run mysql -p(purged)0", "")
            for text in ("s3cr3t!x", "blue_heron", "correcthorsebattery", "5550104711")
        ),
        ("red fox jumps high", "Has xred fox jumps higher", "Has x(purged)er", ""),
    ],
)
def test_a_longer_word_is_named_and_left_whole(scope, text, was, now, named):
    create(scope, "Office", was)

    said = run("purge", "--text", text, "--yes")

    assert (observations(scope)["Office"], said.stderr) == ([now], "")
    assert f'"{named}"' in said.stdout if named else "longer words" not in said.stdout


def test_longer_words_stay_whole_on_other_machines_in_imports_and_in_tools(pair, serve, tmp_path):
    one, two = pair
    create(one.main, "Savannah", "Is run by Anna")
    for side in pair:
        side.run("sync")
    observe(two.main, "Savannah", "Hannah knows Anna")
    one.run("purge", "--text", "Anna", "--yes")
    one.run("push", "--purged")

    assert "still in" not in two.run("pull", "--purged").output
    two.run("import", write_files(tmp_path / "notes", {"a.md": "Joanna met Anna."}))
    serve("--dir", two.store.root, "--tools", "all").call("save_memory", scope="main", fact="Susanna is new")

    assert observations(two.main)["Savannah"] == ["Is run by (purged)", "Hannah knows (purged)"]
    assert notes_of(two.main)["a"] == "Joanna met (purged)."


def test_longer_words_do_not_hide_a_file_that_still_has_the_text(scope):
    create(scope, "Savannah", "Is run by Anna")
    (scope.path / "photo.bin").write_bytes(b"\xff\0Savannah\0Anna\0")

    assert "photo.bin" in run("purge", "--text", "Anna", "--yes", status=1).stderr


@pytest.mark.parametrize("facts", [["Run mysql pswordfish"], ["Run mysql pswordfish", "It is swordfish"]])
def test_a_script_fails_if_a_hidden_text_stays_within_a_longer_word(scope, facts):
    create(scope, "Db", *facts)

    said = run("purge", "--text", "-", "--all", "--yes", input="swordfish", status=1)

    assert "longer words" in said.stderr
    assert "swordfish" not in said.output
    assert "It is swordfish" not in all_objects(scope.path)
    run("purge", "--text", "-", "--yes", input="pswordfish")
    assert "swordfish" not in all_objects(scope.path)


def test_the_marks_of_a_fact_that_went_whole_are_not_purged_by_a_machine_that_adopts_it(pair, tmp_path):
    one, two = pair
    marks = ["--source", "the handbook", "--until", "2999-01-01", "--when", "deploying", "--files", "deploy.sh"]
    one.run("remember", "Zorblatt", "--entity", "Alice", *marks)
    for side in pair:
        side.run("sync")
    unpushed = "By the handbook, deploying with deploy.sh ends on 2999-01-01"
    observe(two.main, "Alice", unpushed)
    one.run("purge", "--text", "Zorblatt", "--yes")
    one.run("push", "--purged")

    two.run("pull", "--purged")
    two.run("import", write_files(tmp_path / "notes", {"a.md": f"{unpushed}, says Zorblatt."}))
    assert observations(two.main)["Alice"][-1] == unpushed
    assert notes_of(two.main)["a"] == f"{unpushed}, says (purged)."


@pytest.mark.parametrize("options", [["--dry-run"], []])
def test_the_preview_shows_each_text_that_a_common_word_would_change(options):
    run("remember", "Will owns the deploy", "--entity", "Team")
    run("remember", "The build will fail without node", "--entity", "CI")
    said = run("purge", "--text", "Will", *options, input="n\n", status=0 if options else 1).stdout

    assert "CI: The build (purged) fail without node" in said
    assert "Will owns" not in said
