// An entity's neighbourhood, drawn by Cytoscape.js on a canvas. It shows only as many entities as there is room to name.

import { useEffect, useLayoutEffect, useRef, useState } from "./hooks.module.js";
import { button, h, heading, hue, problem, typeChip } from "./parts.js";
import { go, href, useOfVisit } from "./place.js";
import { useGet } from "./server.js";
import { theme } from "./theme.js";

const CELL = { width: 164, height: 92 }; // room for a node and three lines of its name
const LINE = 21; // characters

export function Graph({ params: { name } }) {
  const canvas = useRef();
  const [size, setSize] = useState(null);
  const [drawing, setDrawing] = useState(null);
  const [extra, setExtra] = useOfVisit("extra", 0);
  const cells = size ? Math.floor(size.width / CELL.width) * Math.floor(size.height / CELL.height) : 0;
  const most = Math.max(6, Math.floor(cells * 0.75)) + extra;
  const { data, error } = useGet("neighbourhood", { name, most });
  const nodes = data?.nodes.filter(({ type }) => type !== null) ?? [];

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setSize(contentRect));
    observer.observe(canvas.current);
    const started = import("./cytoscape.esm.min.js").then(({ default: cytoscape }) => canvas.current && start(cytoscape, canvas.current));
    started.then(setDrawing);
    return () => (observer.disconnect(), started.then((drawing) => drawing?.destroy()));
  }, []);
  useEffect(() => void (drawing && size && show(drawing, nodes, data ?? { edges: [] }, name, size)), [drawing, data, size]);
  useEffect(() => void drawing?.style(styles()), [drawing, theme.use()]);

  const zoom = (factor) => () => drawing.zoom({ level: drawing.zoom() * factor, renderedPosition: { x: size.width / 2, y: size.height / 2 } });
  const about = `${name ? "Up to two steps away" : "Around what changed last"}${data?.cut ? `, the nearest ${nodes.length}` : ""}. Click an entity to centre on it.`;
  const tools = [
    data?.cut && button("", "Show more", () => setExtra(extra + 20)),
    button("", "−", zoom(0.8), { "aria-label": "Zoom out" }),
    button("", "+", zoom(1.25), { "aria-label": "Zoom in" }),
    button("", "Fit", () => fit(drawing)),
    name && h("a.button", { href: href("entity", { name }) }, "Open"),
  ];
  return h(
    ".full",
    heading(name ?? "Graph", about, ...tools),
    problem(error),
    h("p.legend", [...new Set(nodes.map(({ type }) => type))].sort().map(typeChip), data && !nodes.length && "There are no entities to draw."),
    h(".card.canvas", { ref: canvas, role: "img", "aria-label": `A graph of ${nodes.map((node) => node.name).join(", ")}` }),
  );
}

function start(cytoscape, container) {
  const drawing = cytoscape({ container, style: styles(), minZoom: 0.2, maxZoom: 3 });
  drawing.on("tap", "node", ({ target }) => go(target.hasClass("centre") ? "entity" : "graph", { name: target.data("name") }));
  drawing.on("mouseover", "node", ({ target }) => (target.connectedEdges().addClass("near"), (container.title = target.data("name"))));
  drawing.on("mouseout", "node", ({ target }) => (target.connectedEdges().removeClass("near"), (container.title = "")));
  return drawing;
}

// Lays the nodes out afresh only if there are new ones, or there is more or less room.
function show(drawing, nodes, { edges, most }, centre, size) {
  const room = [size.width, size.height, most].join();
  const id = (name) => JSON.stringify(name);
  const wanted = new Set(nodes.map(({ name }) => id(name)));
  const isNew = drawing.scratch("room") !== room || [...wanted].some((one) => drawing.getElementById(one).empty());
  const places = new Map(drawing.nodes().map((node) => [node.id(), { ...node.position() }]));
  const joining = edges.filter(([source, , target]) => wanted.has(id(source)) && wanted.has(id(target)));
  drawing.elements().remove();
  drawing.add([
    ...nodes.map(({ name, type }) => ({ data: { id: id(name), name, label: wrapped(name), colour: `hsl(${hue(type)}, 55%, 55%)` }, classes: name === centre ? "centre" : "", position: places.get(id(name)) })),
    ...joining.map(([source, label, target]) => ({ data: { source: id(source), target: id(target), label }, classes: [label ? "" : "link", joining.length <= 8 ? "few" : ""] })),
  ]);
  if (!isNew || !nodes.length) return;
  drawing.scratch("room", room).resize();
  drawing.layout({ name: "cose", animate: false, randomize: true, nodeDimensionsIncludeLabels: true, idealEdgeLength: 70, fit: false }).run();
  snap(drawing.nodes(), size);
  drawing.style(styles()).update();
  drawing.zoom(1).center();
}

