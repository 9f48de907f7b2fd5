"""A quick set of the histories that `make soak` runs by the hundred, and proof that they can find faults."""

import pytest
from simulation import histories, live, people, writes
from simulation.histories import Step, failure_of

from gitmem.store.folder.fingerprint import Fingerprint
from gitmem.store.hand_edits import stale_files
from gitmem.store.merge import base

QUICK_SEEDS = range(12)


@pytest.mark.parametrize("seed", QUICK_SEEDS)
@pytest.mark.slow
def test_a_seeded_history_loses_revives_and_misfiles_nothing(tmp_path, seed):
    if failure := failure_of(seed, tmp_path):
        pytest.fail(failure, pytrace=False)


@pytest.mark.slow
def test_live_servers_that_are_killed_beside_stock_git_lose_nothing(tmp_path):
    faults, counts = live.run(tmp_path, seconds=5, seed=0)

    assert faults == []
    assert counts["acknowledged"]


def merge_by_names(monkeypatch):
    def by_names(self, base, side, names):
        return {name: name for name in base.entities if name in side.entities} | {
            old: new.name
            for new in side.entities.values()
            for old in new.formerly
            if old in base.entities and old not in side.entities
        }

    monkeypatch.setattr(base.MergeBases, "_traced", by_names)


def ignore_rewritten_history(monkeypatch):
    monkeypatch.setattr(base.Echoes, "settle", lambda self, found, ours, theirs: (found, []))


def trust_a_restored_folder(monkeypatch):
    monkeypatch.setattr(Fingerprint, "is_intact", True)
    monkeypatch.setattr(stale_files, "has_signs_of_a_restore", lambda *_: False)


@pytest.mark.parametrize(
    ("take_out_the_fix", "said"),
    [
        (merge_by_names, "kind='mis"),
        (ignore_rewritten_history, "kind='back'"),
        (trust_a_restored_folder, "restored folder was"),
    ],
)
@pytest.mark.slow
def test_the_quick_set_finds_a_fault_when_its_fix_is_taken_out(tmp_path, monkeypatch, take_out_the_fix, said):
    take_out_the_fix(monkeypatch)

    assert any(said in (failure_of(seed, tmp_path, shrinks=False) or "") for seed in QUICK_SEEDS)


@pytest.mark.slow
def test_a_failing_history_shrinks_to_the_steps_that_matter(tmp_path):
    def lose_a_fact(world, machine, scope, chance):
        name, fact = writes.some_fact(world, chance, world.see(scope))
        writes.graph.delete_observations(scope, writes.options(), [(name, [fact.text])])
        world.check(scope, max(world.known.values(), key=len))

    actions = [writes.create, people.collect_garbage, writes.add_fact, people.sync, lose_a_fact, people.sync]
    steps = [Step(action, 0, number) for number, action in enumerate(actions)]

    story = histories.shrink(steps, histories.play(steps, tmp_path), tmp_path)

    assert ("kind='lost'" in story, "main: gc" in story, "sync with" in story) == (True, False, False)
