// What this machine's recent sessions were given, and at what moment.

import { FactList } from "./facts.js";
import { Field, Time, button, count, empty, h, heading, useAfterTyping, waiting } from "./parts.js";
import { amend, useOfVisit } from "./place.js";
import { useGet } from "./server.js";

const MOMENTS = {
  start: "In the briefing",
  prompt: "With a prompt",
  file: "With a file",
  command: "With a command",
  error: "With an error",
  recall: "Recalled, listed or saved by the agent",
  corrected: "As a correction",
};

export function Told({ params: { session }, overview: { scope } }) {
  const [q, setQuery] = useOfVisit("q", "");
  const [most, setMost] = useOfVisit("most", { most: 10, mostFacts: 0 });
  const { data, error } = useGet("told", { q, session, ...most });
  const onInput = useAfterTyping((q) => (setQuery(q), amend({ session: "" })));

  const moment = (key) => ({ kind, time, facts, left }, number) =>
    h(
      ".moment",
      { key: number },
      h("h3", MOMENTS[kind], h("span.count", h(Time, { iso: time }))),
      h(FactList, { name: `${scope} ${key} ${number}`, facts }, left > 0 && button(".quiet", `Show more of the ${count(left, "other")}`, () => setMost({ ...most, mostFacts: most.mostFacts + 100 }))),
    );

  function card({ key, name, isSubagent, place, time, factCount, moments }) {
    const title = [h("strong", `${isSubagent ? "A subagent of session" : "Session"} ${name.slice(0, 8)}`), h("span.muted", h(Time, { iso: time }), ` · ${count(factCount, "fact")}`, place && ` · ${place}`)];
    return h("section.session", { key }, button(".opener", title, () => amend({ session: moments ? "none" : key }), { key, "aria-expanded": Boolean(moments) }), moments?.map(moment(key)));
  }

  return h(
    "",
    heading("What were the agents told?", "The last 30 days on this machine. The record holds no prompt, command or output."),
    h(Field, { tag: "input.query", type: "search", value: q, placeholder: "Only the facts with this text", "aria-label": "Only the facts with this text", onInput }),
    data ? data.sessions.map(card) : waiting(error),
    data?.sessions.length === 0 && empty(q ? "No session was given that" : "No session has been given a fact yet", !q && h("p.muted", "Sessions appear here once a client runs gitmem’s hooks.")),
    data?.more && button(".wide", "Show older sessions", () => setMost({ ...most, most: most.most + 10 })),
  );
}
