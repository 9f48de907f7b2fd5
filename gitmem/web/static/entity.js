// One entity: its note, facts, neighbours and earlier versions. The address holds it by its id, whatever it is called.

import { act, preview } from "./acting.js";
import { eraseEntity } from "./erasing.js";
import { FactList } from "./facts.js";
import { item } from "./item.js";
import { Note } from "./note.js";
import { Field, NameField, Time, button, client, count, entityLink, h, section, typeChip, useEntityAddress, waiting } from "./parts.js";
import { go, href, useOfVisit } from "./place.js";
import { Relations } from "./relations.js";
import { useGet } from "./server.js";

// A purge changes the id of a file that does not state one, so such an entity is then looked for by its name.
const formerNames = new Map();

export function Entity({ params, overview }) {
  const [most, setMost] = useOfVisit("most", { most: 100, mostLinks: 100, mostVersions: 30 });
  const { data: found, error, asked } = useGet("entity", { ...(params.entityId ? { entityId: params.entityId } : { name: params.name }), at: params.at, ...most }, () => ({ formerName: formerNames.get(params.entityId) }));
  if (found && !found.isIdStated) formerNames.set(found.entityId, found.name);
  useEntityAddress(found);
  if (!found) return waiting(error);
  const { name, entityId, label, at, facts, factCount } = found;
  const more = (key, step) => () => setMost({ ...most, [key]: most[key] + step });
  const formerly = found.formerly.length > 0 && ` · formerly ${found.formerly.join(", ")}`;
  const link = (view, text, params) => h("a.button", { href: href(view, params) }, text);
  const erase = button(".delete", "Erase", () => eraseEntity(found, () => (formerNames.delete(entityId), go("timeline"))));
  const conflict = (one) => h(".card.item.conflict", { key: one.key }, item({ ...one, entity: null }, (choice) => act("settle", { key: one.key, choice }), {}));
  const moreFacts = factCount > facts.length && button(".quiet", `Show more of the ${count(factCount - facts.length, "other")}`, more("most", 100), { key: "more" });
  return h(
    "",
    h(
      "header",
      h("", h("h1", name, typeChip(found.type)), h("p.muted", found.path, formerly)),
      h(".tools", link("timeline", "Timeline", { entity: label }), !at && [link("graph", "Graph", { entityId, name }), tools(found, overview)], erase),
    ),
    at && banner(found, params.at),
    found.namesakes.map((other) => h("p.notice.namesake", "Another entity had this name, and was deleted. ", h("a", { href: href("entity", { entityId: other }) }, "See that one"))),
    h("", found.conflicts.map(conflict)),
    h(
      ".columns",
      h(
        "",
        h(Note, { found, asked, isEarlierVersion: Boolean(params.at), heading: params.heading, scope: overview.scope }),
        section("Facts", factCount, h(FactList, { name: `${overview.scope} ${entityId} ${params.at}`, facts, entityId, isPast: Boolean(at) }, moreFacts)),
      ),
      h("", h(Relations, { found, more: more("mostLinks", 100) }), versions(found, params.at, more("mostVersions", 30))),
    ),
  );
}

function tools({ name, entityId }, { scope, scopes }) {
  const tool = (verb, title, action, ask, then) => button(`.${verb.toLowerCase()}`, verb, () => preview({ title, verb, action, params: { entityId }, ask, then }));
  const others = h("datalist", { id: "other-scopes" }, scopes.map((other) => other !== scope && h("option", { value: other })));
  const host = h(NameField, { label: "The entity that takes it in", name: "into", required: true });
  return [
    tool("Rename", `Rename ${name}`, "rename", h(Field, { label: "New name", name: "to", value: name, required: true })),
    tool("Merge", `Merge ${name} into another entity`, "rename", host, ({ entity }) => go("entity", { name: entity })),
    tool("Move", `Move ${name} to another scope`, "move", [h(Field, { label: "To the scope", name: "to", list: "other-scopes", required: true }), others]),
    tool("Delete", `Delete ${name}?`, "delete"),
  ];
}

export function restore({ name, label, entityId }, at) {
  const title = at ? `Restore this version of ${name}?` : `Bring back ${name}?`;
  preview({ title, verb: "Restore", action: "restore", params: { name: label, at }, then: () => go("entity", { entityId }) });
}

export const whereItIs = ({ movedTo }) => ["It has moved to the scope ", h("a", { href: href("entity", movedTo) }, movedTo.scope), "."];

function banner(found, chosen) {
  const { entityId, deleted, movedTo, host } = found;
  if (movedTo) return h(".notice.banner", h("span", whereItIs(found), " Here is how it was."));
  if (host) return h(".notice.banner", h("span", "It is now part of ", entityLink(host.name, host), ". Here is how it was."));
  return h(
    ".notice.banner",
    h("span", deleted ? "This entity is deleted. Here is how it was." : ["This is an earlier version. ", h("a", { href: href("entity", { entityId }) }, "See the present one")]),
    button(".primary.restore", "Restore", () => restore(found, chosen)),
  );
}

function versions({ entityId, versions, older }, chosen, more) {
  const rows = versions.map(({ commit, subject, time, client: by }, number) => {
    const isShown = chosen ? chosen === commit : number === 0;
    const props = { key: commit, href: href("entity", { entityId, at: number === 0 ? "" : commit }), "aria-current": isShown ? "true" : null };
    return h("a", props, h("span", subject), h("span.muted", `${client(by)} · `, h(Time, { iso: time })));
  });
  return section("Versions", 0, h(".versions", rows), older && button(".quiet", "Show older versions", more));
}
