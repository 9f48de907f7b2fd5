"""Adding one entity to another, as an import does, or a rename to a name that is taken."""

from dataclasses import replace

from gitmem.model.entity import DEFAULT_TYPE, Entity
from gitmem.model.merge.sequences import merge_text


def combine(host: Entity, guest: Entity, note: str | None = None) -> Entity:
    """Return the host with the guest's facts, relations, note and properties added. A given `note` replaces both.

    Whatever the host has already stays as it is, so a retracted fact is never revived.
    """
    if note is None:
        note = host.note if has_note(host, guest) else merge_text("", host.note, guest.note)
    texts, keys = {fact.text for fact in host.facts}, dict(host.properties)
    properties = host.properties + tuple(entry for entry in guest.properties if entry.key not in keys)
    combined = host.with_facts(fact for fact in guest.facts if fact.text not in texts).with_relations(guest.relations)
    return replace(combined, note=note, properties=properties)


def has_note(host: Entity, guest: Entity) -> bool:
    """Say whether the host's note has every line of the guest's."""
    return not guest.note or set(guest.note.split("\n")) <= set(host.note.split("\n"))


def absorb(host: Entity, guest: Entity) -> Entity:
    """Combine two entities where the guest ceases to exist, so the host gains its names as former ones, and its ids.

    The host's note is followed by any property of the guest's that clashes, and then by the guest's note.
    """
    properties = dict(host.properties)
    clashing = [lines for key, lines in guest.properties if properties.get(key, lines) != lines]
    parts = [host.note, *clashing, "" if guest.note == host.note else guest.note]
    combined = combine(host, guest, note="\n\n".join(filter(None, parts)))
    if host.type == DEFAULT_TYPE:
        combined = replace(combined, type=guest.type)
    ids = (*host.ids[:1], *sorted({*host.ids, *guest.ids}.difference(host.ids[:1])))
    return replace(combined, ids=ids).renamed_from(*guest.formerly, guest.name)


def keeps_own_fields(host: Entity, guest: Entity, no_type: str) -> bool:
    """Say whether `combine` passes over the guest's type or one of its properties. `no_type` counts as none."""
    ours = dict(host.properties)
    differs = any(ours.get(key, lines) != lines for key, lines in guest.properties)
    return differs or (not guest.placeholder and guest.type not in (host.type, no_type))
