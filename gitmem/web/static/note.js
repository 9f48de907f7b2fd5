// An entity's note, and its editor. The server keeps each draft, so that it outlives this page and that server.

import { act } from "./acting.js";
import { eraseText } from "./erasing.js";
import { useLayoutEffect, useState } from "./hooks.module.js";
import { Field, Form, button, h, problem, useRefocus } from "./parts.js";
import { href, place, scrolled } from "./place.js";
import { findHeading, prose } from "./prose.js";
import { announce, get, lost, post } from "./server.js";
import { onPurge, useKept } from "./state.js";

// By scope and id: { base, text, purge, sent, sentAt } while an editor is open, and { closedAt } after it.
const editors = new Map();
const isUnsent = (draft) => draft.text !== draft.sent;

addEventListener("beforeunload", (event) => [...editors.values()].some(isUnsent) && event.preventDefault());
// The server's drafts have been erased too, so they take the place of these.
onPurge(() => editors.forEach((draft, key) => (draft.sending ?? Promise.resolve()).then(() => editors.get(key) === draft && (editors.set(key, { closedAt: performance.now() }), announce()))));

// Sends one request at a time, each with the latest text. Gives the error, if one fails.
function send(draft, where) {
  async function catchUp() {
    while (isUnsent(draft)) {
      const { base, text, purge, sent } = draft;
      await post("keep_draft", { ...where, base, text, purge, sent });
      Object.assign(draft, { sent: text, sentAt: performance.now() });
      if (sent === base || text === base) announce();
    }
  }
  return (draft.sending ??= catchUp().catch((error) => error).finally(() => (draft.sending = null)));
}

export function Note({ found: { entityId, note, properties, at, draft: kept }, asked, isEarlierVersion, heading, scope }) {
  const [shown, refocus] = useRefocus();
  const [editor, setEditor] = useKept(editors, `${scope} ${entityId}`, { closedAt: 0 });
  const open = ({ base, text, purge }) => setEditor({ base, text, purge, sent: text, sentAt: performance.now(), key: crypto.randomUUID() });
  const isOpen = !("closedAt" in editor);

  // The server's draft is shown if it is newer than this page's, as it is after a restart or from another tab.
  const isNewer = kept && (isOpen ? !isUnsent(editor) && asked > editor.sentAt && kept.text !== editor.text : asked > editor.closedAt);
  useLayoutEffect(() => void (isNewer && open(kept)));
  useLayoutEffect(() => {
    const target = heading && !scrolled.has(place.get().visit) && findHeading(shown.current, heading);
    if (target) requestAnimationFrame(() => target.scrollIntoView());
  }, [heading]);

  function close() {
    setEditor({ closedAt: performance.now() });
    refocus(() => shown.current.querySelector(".edit-note"));
    announce();
  }

  if (isOpen && !isEarlierVersion) return h("", { ref: shown }, h(Editor, { key: editor.key, draft: editor, where: { scope, entityId }, close }));
  const waits = isOpen && h("p.notice.draft", "You have a draft of this note. ", h("a", { href: href("entity", { entityId }) }, "Go back to it"));
  const edit = async () => get("note", { entityId }).then((now) => open({ ...now, base: now.text }));
  const editing = !at && button(".quiet.edit-note", note.length ? "Edit note" : "Add a note", edit);
  if (!note.length && !properties.length) return h("", { ref: shown }, waits, editing && h("p.no-note", editing));
  const erasing = button(".quiet.erase", "Erase a text", () => eraseText({ written: String(getSelection()).trim() }), { onMouseDown: (event) => event.preventDefault() });
  return h("", { ref: shown }, waits, h(".card.note", h(".tools", editing, erasing), properties.length > 0 && h("pre.properties", properties.join("\n")), prose(note)));
}

function Editor({ draft, where, close }) {
  const [isAsking, setAsking] = useState(false);
  const isLost = Boolean(lost.use());
  const [failure, setFailure] = useState();
  const onInput = ({ text }) => ((draft.text = text), send(draft, where).then(setFailure));
  const cancel = () => (draft.text === draft.base ? close() : setAsking(true));
  useLayoutEffect(() => void (isLost || send(draft, where).then(setFailure)), [isLost]);

  async function save({ text }) {
    await draft.sending;
    await act("edit_note", { ...where, base: draft.base, purge: draft.purge, sent: draft.sent, text });
    close();
  }

  async function discard() {
    await draft.sending;
    await post("discard_draft", { ...where, sent: draft.sent });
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
      isLost ? h("p.notice.kept", fate) : failure && [h("p.warning", "What you are typing is not being kept."), problem(failure)],
      isAsking && h(".notice.banner", "Discard what you have changed?", h(".tools", button("", "Keep editing", () => setAsking(false)), button(".delete", "Discard", discard))),
    ),
  );
}
