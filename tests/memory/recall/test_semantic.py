"""Recall with a real embedding model, which `make test` downloads."""

import os
from pathlib import Path

import pytest
from recalling import shown
from support import OPTIONS, hook_text, lose_cache, run, transaction_elsewhere

from gitmem.memory import facts
from gitmem.memory.recall.search import recall_entries

MODEL = Path(__file__).parents[3] / ".venv/model"
KNOWN = ["Prefers tea", "The build takes nine minutes", "Owns a golden retriever"]


@pytest.fixture
def known(scope):
    for text in KNOWN:
        facts.save(scope, OPTIONS, text, "confirmed", entity="Alice")


@pytest.fixture
def model(store, known):
    if not (MODEL / "onnx/model_quantized.onnx").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the model that `make test` downloads")
    store.settings.set("recall.model", str(MODEL))


def texts(recalled):
    return [memory.text for memory in recalled.entries]


def test_paraphrase_needs_the_model_to_be_switched_on(scope, known):
    assert texts(recall_entries(scope, "what does she drink?")) == []


def test_the_model_finds_a_paraphrase_and_nothing_unrelated(scope, store, model):
    assert texts(recall_entries(scope, "what does she drink?")) == ["Prefers tea"]
    assert texts(recall_entries(scope, "Does Alice have a dog?"))[0] == "Owns a golden retriever"
    assert texts(recall_entries(scope, "quantum chromodynamics")) == []
    facts.save(scope, OPTIONS, "会议室在三楼", "confirmed")
    assert texts(recall_entries(scope, "天气")) == []

    before = recall_entries(scope, "what does Alice drink?")
    lose_cache(store)
    assert recall_entries(scope, "what does Alice drink?") == before


def test_the_model_shows_no_guess_and_no_retracted_fact(scope, model):
    facts.save(scope, OPTIONS, "Might like coffee", "tentative")
    facts.update(scope, OPTIONS, recall_entries(scope, "tea").entries[0].id, retracted=True)
    recalled = recall_entries(scope, "what does she drink?")

    assert (texts(recalled), recalled.tentative) == ([], 1)


def test_a_write_embeds_nothing_and_a_hurried_recall_keeps_what_it_did(scope, model):
    def waiting():
        return len(scope.read(lambda view: view.search.unembedded(str(MODEL))))

    facts.save(scope, OPTIONS, "One more", "confirmed")
    assert waiting() == 4

    hurried = recall_entries(scope, "tea", patience=0)
    assert (texts(hurried), waiting()) == (["Prefers tea"], 3)
    assert "yet to read 3 memories" in hurried.warnings[0]


def test_new_facts_are_found_by_meaning_while_another_process_has_a_transaction_open(scope, store, model):
    store.close()
    with transaction_elsewhere(store.root):
        assert texts(recall_entries(scope, "what does she drink?")) == ["Prefers tea"]


def test_a_missing_model_falls_back_with_a_warning(known, tmp_path):
    run("config", "set", "recall.model", tmp_path / "no-model")
    result = run("recall", "tea")

    assert "Prefers tea" in result.stdout
    assert "Matching words only" in result.stderr


def test_the_hook_uses_the_model(scope, model):
    recall_entries(scope, "anything")  # which loads it, so that this does not depend on the machine's speed
    prompt = "How long does compiling take?"

    assert shown(scope, prompt) == ["The build takes nine minutes"]
    assert shown(scope, "Explain quantum chromodynamics") == []


@pytest.mark.parametrize("name", ["{tmp_path}/no-model", "nobody/never-downloaded"])
def test_the_hook_falls_back_to_words_and_downloads_nothing(known, tmp_path, name):
    run("config", "set", "recall.model", name.format(tmp_path=tmp_path))

    assert "golden retriever" in hook_text("prompt", tmp_path, prompt="Name the golden retriever")
