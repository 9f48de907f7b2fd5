// Erasing a text or an entity from all of history, after a preview.

import { preview } from "./acting.js";
import { Field, h } from "./parts.js";

const PURGE = { verb: "Erase for good", action: "purge", isForGood: true };

// `id` is that of the fact which the text comes from, if any.
export function eraseText({ written = "", id, scope } = {}) {
  const label = "The text to erase, wherever it stands. The private part alone is enough.";
  const everywhere = h("label.check", h("input", { type: "checkbox", name: "everywhere" }), "In every scope");
  const ask = [h(Field, { tag: "textarea", label, name: "text", value: written, required: true, rows: 3 }), everywhere];
  preview({ ...PURGE, title: "Erase a text for good", params: { id }, scope, ask });
}

export const eraseEntity = ({ name, entityId }, then) => preview({ ...PURGE, title: `Erase ${name} for good?`, params: { entityId }, then });
