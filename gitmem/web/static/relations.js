// What an entity is related to, and what leads to it.

import { act } from "./acting.js";
import { useState } from "./hooks.module.js";
import { Field, Form, NameField, button, byline, entityLink, h, section } from "./parts.js";

export function Relations({ found: { entityId, at, relations, relationCount, backlinks, moreBacklinks }, more }) {
  const [isAdding, setAdding] = useState(false);
  const relation = ({ type, other, target, blame }) =>
    h(
      "li.relation",
      { key: JSON.stringify([type, target]) },
      h("", h("p", h("span.muted", `${type} `), entityLink(other)), h("p.muted", byline(blame))),
      !at && button(".quiet", "Remove", () => act("unrelate", { entityId, type, target }), { "aria-label": `Remove ${type} ${other}` }),
    );
  const fields = [h(Field, { label: "Relation", name: "type", placeholder: "works_at", required: true }), h(NameField, { label: "To the entity", name: "target", required: true })];
  const adding = isAdding
    ? h(Form, { verb: "Add", close: () => setAdding(false), save: (values) => act("relate", { entityId, ...values }) }, fields)
    : !at && button(".quiet.add-relation", "Add a relation", () => setAdding(true));
  const backlink = ([type, other]) => h("li", { key: JSON.stringify([type, other]) }, entityLink(other), h("span.muted", type));
  return [
    (relationCount > 0 || adding) && section("Relations", relationCount, h("ul.plain", relations.map(relation)), relationCount > relations.length && button(".quiet", "Show more", more), adding),
    backlinks.length > 0 && section("Backlinks", moreBacklinks ? 0 : backlinks.length, h("ul.plain", backlinks.map(backlink)), moreBacklinks && button(".quiet", "Show more", more)),
  ];
}
