// One entity: its note, facts, neighbours and earlier versions.

import { act, preview } from "./acting.js";
import { Facts } from "./facts.js";
import { item } from "./item.js";
import { Note } from "./note.js";
import { Field, NameField, Time, button, client, entityLink, h, section, typeChip, waiting } from "./parts.js";
import { go, href, useOfVisit } from "./place.js";
import { Relations } from "./relations.js";
import { useGet } from "./server.js";

export function Entity({ params: { name, at, heading }, overview }) {
  const [most, setMost] = useOfVisit("most", { most: 100, mostLinks: 100, mostVersions: 30 });
  const { data: found, error } = useGet("entity", { name, at, ...most });
  if (!found) return waiting(error);
  const more = (key, step) => () => setMost({ ...most, [key]: most[key] + step });
  const formerly = found.formerly.length > 0 && ` · formerly ${found.formerly.join(", ")}`;
  const link = (view, label, params) => h("a.button", { href: href(view, params) }, label);
  const conflict = (one) => h(".card.item.conflict", { key: one.key }, item({ ...one, entity: null }, (choice) => act("settle", { key: one.key, choice }), {}));
  return h(
    "",
    h(
      "header",
      h("", h("h1", found.name, typeChip(found.type)), h("p.muted", found.path, formerly)),
      h(".tools", link("timeline", "Timeline", { entity: name }), !found.at && [link("graph", "Graph", { name }), tools(name, overview)]),
    ),
    found.at && banner(name, found),
    h("", found.conflicts.map(conflict)),
    h(
      ".columns",
      h("", h(Note, { found, heading, scope: overview.scope }), h(Facts, { found, more: more("most", 100) })),
      h("", h(Relations, { found, more: more("mostLinks", 100) }), versions(name, found, more("mostVersions", 30))),
    ),
  );
}

function tools(name, { scope, scopes }) {
  const follow = ({ entity }) => go("entity", { name: entity });
  const tool = (verb, title, action, ask, then) => button(`.${verb.toLowerCase()}`, verb, () => preview({ title, verb, action, params: { name }, ask, then }));
  const others = h("datalist", { id: "other-scopes" }, scopes.map((other) => other !== scope && h("option", { value: other })));
  return [
    tool("Rename", `Rename ${name}`, "rename", h(Field, { label: "New name", name: "to", value: name, required: true }), follow),
    tool("Merge", `Merge ${name} into another entity`, "rename", h(NameField, { label: "The entity that takes it in", name: "into", required: true }), follow),
    tool("Move", `Move ${name} to another scope`, "move", [h(Field, { label: "To the scope", name: "to", list: "other-scopes", required: true }), others]),
    tool("Delete", `Delete ${name}?`, "delete"),
  ];
}

export function restore(name, at) {
  const title = at ? `Restore this version of ${name}?` : `Bring back ${name}?`;
  preview({ title, verb: "Restore", action: "restore", params: { name, at }, then: () => go("entity", { name }) });
}

function banner(name, { at, deleted, renamed }) {
  if (renamed.length) return h(".notice.banner", h("span", "This entity is now called ", entityLink(renamed[0])));
  return h(
    ".notice.banner",
    h("span", deleted ? "This entity is deleted. Here is how it was." : ["This is an earlier version. ", h("a", { href: href("entity", { name }) }, "See the present one")]),
    button(".primary.restore", "Restore", () => restore(name, at)),
  );
}

function versions(name, found, more) {
  const rows = found.versions.map(({ commit, subject, time, client: by }, number) => {
    const isShown = found.at ? found.at === commit : number === 0;
    const props = { key: commit, href: href("entity", { name, at: number === 0 ? "" : commit }), "aria-current": isShown ? "true" : null };
    return h("a", props, h("span", subject), h("span.muted", `${client(by)} · `, h(Time, { iso: time })));
  });
  return section("Versions", 0, h(".versions", rows), found.older && button(".quiet", "Show older versions", more));
}