// Stretches the layout over a grid that fills the canvas, and gives each node a cell, so that no two names overlap.
function snap(nodes, { width, height }) {
  const fitting = [Math.max(2, Math.floor(width / CELL.width)), Math.max(3, Math.floor(height / CELL.height))];
  const scale = Math.max(1, Math.sqrt(nodes.length / 0.8 / (fitting[0] * fitting[1])));
  const [columns, rows] = fitting.map((cells) => Math.ceil(cells * scale));
  const step = { x: Math.max(CELL.width, (width - 8) / columns), y: Math.max(CELL.height, (height - 16) / rows) };
  const free = Array.from({ length: columns * rows }, (_, cell) => ({ x: cell % columns, y: Math.floor(cell / columns) }));
  const box = nodes.boundingBox({ includeLabels: false });
  const spread = Math.min(1, Math.sqrt((4 * nodes.length) / free.length)); // a few nodes stay together
  for (const node of nodes.toArray().sort((one, other) => other.degree() - one.degree())) {
    const x = (0.5 + ((node.position("x") - box.x1) / box.w - 0.5) * spread) * (columns - 1);
    const y = (0.5 + ((node.position("y") - box.y1) / box.h - 0.5) * spread) * (rows - 1);
    const distance = (cell) => Math.hypot((cell.x - x) * step.x, (cell.y - y) * step.y);
    const cell = free.sort((one, other) => distance(other) - distance(one)).pop();
    node.position({ x: cell.x * step.x, y: cell.y * step.y });
  }
}

function fit(drawing) {
  drawing.fit(8);
  drawing.zoom(Math.min(drawing.zoom(), 1)).center();
}

// Breaks a name into at most three lines, between words where it can. Wide scripts take two places.
function wrapped(name) {
  const most = /[\u2e80-\uffef]/.test(name) ? Math.floor(LINE / 2) : LINE;
  const lines = name.match(new RegExp(`.{1,${most}}$|.{${most >> 1},${most - 1}}(?:[\\s._/-]|\\p{Ll}(?=\\p{Lu}))|.{1,${most}}`, "gsu")) ?? [];
  return lines.slice(0, 3).map((line) => line.trim()).join("\n") + (lines.length > 3 ? "…" : "");
}

const length = (edge) => Math.hypot(...["x", "y"].map((axis) => edge.source().position(axis) - edge.target().position(axis)));

function styles() {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const text = { "font-family": "system-ui, sans-serif", "font-size": 12, "text-background-color": colour("--card"), "text-background-opacity": 0.9, "text-background-padding": 1 };
  const labelled = { label: "data(label)", color: colour("--muted"), "text-rotation": "autorotate", ...text, "font-size": 11 };
  const line = (shade) => ({ "line-color": shade, "target-arrow-color": shade });
  return [
    { selector: "node", style: { label: "data(label)", "background-color": "data(colour)", width: 22, height: 22, color: colour("--text"), "text-valign": "bottom", "text-margin-y": 4, "text-wrap": "wrap", "text-events": "yes", ...text } },
    { selector: ".centre", style: { width: 32, height: 32, "border-width": 3, "border-color": colour("--text") } },
    // Curved, since a straight edge would run through the nodes of its row.
    { selector: "edge", style: { width: 1.2, "curve-style": "unbundled-bezier", "control-point-distances": (edge) => 12 + 0.16 * length(edge), "target-arrow-shape": "triangle", "arrow-scale": 0.8, ...line(colour("--strong-line")) } },
    { selector: ".link", style: { "line-style": "dashed" } },
    { selector: ".few", style: labelled },
    { selector: ".near", style: { width: 2, ...line(colour("--accent")), ...labelled } },
  ];
}
