// A difference, which can always be read to its end.

import { button, count, entityLink, h, typeChip } from "./parts.js";
import { useOfVisit } from "./place.js";

const SIGNS = { "+": ["added", "+"], "-": ["removed", "−"], "~": ["altered", "~"], " ": ["context", ""], "#": ["heading", ""] };

export const signedLines = (lines) => h(".lines", lines.map(([sign, text]) => h(`.line.${SIGNS[sign][0]}`, h("span.sign", SIGNS[sign][1]), h("span", text || " "))));

// `more({start})` fetches the next entities, and `more({start, entity, line})` the next lines of one.
// What has been fetched is kept under `id`. With `linksTo`, names open in a new tab, in that scope or else their own.
export function Changes({ id, first, more, linksTo, children }) {
  const [later, setLater] = useOfVisit(id, []);
  const pages = [first, ...later];
  const listed = pages.flatMap((page) => page.changes);
  const next = pages.at(-1).next ?? listed.length;
  const notes = pages.flatMap((page) => page.notes ?? []);
  const [entitiesLeft, notesLeft] = [first.total - next, (first.noteCount ?? 0) - notes.length];
  const label = entitiesLeft > 0 ? count(entitiesLeft, "more change") : count(notesLeft, "more remark");
  const rest = async () => setLater([...later, await more({ start: String(next) })]);
  return h(
    ".changes",
    notes.length > 0 && h(".notice", notes.map((note) => h("p", note))),
    listed.map((change, start) => h(Change, { key: start, id: `${id} ${start}`, change, linksTo, more: (line) => more({ start: String(start), entity: change.name, line }) })),
    Math.max(entitiesLeft, notesLeft) > 0 && button(".quiet.more", `Show ${label}`, rest, { key: "more" }),
    children,
  );
}

function Change({ id, change, more, linksTo }) {
  const [later, setLater] = useOfVisit(id, []);
  const { name, entityId, status, type, scope, isFile } = change;
  const lines = [change, ...later].flatMap((part) => part.lines);
  const left = (later.at(-1) ?? change).more;
  const rest = async () => setLater([...later, (await more(String(lines.length))).changes[0]]);
  const link = linksTo ? entityLink(name, { entityId, scope: linksTo.scope ?? scope }, { target: "_blank" }) : entityLink(name, { entityId });
  return h(
    ".change",
    h(".title", isFile ? h("code", name) : link, typeChip(type), status !== "changed" && h(`span.status.${status}`, status), linksTo?.isLabelled && h("span.muted", `in ${scope}`)),
    lines.length > 0 && signedLines(lines),
    left > 0 && button(".quiet.more", `Show ${count(left, "more line")}`, rest, { key: "more" }),
  );
}
