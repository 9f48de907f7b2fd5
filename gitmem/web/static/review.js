// What waits for a person: guesses, merge decisions and forks.

import { act, button, changes, empty, entityLink, h, heading, notes, problem, section, toast, when } from "./parts.js";
import { get, href, post } from "./server.js";

const VERDICTS = { c: ["confirm", "Confirm", "Confirmed"], w: ["working", "In active use", "Marked as in active use"], r: ["retract", "Retract", "Retracted"] };
const MOVES = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export async function review({ cursor }, overview) {
  const body = h("");
  const judged = new Set(); // they leave the list at once, so that quick keys never hit one fact twice
  const forks = new Map();
  let found = await get("review", { cursor });
  let chosen = found.facts[0]?.id;
  const waiting = () => found.facts.filter(({ id }) => !judged.has(id));

  async function judge(id, key) {
    const at = waiting().findIndex((fact) => fact.id === id);
    judged.add(id);
    if (chosen === id) chosen = (waiting()[at] ?? waiting().at(-1))?.id;
    draw();
    try {
      await act("judge", { id, verdict: VERDICTS[key][0] }, VERDICTS[key][2]);
      found.facts = found.facts.filter((fact) => fact.id !== id);
    } catch (error) {
      toast(`${error.message} ${error.hint ?? ""}`);
    }
    judged.delete(id);
    draw();
  }

  function guess({ id, fact, entity, own, source, retracts, updated_at }) {
    return h(
      `.fact.guess${id === chosen ? ".chosen" : ""}`,
      h("", h("p", !own && [entityLink(entity), ": "], fact), h("p.muted", when(updated_at), source && ` · from ${source}`), retracts.map((old) => h("p.muted", `Confirming it retracts: ${old}`))),
      h(".tools", Object.entries(VERDICTS).map(([key, [, label]]) => button(".quiet", label, () => judge(id, key)))),
    );
  }

  function draw() {
    const keys = h("p.muted.keys", [["j", ""], ["k", "move"], ["c", "confirm"], ["w", "in active use"], ["r", "retract"]].map(([key, does]) => [h("kbd", key), does && h("span", does)]));
    const older = found.cursor && h("p", h("a", { href: href("review", { cursor: found.cursor }) }, "Older guesses"));
    const parts = [
      waiting().length > 0 && section("Tentative facts", found.factCount, keys, h(".card.rows", waiting().map(guess)), older),
      found.merges.length > 0 && section("Merges that need a look", found.mergeCount, h(".card.rows", found.merges.map(decision))),
      found.forks.length > 0 && section("Forks", found.forks.length, found.forks.map((name) => forks.get(name) ?? forks.set(name, fork(name, overview.scope)).get(name))),
    ].filter(Boolean);
    const first = cursor && h("a", { href: href("review") }, "Back to the newest");
    body.replaceChildren(...(parts.length ? parts : [empty("Nothing to review", h("p.muted", "Facts that an agent only guessed, decisions of merges, and forks will wait here."), first)]));
  }

  function onkey(event) {
    const at = waiting().findIndex(({ id }) => id === chosen);
    if (at < 0) return;
    if (Object.hasOwn(MOVES, event.key)) {
      event.preventDefault();
      chosen = (waiting()[at + MOVES[event.key]] ?? waiting()[at]).id;
      draw();
      body.querySelector(".chosen").scrollIntoView({ block: "nearest" });
    } else if (Object.hasOwn(VERDICTS, event.key) && !event.repeat) {
      judge(chosen, event.key);
    }
  }

  async function onnews() {
    found = await get("review", { cursor });
    if (!waiting().some(({ id }) => id === chosen)) chosen = waiting()[0]?.id;
    for (const [name, card] of forks) found.forks.includes(name) ? card.reload() : forks.delete(name);
    draw();
  }

  draw();
  return h("", { onkey, onnews }, heading("Review", "Agents do not rely on a guess until you confirm it."), body);
}

function decision({ entity, decision: text, time }) {
  return h(".fact", h("", h("p", entityLink(entity), `: ${text}`), h("p.muted", when(time))), h(".tools", button(".quiet.dismiss", "Dismiss", () => act("dismiss", { name: entity }, "Dismissed"))));
}

// Its difference is worked out only while it is unfolded.
function fork(source, target) {
  const body = h("");
  async function reload() {
    if (!card.open) return;
    try {
      const outcome = await post("merge", { source, preview: true });
      const merge = button(".primary.merge", `Merge into ${target}`, () => act("merge", { source, tip: outcome.tip }, `Merged ${source}`));
      body.replaceChildren(h("", outcome.total ? [changes(outcome), notes(outcome), h("footer", merge)] : h("p.muted", `It has no change that ${target} lacks.`)));
    } catch (error) {
      body.replaceChildren(problem(error));
    }
  }
  const card = h("details.card.fork", { ontoggle: reload, reload }, h("summary", h("strong", source), h("span.muted", ` · what merging it would change in ${target}`)), body);
  return card;
}
