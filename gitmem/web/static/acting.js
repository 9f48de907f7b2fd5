// Doing something: at once with an Undo that names it, or after a preview that is then done exactly or not at all.

import { Changes } from "./changes.js";
import { useLayoutEffect, useRef, useState } from "./hooks.module.js";
import { Form, button, complain, count, h, toast, waiting } from "./parts.js";
import { place } from "./place.js";
import { announce, feelPulse, post } from "./server.js";
import { onPurge, shared } from "./state.js";
import { takeBack } from "./undoing.js";

// Gives the outcome, with a function `takeBack` if there is something to undo.
export async function act(action, params) {
  const outcome = await post(action, params).finally(action === "purge" ? feelPulse : announce);
  const { subject, notes, undo } = outcome;
  if (undo) outcome.takeBack = () => takeBack(outcome);
  toast.set({ text: subject ?? "Nothing changed.", notes, undo: outcome.takeBack, isLasting: action === "purge" });
  return outcome;
}

const asked = shared(null);
onPurge(() => asked.set(null));

// Opens a preview in its `scope`, or else the present one. `ask` has the fields of a form that completes `params` first.
// `linksTo` is the scope that its names lead to, and `then` is called with the outcome.
export const preview = (request) => asked.set({ ...request, scope: request.scope ?? place.get().params.scope, visit: place.get().visit });

export function Previews() {
  const request = asked.use();
  const isHere = request?.visit === place.use().visit;
  useLayoutEffect(() => void (request && !isHere && asked.set(null)));
  return isHere && h(Preview, request);
}

function Preview({ title, verb, action, params, scope, ask, linksTo, isWorthDoingIfEmpty, isForGood, then }) {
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
      await (error.outdated ? look(given, true) : Promise.reject(error)).catch((error) => (setState({ error }), isForGood && complain(error)));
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
  const canApply = shown && (shown.total > 0 || isWorthDoingIfEmpty || shown.erases?.length > 0);
  const body =
    ask && !shown && !error
      ? h(Form, { save: look, close, staysOpen: true, verb: "Preview" }, ask)
      : [
          isRenewed && h("p.notice.renewed", { role: "alert" }, "The memory changed after you opened this, so nothing was done. This is the new preview."),
          shown ? h("p.totals", isForGood ? erased(shown) : totals(shown)) : waiting(error),
          shown && h(".body", { key: shown.seen }, h(Changes, { id: shown.seen, first: shown, more, linksTo: { scope: linksTo, isLabelled } })),
          h("footer", button("", canApply ? "Cancel" : "Close", close), canApply && button(isForGood ? ".primary.danger" : ".primary", verb, apply, { key: shown.seen })),
        ];
  return h("dialog", { ref: dialog, onClose: close }, h("h2", title), h("p.muted", "In the scope ", h("strong", scope)), body);
}

function changedEntities({ totals }) {
  const entities = Object.entries({ deleted: "Deletes", created: "Creates", renamed: "Renames", changed: "Changes" })
    .filter(([status]) => totals[status])
    .map(([status, does]) => h(`strong.${status}`, `${does} ${count(totals[status], "entity", "entities")}. `));
  return [entities, totals.files > 0 && h("strong", `Changes ${count(totals.files, "other file")}. `)];
}

function totals(shown) {
  const { total, totals, commits } = shown;
  if (!total) return "There is nothing left to change.";
  const lines = `${count(totals.removed ?? 0, "line")} removed and ${(totals.added ?? 0).toLocaleString()} added. `;
  return [changedEntities(shown), lines, commits > 1 && `That is ${count(commits, "commit")}. `, "It can be undone."];
}

function erased(shown) {
  if (!shown.erases.length) return "No commit holds that.";
  return [changedEntities(shown), `Erases it from ${shown.erases.join(", ")}. `, h("strong.deleted", "This cannot be undone.")];
}
