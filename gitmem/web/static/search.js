// Ranked search. With no query, it lists every entity by name.

import { restore, whereItIs } from "./entity.js";
import { eraseEntity, eraseText } from "./erasing.js";
import { useLayoutEffect, useRef } from "./hooks.module.js";
import { Field, button, byline, entityLink, h, heading, section, typeChip, useAfterTyping, waiting } from "./parts.js";
import { go, useOfVisit } from "./place.js";
import { get, useGet } from "./server.js";

export function Search({ params }) {
  // What is typed stays out of the address, and so out of the browser's history.
  const [q, setQuery] = useOfVisit("q", params.q ?? "");
  const view = useRef();
  const onInput = useAfterTyping(setQuery);
  useLayoutEffect(() => view.current.querySelector("input").focus({ preventScroll: true }), []);

  // The arrows move the focus from the field through the results, and Enter in the field opens the best.
  async function onKeyDown(event) {
    const stops = [...view.current.querySelectorAll("input, .result a.entity")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Enter" && event.target === stops[0] && !event.isComposing) {
      setQuery(stops[0].value);
      const best = await get("search", { q: stops[0].value, most: 1 }).then(({ entities }) => entities[0], () => null);
      if (best) go("entity", { name: best.name });
    }
  }

  return h(
    "",
    { ref: view, onKeyDown },
    heading("Search", "Ranked by the words, as recall is. Guesses are under Review.", button("", "Erase a text", () => eraseText({ written: q }))),
    h(Field, { tag: "input.query", type: "search", value: q, placeholder: "Ask a question, or type a name", "aria-label": "Search", onInput }),
    h(Entities, { params: { q }, otherwise: "Nothing in the present memory matches" }),
    q.trim() && h(Deleted, { q }),
  );
}

export function Entities({ params, otherwise }) {
  const [most, setMost] = useOfVisit(JSON.stringify(params), 30);
  const { data, error } = useGet("search", { ...params, most });
  if (!data) return waiting(error);
  if (!data.entities.length) return h("p.muted.nothing", otherwise);
  const line = ({ marked, stale }) => [h("p.muted", marked.map((piece, number) => (number % 2 ? h("mark", piece) : piece))), stale && h("p.warning", `Stale: ${stale}`)];
  const card = ({ name, type, lines }) => h(".result", { key: name }, h(".title", entityLink(name), typeChip(type)), lines.map(line));
  return h("section", h(".card.rows", data.entities.map(card), data.more && button(".quiet.more", "Show more", () => setMost(most + 30))));
}

export function Deleted({ q, otherwise }) {
  const [most, setMost] = useOfVisit(`deleted ${q}`, 30);
  const { data, error } = useGet("deleted", { q, most });
  if (!data) return otherwise && waiting(error);
  if (!data.entities.length) return otherwise && h("p.muted.nothing", otherwise);
  const card = (gone) =>
    h(
      ".result.gone",
      { key: gone.entityId },
      h("", h(".title", entityLink(gone.name, { entityId: gone.entityId })), h("p.muted", `${gone.by.subject} · `, byline(gone.by)), gone.movedTo && h("p.muted", whereItIs(gone))),
      h(".tools", !gone.movedTo && button(".restore", "Bring back", () => restore(gone)), button(".delete", "Erase", () => eraseEntity(gone))),
    );
  return section("Deleted", 0, h(".card.rows", data.entities.map(card), data.more && button(".quiet.more", "Show more", () => setMost(most + 30))));
}
