"""Taking a scope to the format that gitmem writes."""

from dataclasses import replace
from functools import partial

from gitmem.model import limits, manifest
from gitmem.model.entity import Fact
from gitmem.model.facts import LIVE
from gitmem.model.history import items
from gitmem.model.markdown import entity_file
from gitmem.store.write.draft import Draft


def migrate(draft: Draft) -> None:
    """Write into the files what only history had before format 3: each entity's id, and the `files` of a citation.

    That depends on history alone, so two replicas agree. An imported note, a file that a person has formatted, and one
    that has no room for an id are left as they are.
    """
    view = draft.view
    if view.provenance.has_citations():
        for entry in view.search.facts(LIVE):
            cited = view.provenance.citation(entry.entity, entry.text)
            if cited and not entry.files and any(path not in entry.text for path in cited.files):
                draft.alter(entry.entity, entry.text, partial(Fact._replace, files=tuple(cited.files)))
    for old in view.changes(None, view.tip)[1].values():
        first = view.history.first_change(old.name, items.EXISTENCE) if old.note else None
        if old.ids and entity_file.is_as_gitmem_writes(old) and not (first and first.message.op == "import"):
            entity = draft.get(old.name) or old
            if len(content := entity_file.render(entity)) <= limits.FILE_BYTES:
                draft.put(replace(entity, stored=content, written_ids=entity.ids))
    draft.set_format(manifest.FORMAT)
    draft.subject = f"Migrate to format {manifest.FORMAT}"
