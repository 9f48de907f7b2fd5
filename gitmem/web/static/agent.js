// What an agent is given in this scope, word for word as the hooks answer.

import { FactList } from "./facts.js";
import { Field, entityLink, h, heading, section, useAfterTyping, waiting } from "./parts.js";
import { href, useOfVisit } from "./place.js";
import { useGet } from "./server.js";

// For each moment: its tab, its field's hint, and the title of the hook's answer.
const MOMENTS = {
  prompt: ["A prompt", "Type or paste a prompt", "Added to this prompt"],
  read: ["A file is read", "A path in the project, such as src/api/users.py", "Added after that read"],
  edit: ["A file is edited", "A path in the project, such as src/api/users.py", "Added after that edit"],
  command: ["A command runs", "A command, such as git commit", "Added after that command"],
  error: ["A command fails", "The command", "Added after that failure"],
};

export function Agent({ params, overview: { scope } }) {
  const moment = Object.hasOwn(MOMENTS, params.moment) ? params.moment : "prompt";
  // What is typed stays out of the address, and so out of the browser's history.
  const [typed, setTyped] = useOfVisit("typed", { q: params.q ?? "", error: "", about: "" });
  const { data, error } = useGet("agent", { ...typed, moment });
  const inputs = Object.keys(typed).map((key) => [key, useAfterTyping((text) => setTyped(Object.assign(typed, { [key]: text })), 300)]);
  const field = (key, tag, placeholder, rows) => h(Field, { tag, name: key, value: typed[key], placeholder, "aria-label": placeholder, rows, onInput: Object.fromEntries(inputs)[key] });
  const tab = ([key, [label]]) => h("a", { href: href("agent", { moment: key }), "aria-current": key === moment ? "true" : null }, label);
  const nowhere = scope === "main" ? "A new session outside any project." : "No project here uses this scope, so this is a session that is given it by name.";
  const where = data && (data.place ? `A new session in ${data.place}.` : nowhere);
  return h(
    "",
    heading("What does the agent get?", [where, " The hooks themselves answer, and nothing is saved."]),
    h(".tabs", Object.entries(MOMENTS).map(tab)),
    field("q", moment === "prompt" ? "textarea.query" : "input.query", MOMENTS[moment][1], 2),
    moment === "error" && field("error", "textarea.query", "What it printed", 3),
    data?.injected !== undefined && injected(data, MOMENTS[moment][2]),
    section("When is a fact given, and why not?", 0, field("about", "input.about", "Look up a fact by a few of its words"), data && h(FactList, { name: `${scope} agent`, facts: data.facts })),
    data ? [data.recalled && recalled(data), briefing(data)] : waiting(error),
  );
}

function injected({ injected, unbriefed }, title) {
  const repeated = unbriefed !== injected && h("details", h("summary.muted", "It leaves out what the briefing has already given. Show that too."), h("pre.card.given", unbriefed));
  return section(title, 0, injected ? h("pre.card.given.injected", injected) : h("p.muted.injected", "Nothing."), repeated);
}

function recalled({ recalled, notes }) {
  const hit = ({ id, fact, entity, scope, match, stale }) =>
    h(
      ".hit",
      { key: `${scope} ${id}` },
      h("p.text", fact),
      stale && h("p.warning", `Stale: ${stale}`),
      h("p.muted", entityLink(entity, { scope }), ` · ${scope}`, match === "weak" && " · weak match"),
    );
  return section("Returned if the agent calls recall", recalled.length, recalled.length ? h(".card.rows", recalled.map(hit)) : h("p.muted", "Nothing."), notes.map((text) => h("p.muted", text)));
}

function briefing({ briefing }) {
  const loaded = h("p.muted.aside", "A client is not given again what it has loaded from its own files, such as CLAUDE.md.");
  return section("At the start of the session", 0, h("pre.card.given.briefing", briefing), loaded);
}
