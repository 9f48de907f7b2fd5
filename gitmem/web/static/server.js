// Asking the server, and asking again whenever the memory changes.

import { useEffect, useMemo, useRef, useState } from "./hooks.module.js";
import { inScope } from "./place.js";
import { Recent, shared } from "./state.js";

const token = new URLSearchParams(location.search).get("token") ?? "";
const answers = new Recent(); // by address, so that Back shows a view at once

export const news = shared(0);
export const lost = shared(null); // the error, while the server does not answer
export const announce = () => news.set(news.get() + 1);

async function ask(path, options) {
  const response = await fetch(`api/${path}`, { ...options, headers: { "X-Gitmem-Token": token } }).catch(() => null);
  if (!response || response.status === 403) {
    const cause = response ? "gitmem was started again, so this address no longer works." : "gitmem is not running.";
    const hint = `${response ? "Open" : "Start `gitmem ui` again, and open"} the address that it prints.`;
    lost.set(Object.assign(new Error(cause), { hint, isLost: true }));
    throw lost.get();
  }
  if (lost.get()) {
    lost.set(null);
    announce();
  }
  if (response.ok) return response.json();
  const text = await response.text();
  const { cause, ...rest } = text.startsWith("{") ? JSON.parse(text) : { cause: text };
  throw Object.assign(new Error(cause), rest);
}

const addressOf = (name, params) => `${name}?${new URLSearchParams(inScope(params))}`;
export const get = (name, params) => ask(addressOf(name, params));
export const post = (name, params) => ask(name, { method: "POST", body: JSON.stringify(inScope(params)) });

// Gives { data, error, asked }, and keeps that up to date. Until new params are answered, the old answer stays.
// `extra` gives further params at the moment of asking.
export function useGet(name, params, extra) {
  const [, redraw] = useState();
  const address = addressOf(name, params);
  const job = useMemo(() => ({ params: inScope(params), isDue: false, isRunning: false }), [address]);
  const latest = useRef({});
  latest.current = answers.get(address) ?? latest.current;

  async function load() {
    job.isDue = true;
    if (job.isRunning) return;
    job.isRunning = true;
    while (job.isDue) {
      job.isDue = false;
      const asked = performance.now();
      try {
        answers.set(address, { data: await ask(`${name}?${new URLSearchParams({ ...job.params, ...extra?.() })}`), asked });
      } catch (error) {
        if (!error.isLost) answers.set(address, { error, asked });
      }
      redraw({});
    }
    job.isRunning = false;
  }

  useEffect(() => void load(), [job, news.use()]);
  return latest.current;
}

// Asks every second whether anything has changed.
export async function watch(last) {
  const now = document.hidden && last ? last : await get("pulse").then(JSON.stringify, (error) => error.message);
  if (now !== last) announce();
  setTimeout(watch, 1000, now);
}
