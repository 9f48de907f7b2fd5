// An entity's neighbourhood, drawn by Cytoscape.js on a canvas.

import { empty, h, heading, hue, typeChip } from "./parts.js";
import { get, href } from "./server.js";

let library;

export async function graph({ name }) {
  library ??= import("./cytoscape.esm.min.js");
  const [{ nodes, edges, cut }, { default: cytoscape }] = await Promise.all([get("neighbourhood", { name }), library]);
  const about = `${name ? "Up to two steps away" : "Around what changed last"}${cut ? `, the nearest ${nodes.length}` : ""}. Click an entity to centre on it.`;
  const top = heading(name ?? "Graph", about, name && h("a.button", { href: href("entity", { name }) }, "Open"));
  if (!nodes.length) return h("", top, empty("There are no entities to draw"));

  const shades = shadesOf(nodes.map(({ type }) => type).filter((type) => type !== null));
  const ids = new Map(nodes.map((node, number) => [node.name, `n${number}`]));
  const elements = [
    ...nodes.map((node) => ({
      data: { id: ids.get(node.name), name: node.name, colour: node.type === null ? "#999" : `hsl(${shades.get(node.type)}, 55%, 55%)` },
      classes: node.name === name ? "centre" : node.type === null ? "missing" : "",
    })),
    ...edges.map(([source, label, target]) => ({ data: { source: ids.get(source), target: ids.get(target), label }, classes: label ? "" : "link" })),
  ];
  const canvas = h(".card.canvas", { role: "img", ariaLabel: `A graph of ${nodes.map((node) => node.name).join(", ")}` });
  let drawing;

  function onshown() {
    const layout = { name: "cose", animate: false, nodeDimensionsIncludeLabels: true, idealEdgeLength: 70, componentSpacing: 50, padding: 24 };
    drawing = cytoscape({ container: canvas, elements, layout, style: styles(edges.length), minZoom: 0.2, maxZoom: 1.2 });
    widen(drawing);
    drawing.on("tap", "node", ({ target }) => (location.hash = href(target.hasClass("centre") ? "entity" : "graph", { name: target.data("name") })));
    drawing.on("mouseover", "node", ({ target }) => target.connectedEdges().addClass("near"));
    drawing.on("mouseout", "node", ({ target }) => target.connectedEdges().removeClass("near"));
  }

  const hooks = { onshown, onleave: () => drawing?.destroy(), ontheme: () => drawing.style(styles(edges.length)), onnews: () => {} };
  return h(".full", hooks, top, h("p.legend", [...shades].map(([type, shade]) => typeChip(type, shade))), canvas);
}

// The layout knows nothing of the canvas's shape, and labels need more room across than down.
function widen(drawing) {
  const box = () => drawing.nodes().boundingBox({ includeLabels: false });
  const shape = drawing.width() / drawing.height();
  if (box().h > box().w === shape > 1) drawing.nodes().positions((node) => ({ x: node.position("y"), y: node.position("x") }));
  const stretch = Math.max(0.6, Math.min(2.5, (0.85 * shape * box().h) / box().w));
  drawing.nodes().positions((node) => ({ x: node.position("x") * Math.max(stretch, 1), y: node.position("y") / Math.min(stretch, 1) }));
  drawing.fit(24);
}

// A type has the hue that it has on other pages, unless that is too near another's here.
function shadesOf(types) {
  const shades = new Map();
  const distinct = [...new Set(types)].sort();
  const gap = Math.min(35, 180 / distinct.length);
  for (const type of distinct) {
    let shade = hue(type);
    while ([...shades.values()].some((other) => 180 - Math.abs(180 - Math.abs(other - shade)) < gap)) shade = (shade + 1) % 360;
    shades.set(type, shade);
  }
  return shades;
}

function styles(edgeCount) {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const text = { "font-family": "system-ui, sans-serif", "text-background-color": colour("--card"), "text-background-opacity": 0.85, "text-background-padding": 1 };
  const labelled = { label: "data(label)", "font-size": 10, color: colour("--muted"), "text-rotation": "autorotate", ...text };
  const line = (shade) => ({ "line-color": shade, "target-arrow-color": shade });
  return [
    { selector: "node", style: { label: "data(name)", "background-color": "data(colour)", width: 22, height: 22, color: colour("--text"), "font-size": 13, "text-valign": "bottom", "text-margin-y": 4, "text-wrap": "ellipsis", "text-max-width": 200, ...text } },
    { selector: ".centre", style: { width: 38, height: 38, "font-weight": "bold", "border-width": 3, "border-color": colour("--text") } },
    { selector: ".missing", style: { "background-opacity": 0.3, events: "no" } },
    { selector: "edge", style: { width: 1.2, "curve-style": "bezier", "target-arrow-shape": "triangle", "arrow-scale": 0.8, ...line(colour("--strong-line")), ...(edgeCount <= 25 ? labelled : {}) } },
    { selector: ".link", style: { "line-style": "dashed" } },
    { selector: ".near", style: { width: 2, ...line(colour("--accent")), ...labelled } },
  ];
}
