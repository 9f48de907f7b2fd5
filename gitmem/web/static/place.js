// Where the person is: #/view?scope=…&name=…, and which visit to that address this is.

import { Recent, shared, useKept } from "./state.js";

function read() {
  const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  return { view: path || "timeline", params: Object.fromEntries(new URLSearchParams(query)), visit: history.state };
}

export const place = shared(read());
export const scrolled = new Recent(); // by visit
const visits = new Recent();

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  scrolled.set(place.get().visit, scrollY);
  place.set(read());
});

// Adds the present scope, and leaves out what is empty.
export const inScope = (params) => Object.fromEntries(Object.entries({ scope: place.get().params.scope, ...params }).filter(([, value]) => value));
export const href = (view, params) => `#/${view}?${new URLSearchParams(inScope(params))}`;
export const go = (view, params) => (location.hash = href(view, params));

// Changes the address without a new visit, as for what is being typed.
export function amend(params) {
  history.replaceState(history.state, "", href(place.get().view, { ...place.get().params, ...params }));
  place.set(read());
}

// State that Back and Forward bring back, such as how much of a list is unfolded.
export function useOfVisit(name, initial) {
  const { visit } = place.get();
  return useKept(visits.set(visit, visits.get(visit) ?? new Map()).get(visit), name, initial);
}
