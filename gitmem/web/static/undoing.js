// Taking back what this page has done. The choices of Review are remembered for as long as the browser's tab.

import { toast } from "./parts.js";
import { announce, post } from "./server.js";
import { onPurge } from "./state.js";

const outcomes = new Map(); // by their undo, as JSON; those from before a reload are missing
const choices = () => JSON.parse(sessionStorage.choices ?? "[]"); // each one's undo, which holds no stored text

onPurge(() => (outcomes.clear(), delete sessionStorage.choices));

export function noteChoice(outcome) {
  if (!outcome.undo) return;
  outcomes.set(JSON.stringify(outcome.undo), outcome);
  sessionStorage.choices = JSON.stringify([...choices(), { undo: outcome.undo, scope: outcome.scope }]);
}

export async function takeBack({ undo, subject, onUndone }) {
  const { action, ...params } = undo;
  const undone = await post(action, params).finally(announce);
  sessionStorage.choices = JSON.stringify(choices().filter((one) => JSON.stringify(one.undo) !== JSON.stringify(undo)));
  const notes = [...undone.notes, ...(undone.commit ? [] : ["Nothing of it was left to undo."])];
  toast.set({ text: subject ? `Undone: ${subject}` : (undone.subject ?? "Nothing changed."), notes });
  onUndone?.();
}

export async function takeBackLastChoice(scope) {
  const last = choices().findLast((one) => one.scope === scope);
  if (last) return takeBack(outcomes.get(JSON.stringify(last.undo)) ?? last);
  toast.set({ text: "There is no choice left to undo.", notes: ["The Timeline can revert any earlier change."] });
}
