// An entity's note, and its editor.

import { act } from "./acting.js";
import { useLayoutEffect, useRef } from "./hooks.module.js";
import { Field, Form, button, h } from "./parts.js";
import { place, scrolled } from "./place.js";
import { findHeading, prose } from "./prose.js";
import { get } from "./server.js";
import { useKept } from "./state.js";

const drafts = new Map(); // by scope and name, so that leaving the view loses nothing typed

addEventListener("beforeunload", (event) => [...drafts.values()].some((draft) => draft?.isChanged) && event.preventDefault());

export function Note({ found: { name, note, properties, at }, heading, scope }) {
  const shown = useRef();
  const [draft, setDraft] = useKept(drafts, `${scope} ${name}`, null);
  const edit = async () => setDraft(await get("note", { name }));

  useLayoutEffect(() => {
    const target = heading && shown.current && !scrolled.has(place.get().visit) && findHeading(shown.current, heading);
    if (target) requestAnimationFrame(() => target.scrollIntoView());
  }, [heading]);

  if (draft) {
    const save = ({ text }) => act("edit_note", { name, text, at: draft.at, scope });
    const onInput = ({ target }) => Object.assign(draft, { text: target.value, isChanged: true });
    const field = h(Field, { tag: "textarea.long", label: "Markdown. What others write meanwhile is merged with your edit.", name: "text", value: draft.text, onInput });
    return h(".card.note.editing", h(Form, { save, close: () => setDraft(null) }, field));
  }
  const tool = !at && button(".quiet.edit-note", note.length ? "Edit note" : "Add a note", edit);
  if (!note.length && !properties.length) return tool && h("p.no-note", tool);
  return h(".card.note", { ref: shown }, tool, properties.length > 0 && h("pre.properties", properties.join("\n")), prose(note));
}
