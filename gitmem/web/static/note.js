// An entity's note, and its editor. The server keeps each draft, so that it outlives this page and that server.

import { act } from "./acting.js";
import { eraseText } from "./erasing.js";
import { useLayoutEffect, useState } from "./hooks.module.js";
import { Field, Form, button, h, useRefocus } from "./parts.js";
import { href, place, scrolled } from "./place.js";
import { findHeading, prose } from "./prose.js";
import { announce, get, lost, post } from "./server.js";
import { onPurge, useKept } from "./state.js";

// By scope and id: { base, text, sent } while an editor is open, and { closedAt } after it.
const editors = new Map();
const isUnsent = (draft) => draft.text !== draft.sent;

addEventListener("beforeunload", (event) => [...editors.values()].some(isUnsent) && event.preventDefault());
// The server's drafts have been erased too, so they take the place of these.
onPurge(() => editors.forEach((draft, key) => (draft.sending ?? Promise.resolve()).then(() => editors.get(key) === draft && (editors.set(key, { closedAt: performance.now() }), announce()))));

// Sends one request at a time, each with the latest text.
function send(draft, where) {
  async function catchUp() {
    while (isUnsent(draft)) {
      const { base, text } = draft;
      await post("keep_draft", { ...where, base, text });
      if (draft.sent === base || text === base) announce();
      draft.sent = text;
    }
  }
  return (draft.sending ??= catchUp().catch(() => {}).finally(() => (draft.sending = null)));
}

export function Note({ found: { entityId, note, properties, at, draft: kept }, asked, isEarlierVersion, heading, scope }) {
  const [shown, refocus] = useRefocus();
  const [editor, setEditor] = useKept(editors, `${scope} ${entityId}`, { closedAt: 0 });
  const open = ({ base, text }) => setEditor({ base, text, sent: text });
  const isOpen = !("closedAt" in editor);

  useLayoutEffect(() => void (kept && !isOpen && asked > editor.closedAt && open(kept)));
  useLayoutEffect(() => {
    const target = heading && !scrolled.has(place.get().visit) && findHeading(shown.current, heading);
    if (target) requestAnimationFrame(() => target.scrollIntoView());
  }, [heading]);

  function close() {
    setEditor({ closedAt: performance.now() });
    refocus(() => shown.current.querySelector(".edit-note"));
    announce();
  }

  if (isOpen && !isEarlierVersion) return h("", { ref: shown }, h(Editor, { draft: editor, where: { scope, entityId }, close }));
  const waits = isOpen && h("p.notice.draft", "You have a draft of this note. ", h("a", { href: href("entity", { entityId }) }, "Go back to it"));
  const edit = async () => get("note", { entityId }).then(({ text }) => open({ base: text, text }));
  const editing = !at && button(".quiet.edit-note", note.length ? "Edit note" : "Add a note", edit);
  if (!note.length && !properties.length) return h("", { ref: shown }, waits, editing && h("p.no-note", editing));
  const erasing = button(".quiet.erase", "Erase a text", () => eraseText({ written: String(getSelection()).trim() }), { onMouseDown: (event) => event.preventDefault() });
  return h("", { ref: shown }, waits, h(".card.note", h(".tools", editing, erasing), properties.length > 0 && h("pre.properties", properties.join("\n")), prose(note)));
}

function Editor({ draft, where, close }) {
  const [isAsking, setAsking] = useState(false);
  const isLost = Boolean(lost.use());
  const onInput = ({ text }) => ((draft.text = text), send(draft, where));
  const cancel = () => (draft.text === draft.base ? close() : setAsking(true));
  useLayoutEffect(() => void (isLost || send(draft, where)), [isLost]);

  async function save({ text }) {
    await draft.sending;
    await act("edit_note", { ...where, base: draft.base, text });
    close();
  }

  async function discard() {
    await draft.sending;
    await post("keep_draft", where);
    close();
  }

  const label = "Markdown. What others write meanwhile is merged with your edit.";
  const fate = isUnsent(draft) ? "Your last words were not kept, so copy them." : "Your draft is kept, and will be here when you open the page again.";
  return h(
    ".card.note.editing",
    h(
      Form,
      { save, close: cancel, staysOpen: true, onInput },
      h(Field, { tag: "textarea.long", label, name: "text", value: draft.text, readOnly: isLost }),
      isLost && h("p.notice.kept", fate),
      isAsking && h(".notice.banner", "Discard what you have changed?", h(".tools", button("", "Keep editing", () => setAsking(false)), button(".delete", "Discard", discard))),
    ),
  );
}
