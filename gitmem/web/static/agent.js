// What an agent is given in this scope, word for word.

import { Field, count, entityLink, h, heading, section, useAfterTyping, waiting } from "./parts.js";
import { amend } from "./place.js";
import { useGet } from "./server.js";

export function Agent({ params: { q = "" } }) {
  const { data, error } = useGet("agent", { q });
  const onInput = useAfterTyping((q) => amend({ q }), 300);
  return h(
    "",
    heading("What does the agent see?", "Nothing here is saved, and no session is changed."),
    h(Field, { tag: "input.query", value: q, placeholder: "Type a prompt, as you would for an agent", "aria-label": "Prompt", onInput }),
    data ? [data.recalled && answers(data), section("At the start of a session", 0, h("pre.card.given.briefing", data.briefing))] : waiting(error),
  );
}

function answers({ injected, unbriefed, recalled, tentative, notes }) {
  const hit = ({ id, fact, entity, scope, tier, match, stale }) =>
    h(
      ".hit",
      { key: `${scope} ${id}` },
      h("p.text", fact),
      stale && h("p.warning", `Stale: ${stale}`),
      h("p.muted", entityLink(entity, { scope }), ` · ${scope} · ${tier}`, match === "weak" && " · weak match"),
    );
  const repeated = unbriefed !== injected && h("details", h("summary.muted", "It leaves out what the briefing has already given. Show that too."), h("pre.card.given", unbriefed));
  const remarks = [...notes, tentative > 0 && `${count(tentative, "guess", "guesses")} would match too, once confirmed.`].filter(Boolean);
  return [
    section("Added to this prompt by the hook", 0, injected ? h("pre.card.given.injected", injected) : h("p.muted.injected", "Nothing."), repeated),
    section("Returned if the agent calls recall", recalled.length, recalled.length ? h(".card.rows", recalled.map(hit)) : h("p.muted", "Nothing."), remarks.map((text) => h("p.muted", text))),
  ];
}
