// One thing that waits for a person, with its sides next to each other. Review lists these, and an entity its own.

import { button, byline, entityLink, h } from "./parts.js";

// `choose` is given a choice's key. `ending` replaces the choices once the item is settled, and takes up as much room.
export function item({ title, says, entity, sides, choices, kind }, choose, { ending, showsKeys }) {
  const choice = (key) => button(".choice", [showsKeys && h("kbd", key), choices[key].label], () => choose(key), { key, disabled: Boolean(ending) });
  const general = Object.keys(choices).filter((key) => key !== "1" && key !== "2");
  const side = ({ lines, entity, deleted, by, source, retracts }, number) =>
    h(
      ".side",
      entity && h("p", entityLink(entity)),
      lines.map((line) => h("p.text", line)),
      kind === "conflict" && !lines.length && h("p.muted", deleted ? "Deleted" : "Without the other side’s lines"),
      by && h("p.muted", byline(by), source && ` · from ${source}`),
      by?.reason && h("p.reason", by.reason),
      retracts?.map((old) => h("p.warning", `Confirming it retracts: ${old}`)),
      choices[number + 1] && h(".tools", choice(String(number + 1))),
    );
  return [
    h(".title", h(`span.chip.${kind}`, title), entity && entityLink(entity), says && h("span.muted", says)),
    sides.length > 0 && h(sides.length > 1 ? ".sides.two" : ".sides", sides.map(side)),
    h(".verdict", h(".tools", general.map(choice)), ending && h(".ending", ending)),
  ];
}
