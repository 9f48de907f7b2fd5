// Every entity by type and name, and those that were deleted.

import { act } from "./acting.js";
import { useState } from "./hooks.module.js";
import { Field, Form, NameField, button, h, heading, useAfterTyping } from "./parts.js";
import { amend, href, useOfVisit } from "./place.js";
import { Deleted, Entities } from "./search.js";
import { useGet } from "./server.js";

export function Browse({ params: { type, deleted, from = "" }, overview }) {
  const [isAdding, setAdding] = useState(false);
  const [most, setMost] = useOfVisit("types", 12);
  const { data } = useGet("types", { most });
  const onInput = useAfterTyping((from) => amend({ from }));
  const tab = (label, params, isShown, number) =>
    h("a", { key: JSON.stringify(params), href: href("browse", params), "aria-current": isShown ? "true" : null }, label, number && h("span.count", number.toLocaleString()));
  const types = data?.types ?? [];
  const isListed = !type || types.some(([name]) => name === type);
  const fields = [h(Field, { tag: "textarea", label: "A new fact", name: "text", required: true, rows: 2 }), h(NameField, { label: "The entity that it is about, if any. A new one is created.", name: "name" })];
  return h(
    "",
    heading("Browse", "All that is remembered here, by type.", button(".add-fact", "Add a fact", () => setAdding(true))),
    isAdding && h(".card.adding", h(Form, { verb: "Add", close: () => setAdding(false), save: (values) => act("remember", values) }, fields)),
    h(
      ".tabs",
      tab("All", {}, !type && !deleted, overview.entities),
      types.map(([name, number]) => tab(name === data.noType ? "No type" : name, { type: name }, name === type, number)),
      !isListed && tab(type, { type }, true),
      data?.more && button(".quiet", "More types", () => setMost(most + 50)),
      tab("Deleted", { deleted: "1" }, deleted),
    ),
    h(".filters", h(Field, { label: deleted ? "Containing" : "From the name", value: from, onInput })),
    deleted ? h(Deleted, { q: from, otherwise: "No deleted entity is to be found" }) : h(Entities, { params: { type, from }, otherwise: "There is no such entity" }),
  );
}
