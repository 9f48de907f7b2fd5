import pytest
from support import OPTIONS, create, observations, run

from gitmem.errors import Refused
from gitmem.memory import fact_lists, facts
from gitmem.memory.notes.edit import rename_entity


def save(scope, text, tier="confirmed", **options):
    return facts.save(scope, OPTIONS, text, tier, **options).value


def live(scope):
    return sorted(memory.text for memory in fact_lists.list_facts(scope).entries)


def test_a_guess_does_not_keep_its_entity_from_being_created(scope):
    save(scope, "Maybe vegan", "tentative", entity="Carol")
    create(scope, "Carol", "Works at Acme")

    assert observations(scope) == {"Carol": ["Works at Acme"]}
    assert live(scope) == ["Maybe vegan", "Works at Acme"]


def test_a_guess_that_repeats_a_known_fact_replaces_nothing(scope):
    old = save(scope, "Uses Postgres").id
    save(scope, "Uses Redis")
    save(scope, "uses redis", "tentative", replaces=old)

    assert live(scope) == ["Uses Postgres", "Uses Redis"]


def test_a_retracted_fact_comes_back_by_no_other_route(scope):
    facts.update(scope, OPTIONS, save(scope, "Deploy on Friday").id, retracted=True)
    other = save(scope, "Something else").id

    assert save(scope, "deploy on friday", entity="Alice").status == "retracted"
    run("import", "-", input='{"fact": "deploy on Friday."}')
    with pytest.raises(Refused, match="retracted"):
        facts.update(scope, OPTIONS, other, text="Deploy on Friday!")
    assert live(scope) == ["Something else"]


@pytest.mark.parametrize(
    "change",
    [
        lambda scope, key: facts.update(scope, OPTIONS, key, text="Lives in Lisboa"),
        lambda scope, key: rename_entity(scope, OPTIONS, "Alice", "Alicia", lambda entity: None),
    ],
)
def test_a_waiting_successor_follows_its_predecessor_to_a_new_id(scope, change):
    old = save(scope, "Lives in Lisbon", entity="Alice").id
    guess = save(scope, "She moved to Porto", "tentative", replaces=old).id
    change(scope, old)
    facts.update(scope, OPTIONS, guess, "confirmed")

    assert live(scope) == ["She moved to Porto"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Deadline is 2024-03-15", "Deadline is 2025-04-01"),
        ("Manager is Bob", "Manager is Carol Smith"),
        ("住在北京", "住在上海"),
    ],
)
def test_a_new_value_of_the_same_thing_is_similar(scope, old, new):
    save(scope, old)

    assert [memory.text for memory in save(scope, new).similar] == [old]


def test_an_import_never_lets_a_guess_or_a_deleted_row_displace_a_confirmed_fact(scope):
    save(scope, "Prefers tea", "tentative", entity="Bob")
    rows = [
        '{"fact": "Prefers tea"}',
        '{"fact": "Prefers tea", "tier": "tentative", "deleted": 1, "updated_at": "2030-01-01"}',
    ]
    run("import", "-", input="\n".join(rows))

    assert [memory.text for memory in fact_lists.list_facts(scope, "confirmed").entries] == ["Prefers tea"]
