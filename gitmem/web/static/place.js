// Where the person is: #/view?scope=…&name=…, and which visit to that address this is.

import { Recent, onPurge, purge, shared, useKept } from "./state.js";

const WORDLESS = ["scope", "entityId", "kind", "moment", "deleted", "run", "since", "until", "session"];

// An address from before a purge may quote what is gone, so it loses every word, also when Back leads to it.
function read() {
  const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
  const { visit = crypto.randomUUID(), purge: seen } = history.state ?? {};
  const isOld = seen !== undefined && purge.get() !== undefined && seen !== purge.get();
  const entries = [...new URLSearchParams(query)].filter(([key]) => !isOld || WORDLESS.includes(key));
  history.replaceState({ visit, purge: purge.get() ?? seen }, "", isOld ? `#/${path}?${new URLSearchParams(entries)}` : undefined);
  return { view: path || "timeline", params: Object.fromEntries(entries), visit };
}

export const place = shared(read());
export const scrolled = new Recent(); // by visit
const visits = new Recent();
export const readAgain = () => place.set(read());

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  scrolled.set(place.get().visit, scrollY);
  readAgain();
});
onPurge(() => visits.clear());

// Adds the present scope, and leaves out what is empty.
export const inScope = (params) => Object.fromEntries(Object.entries({ scope: place.get().params.scope, ...params }).filter(([, value]) => value));
export const href = (view, params) => `#/${view}?${new URLSearchParams(inScope(params))}`;
export const go = (view, params) => (location.hash = href(view, params));

// Changes the address without a new visit, as for what is being typed.
export function amend(params) {
  history.replaceState(history.state, "", href(place.get().view, { ...place.get().params, ...params }));
  readAgain();
}

// State that Back and Forward bring back, such as how much of a list is unfolded.
export function useOfVisit(name, initial) {
  const { visit } = place.get();
  return useKept(visits.set(visit, visits.get(visit) ?? new Map()).get(visit), name, initial);
}
