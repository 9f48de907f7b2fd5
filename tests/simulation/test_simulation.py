"""A quick set of the histories that `make soak` runs by the hundred, and proof that they can find faults."""

import pytest
from simulation import histories, live, people, writes
from simulation.histories import Step, failure_of

from gitmem.model.identity import pairing
from gitmem.store.folder.fingerprint import Fingerprint
from gitmem.store.hand_edits import stale_files
from gitmem.store.merge import base

QUICK_SEEDS = range(8)


@pytest.mark.parametrize("profile", histories.PROFILES)
@pytest.mark.parametrize("seed", QUICK_SEEDS)
@pytest.mark.slow
def test_a_seeded_history_loses_revives_and_misfiles_nothing(tmp_path, seed, profile):
    if failure := failure_of(seed, tmp_path, profile=profile):
        pytest.fail(failure, pytrace=False)


@pytest.mark.slow
def test_a_seed_always_gives_the_same_commits(tmp_path):
    steps, tips = [step for step in histories.steps_of(3) if step.action is not people.restore_a_backup], []
    for _ in range(2):
        histories.play(steps, tmp_path, at_end=lambda world: tips.append(world.machines[0].store.tips()))

    assert tips[0] == tips[1]


@pytest.mark.slow
def test_live_servers_that_are_killed_beside_stock_git_lose_nothing(tmp_path):
    faults, counts = live.run(tmp_path, seconds=5, seed=0)

    assert faults == []
    assert counts["acknowledged"]


def merge_by_names(monkeypatch):
    def by_names(before, after):
        renamed = {
            old: new.name for new in after.values() for old in new.formerly if old in before and old not in after
        }
        return renamed | {name: name for name in before if name in after}

    monkeypatch.setattr(pairing, "successors", by_names)


def ignore_rewritten_history(monkeypatch):
    monkeypatch.setattr(base.EchoFinder, "settle", lambda self, found, ours, theirs: found)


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

    failures = (failure_of(seed, tmp_path, False, profile) for seed in QUICK_SEEDS for profile in histories.PROFILES)
    assert any(said in (failure or "") for failure in failures)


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
