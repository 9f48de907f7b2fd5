"""Keeping what was purged out of hand edits, since an editor that was open at the purge still has it."""

from gitmem.errors import Refused
from gitmem.git.repository import Repository
from gitmem.model.entity import Entity
from gitmem.model.markdown import entity_file
from gitmem.model.paths import is_entity_path
from gitmem.model.purge.hashes import PurgedEntity, sentences_of, text_of_file, text_record, texts_in
from gitmem.model.text import Json


def refuse_purged_edit(
    repo: Repository, purges: Json, scope: str, tree: str | None, entity: Entity, content: bytes
) -> None:
    """Refuse a file that has what was purged from its scope, unless the scope's tree holds that again."""
    salt, records = purges.get("salt", ""), [one for one in purges.get("purges", []) if one["scope"] == scope]
    texts = texts_in(salt, {text for one in records for text in one["texts"]}, text_of_file(entity.path, content))
    namesakes = [one for record in records if (one := PurgedEntity(salt, record)).is_called(entity.name)]
    entities = [one for one in namesakes if one.has_said(sentences_of(entity))]
    if not (texts or entities):
        return
    for path, blob in repo.trees.files(tree):
        if is_entity_path(path) and blob.is_file:
            data = repo.objects.read(blob.id)
            held = text_of_file(path, data)
            texts -= texts_in(salt, [text_record(salt, text) for text in texts], held)
            if entities and path == entity.path and (current := entity_file.parse_if_text(data, path)):
                entities = [one for one in entities if not one.has_said(sentences_of(current))]
            if not (texts or entities):
                return
    raise Refused(  # the file's name may have the text, and an agent may read this
        "An edited file holds something that was purged, perhaps from an editor that was open then.",
        "Take that out, or let it in again with `gitmem remember TEXT`."
        if texts
        else "Move the file away. `gitmem remember TEXT --entity NAME` then lets the entity in again.",
    )
