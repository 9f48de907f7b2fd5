// One thing that waits for a person, with its sides next to each other. Review lists these, and an entity its own.

import { signedLines } from "./changes.js";
import { eraseText } from "./erasing.js";
import { button, byline, entityLink, h } from "./parts.js";

// `choose` is given a choice's key. `ending` replaces the choices once the item is settled, and takes up as much room.
export function item({ title, says, entity, sides, choices, kind }, choose, { ending, showsKeys }) {
  const choice = (key) => button(".choice", [showsKeys && h("kbd", key), choices[key].label], () => choose(key), { key, disabled: Boolean(ending) });
  const general = Object.keys(choices).filter((key) => key !== "1" && key !== "2");
  const context = (lines = []) => lines.map((line) => h("p.context", line));
  const side = ({ origin, entity, before, lines, after, changed, deleted, marks = [], by, source, warnings = [], fact }, number) =>
    h(
      ".side",
      origin && h("p.muted.origin", origin),
      entity && h("p", entityLink(entity)),
      context(before),
      lines.map((line) => h("p.text", line)),
      kind === "conflict" && !lines.length && h("p.muted", deleted ? "Deleted" : "Without the other side’s lines"),
      context(after),
      changed && signedLines(changed),
      h(
        ".about",
        h("p.muted", marks.map((mark) => h("span.chip", mark)), byline(by), source && ` · from ${source}`),
        fact && h(".tools", button(".quiet.erase", "Erase", () => eraseText(fact))),
      ),
      by?.reason && h("p.reason", by.reason),
      warnings.map((warning) => h("p.warning", warning)),
      choices[number + 1] && h(".tools", choice(String(number + 1))),
    );
  return [
    h(".title", h(`span.chip.${kind}`, title), entity && entityLink(entity), says && h("span.muted", says)),
    sides.length > 0 && h(sides.length > 1 ? ".sides.two" : ".sides", sides.map(side)),
    h(".verdict", h(".tools", general.map(choice)), ending && h(".ending", ending)),
  ];
}
