"""The actions on one entity."""

from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory import graph
from gitmem.memory.notes.edit import delete_note, rename_entity
from gitmem.memory.purge.kept_out import last_purge
from gitmem.memory.upkeep import drafts, moving
from gitmem.memory.upkeep.drafts import NoteDraft
from gitmem.memory.upkeep.editing import save_note
from gitmem.memory.upkeep.halves import moved_to
from gitmem.model.entity import Edge
from gitmem.model.text import Json, quote, quote_all
from gitmem.web.request import PageRequest
from gitmem.web.wording import STAYS_IN_HISTORY


def keep_draft(request: PageRequest) -> Json:
    """Keep the `text` that a note has been given so far, in place of the text that was `sent` before."""
    request.is_action = False  # it commits nothing
    drafts.keep(request.scope, request.life.ids[0], _draft(request), request.get("sent") or "")
    return {}


def discard_draft(request: PageRequest) -> Json:
    drafts.discard(request.scope, request.life.ids[0], request.get("sent") or "")
    return {}


def edit_note(request: PageRequest) -> Json:
    """Save a note. If its entity has been moved or merged into another meanwhile, the edit follows it there."""
    scope, life = moved_to(request.caller.store, request.scope, request.life) or (request.scope, request.life)
    if life.deletion:
        raise NotFound(f"{quote(life.entity.name)} is deleted.", "Restore it, and then save. Your draft is kept.")
    _, base, text = _draft(request)
    outcome = save_note(scope, request.options, (life.host or life.entity).name, text, base)
    if not request.options.dry_run:
        discard_draft(request)
    return request.answer_for_scopes([(scope, outcome)])


def _draft(request: PageRequest) -> NoteDraft:
    """Return the `text` of a note that read `base` when it was opened, less what was purged since that `purge`."""
    store, entity = request.caller.store, request.life.entity
    draft = NoteDraft(entity.name, request.get("base") or "", request.get("text") or "")
    is_current = (request.get("purge") or "") == last_purge(store)
    return draft if is_current else drafts.without_purged(store, request.scope, draft, entity.note)


def relate(request: PageRequest) -> Json:
    if not request["type"].strip():
        raise BadInput("The relation's type is empty.", "Say how the two are related, such as works_at.")
    edge = Edge(request.present_name, request["type"].strip(), request["target"])
    return request.answer(graph.create_relations(request.scope, request.options, [edge]))


def unrelate(request: PageRequest) -> Json:
    edge = Edge(request.present_name, request.get("type") or "", request["target"])
    if (outcome := graph.delete_relations(request.scope, request.options, [edge])).value:
        raise NotFound("That relation is gone already.")
    return request.answer(outcome)


def rename(request: PageRequest) -> Json:
    """Rename an entity or, with `into`, merge it into another. Neither ever turns into the other."""
    into = request.get("into")
    name, new_name = request.present_name, into or request["to"].strip()
    if into:
        graph.get(request.scope, into)
    if not into and rename_entity(request.scope, request.caller.options(dry_run=True), name, new_name).value:
        raise Refused(f"There is already an entity {quote(new_name)}.", "Choose another name, or merge the two.")
    return request.answer(rename_entity(request.scope, request.options, name, new_name)) | {"entity": new_name}


def delete(request: PageRequest) -> Json:
    outcome = delete_note(request.scope, request.options, request.present_name)
    if linking := outcome.value:
        outcome.remarks.append(f"Links to it will lead nowhere in {quote_all(linking)}.")
    outcome.remarks.append(STAYS_IN_HISTORY)
    return request.answer(outcome)


def move(request: PageRequest) -> Json:
    old, new = request.scope, request.caller.for_writing(request["to"].strip())
    is_new = new.tip is None
    moved = moving.move(old, new, request.options, request.present_name)
    moved.departure.remarks.append(f"The history of {old.name} will still hold it, until you erase it there.")
    if is_new:
        moved.arrival.remarks.append(f"There is no scope {new.name} yet, so it will be created.")
    done = request.answer_for_scopes([(old, moved.departure), (new, moved.arrival)])
    return done | {"subject": f"Move {moved.entity} from {old.name} to {new.name}"}
