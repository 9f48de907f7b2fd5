"""Which entity after a change is which before it. That goes by ids, and by name only for what has none."""

from gitmem.model.entity import Side

Successors = dict[str, str]  # by each name before; entities that were merged into one have the same successor


def successors(before: Side, after: Side) -> Successors:
    """Find what each entity is called afterwards. One that was deleted is left out."""
    own: dict[str, list[str]] = {}
    taken_in: dict[str, list[str]] = {}
    if before:
        for name, new in after.items():
            for number, one in enumerate(new.ids):
                (taken_in if number else own).setdefault(one, []).append(name)
    found: Successors = {}
    for name, old in before.items():
        if names := next((index[one] for one in old.ids for index in (own, taken_in) if one in index), None):
            found[name] = name if name in names else min(names)
        elif name in after and not (old.ids and after[name].ids):
            found[name] = name
    return found


def predecessors(before: Side, after: Side) -> dict[str, list[str]]:
    """For each entity afterwards, list those that it came from, with the host first."""
    grouped: dict[str, list[str]] = {}
    for old, new in successors(before, after).items():
        grouped.setdefault(new, []).append(old)
    for new, olds in grouped.items():
        if len(olds) > 1:
            places = {one: number for number, one in enumerate(after[new].ids)}
            olds.sort(key=lambda old: (places.get(before[old].identity[0], len(places)), old))
    return grouped


def pair(before: Side, after: Side) -> Successors:
    """Find successors one to one: of entities that were merged into one, only the host is paired."""
    return {host: new for new, (host, *_) in predecessors(before, after).items()}
