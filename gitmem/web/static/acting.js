// Doing something: at once with an Undo that names it, or after a preview that is then done exactly or not at all.

import { Changes } from "./changes.js";
import { useLayoutEffect, useRef, useState } from "./hooks.module.js";
import { Form, button, count, h, toast, waiting } from "./parts.js";
import { place } from "./place.js";
import { announce, post } from "./server.js";
import { shared } from "./state.js";

// Gives the outcome, with a function `takeBack` if there is something to undo.
export async function act(action, params) {
  const outcome = await post(action, params).finally(announce);
  const { subject, notes, undo } = outcome;
  if (undo.length) outcome.takeBack = () => takeBack(outcome);
  toast.set({ text: subject ?? "Nothing changed.", notes, undo: outcome.takeBack });
  return outcome;
}

async function takeBack(outcome) {
  const notes = [];
  for (const { action, ...params } of outcome.undo) {
    const undone = await post(action, params).finally(announce);
    notes.push(...(undone.notes ?? []), ...(undone.commit === null ? ["Nothing of it was left to undo."] : []));
  }
  toast.set({ text: `Undone: ${outcome.subject}`, notes });
  outcome.onUndone?.();
}

export function Toast() {
  const shown = toast.use();
  const undo = shown?.undo && button(".link", "Undo", shown.undo, { "aria-label": `Undo: ${shown.text}` });
  const close = button(".link.close", "×", () => toast.set(null), { "aria-label": "Close" });
  const content = shown && [h("", h("p", shown.text), shown.notes?.map((note) => h("p.remark", note))), undo, close];
  return h(shown ? (shown.isError ? ".shown.failed" : ".shown") : "", { id: "toast", role: "status" }, content);
}

const asked = shared(null);

// Opens a preview in the present scope. `ask` has the fields of a form that completes `params` first.
// `linksTo` is the scope that its names lead to, and `then` is called with the outcome.
export const preview = (request) => asked.set({ ...request, scope: place.get().params.scope, visit: place.get().visit });

export function Previews() {
  const request = asked.use();
  const isHere = request?.visit === place.use().visit;
  useLayoutEffect(() => void (request && !isHere && asked.set(null)));
  return isHere && h(Preview, request);
}

function Preview({ title, verb, action, params, scope, ask, linksTo, isWorthDoingIfEmpty, then }) {
  const dialog = useRef();
  const [{ given, shown, error, isRenewed }, setState] = useState({});
  const close = () => asked.set(null);

  async function look(values, isRenewed = false) {
    const given = { ...params, ...values, scope };
    setState({ given, isRenewed, shown: await post(action, { ...given, preview: true }) });
  }

  // Whatever is asked of a preview carries its `seen`. If that is out of date, the new preview takes its place.
  async function guarded(work) {
    try {
      return await work({ ...given, seen: shown.seen, tip: shown.tip });
    } catch (error) {
      await (error.outdated ? look(given, true) : Promise.reject(error)).catch((error) => setState({ error }));
      return new Promise(() => {}); // its caller has left the page
    }
  }

  async function apply() {
    const outcome = await guarded((tied) => act(action, tied));
    close();
    then?.(outcome);
  }

  useLayoutEffect(() => {
    dialog.current.showModal();
    if (!ask) look().catch((error) => setState({ error }));
  }, []);

  const more = ({ start, line }) => guarded((tied) => post(action, { ...tied, start, line, preview: true }));
  const isLabelled = shown?.changes.some((change) => change.scope !== scope);
  const canApply = shown && (shown.total > 0 || isWorthDoingIfEmpty);
  const body =
    ask && !shown && !error
      ? h(Form, { save: look, close, staysOpen: true, verb: "Preview" }, ask)
      : [
          isRenewed && h("p.notice.renewed", { role: "alert" }, "The memory changed after you opened this, so nothing was done. This is the new preview."),
          shown ? h("p.totals", totals(shown)) : waiting(error),
          shown && h(".body", { key: shown.seen }, h(Changes, { id: shown.seen, first: shown, more, linksTo: { scope: linksTo, isLabelled } })),
          h("footer", button("", canApply ? "Cancel" : "Close", close), canApply && button(".primary", verb, apply, { key: shown.seen })),
        ];
  return h("dialog", { ref: dialog, onClose: close }, h("h2", title), h("p.muted", "In the scope ", h("strong", scope)), body);
}

function totals({ total, totals, commits }) {
  if (!total) return "There is nothing left to change.";
  const entities = Object.entries({ deleted: "Deletes", created: "Creates", renamed: "Renames", changed: "Changes" })
    .filter(([status]) => totals[status])
    .map(([status, does]) => h(`strong.${status}`, `${does} ${count(totals[status], "entity", "entities")}. `));
  const lines = `${count(totals.removed ?? 0, "line")} removed and ${(totals.added ?? 0).toLocaleString()} added. `;
  return [entities, lines, commits > 1 && `That is ${count(commits, "commit")}. `, "It can be undone."];
}
