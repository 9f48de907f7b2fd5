// An entity's neighbourhood, as branches that the browser lays out. Each relation has a line and a label of its own,
// so nothing can cover it. An entity that several lead to is drawn again, with a dashed border.

import { useState } from "./hooks.module.js";
import { button, h, heading, hue, typeChip, useEntityAddress, waiting } from "./parts.js";
import { href, useOfVisit } from "./place.js";
import { useGet } from "./server.js";

export function Graph({ params: { name, entityId } }) {
  const [most, setMost] = useOfVisit("most", 40);
  const [pointedAt, setPointedAt] = useState();
  const { data, error } = useGet("neighbourhood", { ...(entityId ? { entityId } : { name }), most });
  useEntityAddress(data?.centre);
  if (!data) return waiting(error);
  const { centre, nodes, edges, cut } = data;
  const types = new Map(nodes.map(({ name, type }) => [name, type]));
  const { trees, alone } = forest(centre?.name, [...types.keys()], edges);

  function node(name, isAgain) {
    const type = types.get(name);
    if (type === null) return h("span.node.missing", { title: "There is no such entity" }, name);
    const isCentre = name === centre?.name;
    const classes = Object.entries({ centre: isCentre && !isAgain, again: isAgain, pointed: name === pointedAt }).filter(([, is]) => is);
    const pointing = { onPointerEnter: () => setPointedAt(name), onPointerLeave: () => setPointedAt(null) };
    const props = { href: href(isCentre ? "entity" : "graph", { name }), style: { "--hue": String(hue(type)) }, ...pointing };
    return h(["a.node", ...classes.map(([one]) => one)].join("."), props, name);
  }

  function tree({ name, isAgain, branches }) {
    const branch = ({ label, isOutward, ...rest }) => {
      const breakable = (label || "links to").split(/(?<=_)/).map((part, number) => [number > 0 && h("wbr"), part]);
      const words = isOutward ? [breakable, "\u00a0→"] : ["←\u00a0", breakable];
      return h("li", h(label ? "span.edge" : "span.edge.link", words), tree(rest));
    };
    return h(".tree", node(name, isAgain), branches.length > 0 && h("ul", branches.map(branch)));
  }

  const about = `${centre ? "Up to two steps away" : "Around what changed last"}${cut ? `, the nearest ${nodes.length}` : ""}. Choose an entity to centre on it.`;
  return h(
    ".full",
    heading(centre?.name ?? "Graph", about, cut && button("", "Show more", () => setMost(most + 40)), centre && h("a.button", { href: href("entity", centre) }, "Open")),
    h("p.legend", [...new Set(types.values())].sort().map(typeChip), !nodes.length && "There are no entities to draw."),
    nodes.length > 0 && h(".card.drawing", trees.map(tree), alone.length > 0 && h(".alone", alone.map((name) => node(name)))),
  );
}

// Puts each relation in one tree of two levels: the centre's, or else that of the entity with most relations left.
function forest(centre, names, edges) {
  const left = new Map(names.map((name) => [name, new Set()]));
  for (const edge of edges) for (const end of [edge[0], edge[2]]) left.get(end).add(edge);
  const drawn = new Set();
  const draw = (name) => ({ name, isAgain: drawn.has(name) || !drawn.add(name), branches: [] });

  function grow(parent) {
    for (const edge of [...left.get(parent.name)]) {
      const [source, label, target] = edge;
      for (const end of [source, target]) left.get(end).delete(edge);
      parent.branches.push({ label, isOutward: source === parent.name, ...draw(source === parent.name ? target : source) });
    }
    return parent;
  }

  const busiest = () => names.reduce((best, name) => (left.get(name).size > (left.get(best)?.size ?? 0) ? name : best), undefined);
  const trees = [];
  for (let root = centre ?? busiest(); root !== undefined; root = busiest()) {
    trees.push(grow(draw(root)));
    trees.at(-1).branches.filter(({ isAgain }) => !isAgain).forEach(grow);
  }
  return { trees, alone: names.filter((name) => !drawn.has(name)) };
}
