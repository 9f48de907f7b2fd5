// One entity: its note, facts, neighbours and earlier versions.

import { act, button, count, entityLink, h, preview, prose, section, typeChip, when } from "./parts.js";
import { get, href } from "./server.js";
import { client } from "./timeline.js";

export async function entity({ name, at }) {
  const found = await get("entity", { name, at });
  const tools = [h("a.button", { href: href("graph", { name }) }, "Graph"), h("a.button", { href: href("timeline", { entity: name }) }, "Timeline")];
  const formerly = found.formerly.length > 0 && ` · formerly ${found.formerly.join(", ")}`;
  return h(
    "",
    h("header", h("", h("h1", found.name, typeChip(found.type)), h("p.muted", found.path, formerly)), h(".tools", found.at ? tools[1] : tools)),
    found.at && banner(name, found),
    h(
      ".columns",
      h(
        "",
        (found.note.length > 0 || found.properties.length > 0) && h(".card.note", found.properties.length > 0 && h("pre.properties", found.properties.join("\n")), prose(found.note)),
        section("Facts", found.factCount, found.factCount ? h(".card.rows", facts(name, found)) : h("p.muted", "None.")),
      ),
      h(
        ".side",
        neighbours("Relations", found.relations, found.relationCount > found.relations.length),
        neighbours("Backlinks", found.backlinks, found.moreBacklinks),
        section("Versions", 0, h(".versions", versions(name, found, 0))),
      ),
    ),
  );
}

function banner(name, { at, deleted, renamed }) {
  if (renamed.length) return h(".notice.banner", h("span", "This entity is now called ", entityLink(renamed[0])));
  const restore = () => preview(`Restore this version of ${name}?`, "Restore", "restore", { name, at }, "Restored");
  return h(
    ".notice.banner",
    h("span", deleted ? "This entity is deleted. Here is how it was." : ["This is an earlier version. ", h("a", { href: href("entity", { name }) }, "See the present one")]),
    button(".primary.restore", "Restore", restore),
  );
}

function facts(name, { facts: listed, next, factCount, at }) {
  const rows = listed.map(({ id, text, tier, source, blame }) => {
    const judge = (verdict, label, done) => button(".quiet", label, () => act("judge", { id, verdict }, done));
    const origin = blame && [`${client(blame.client)} · ${blame.author} · `, when(blame.time), blame.reason && ` · ${blame.reason}`];
    return h(
      `.fact.${tier}`,
      h("", h("p", prose(text)), h("p.muted", h(`span.chip.${tier}`, tier), origin, source && ` · from ${source}`)),
      !at && h(".tools", ["tentative", "retracted"].includes(tier) && judge("confirm", "Confirm", "Confirmed"), tier !== "retracted" && judge("retract", "Retract", "Retracted")),
    );
  });
  const rest = async (self) => self.replaceWith(...facts(name, await get("entity", { name, at, start: next })));
  return next ? [...rows, button(".quiet", `Show ${count(factCount - next, "more fact")}`, rest)] : rows;
}

function neighbours(title, listed, more) {
  const rows = listed.map(([kind, other]) => h("li", entityLink(other), h("span.muted", kind)));
  return listed.length > 0 && section(title, more ? 0 : listed.length, h("ul.plain", rows, more && h("li.muted", "and more")));
}

function versions(name, found, start) {
  const rows = found.versions.map(({ commit, subject, time, client: by }, number) => {
    const isLatest = start + number === 0;
    const current = found.at ? found.at === commit : isLatest;
    return h("a", { href: href("entity", { name, at: isLatest ? "" : commit }), ariaCurrent: current ? "true" : null }, h("span", subject), h("span.muted", `${client(by)} · `, when(time)));
  });
  const from = start + rows.length;
  const older = async (self) => self.replaceWith(...versions(name, await get("entity", { name, at: found.at, versions: from }), from));
  return found.older ? [...rows, button(".quiet", "Show older versions", older)] : rows;
}
