// Asking the server, and asking again whenever the memory changes.

import { useEffect, useMemo, useRef, useState } from "./hooks.module.js";
import { inScope, place, readAgain } from "./place.js";
import { Recent, notePurge, onPurge, purge, shared } from "./state.js";

const LONGEST_ADDRESS = 2000;
const token = new URLSearchParams(location.search).get("token") ?? "";
const answers = new Recent(); // by address, so that Back shows a view at once
export let purges = 0; // since the page was loaded
onPurge(() => (answers.clear(), purges++));

export const news = shared(0);
export const lost = shared(null); // the error, while the server does not answer
export const warnings = shared([]); // about hand edits that are not in memory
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
export const post = (name, params) => ask(name, { method: "POST", body: JSON.stringify(inScope(params)) });

export function get(name, params) {
  const address = addressOf(name, params);
  return address.length > LONGEST_ADDRESS ? post(name, Object.fromEntries(new URLSearchParams(inScope(params)))) : ask(address);
}

// Gives { data, error, asked }, and keeps that up to date. Until new params are answered, the old answer stays.
// `extra` gives further params at the moment of asking.
export function useGet(name, params, extra) {
  const [, redraw] = useState();
  const address = addressOf(name, params);
  const job = useMemo(() => ({ params: { scope: "", ...inScope(params) }, isDue: false, isRunning: false }), [address]);
  const latest = useRef({});
  latest.current = answers.get(address) ?? (latest.current.purges === purges ? latest.current : {});

  async function load() {
    job.isDue = true;
    if (job.isRunning) return;
    job.isRunning = true;
    while (job.isDue) {
      job.isDue = false;
      const when = { asked: performance.now(), purges };
      const answer = await get(name, { ...job.params, ...extra?.() }).then((data) => ({ data }), (error) => ({ error }));
      if (!answer.error?.isLost && when.purges === purges) answers.set(address, { ...answer, ...when });
      redraw({});
    }
    job.isRunning = false;
  }

  useEffect(() => void load(), [job, news.use()]);
  return latest.current;
}

let lastState;

// Asks whether anything has changed.
export async function feelPulse() {
  const pulse = await get("pulse", { view: place.get().view }).catch((error) => ({ state: error.message, purge: purge.get(), warnings: [] }));
  const state = JSON.stringify([pulse.state, pulse.purge]);
  if (pulse.purge !== purge.get()) {
    notePurge(pulse.purge);
    readAgain();
  }
  if (String(pulse.warnings) !== String(warnings.get())) warnings.set(pulse.warnings);
  if (state !== lastState) announce();
  lastState = state;
}

export async function watch() {
  if (!document.hidden || !lastState) await feelPulse();
  setTimeout(watch, 1000);
}

addEventListener("visibilitychange", () => document.hidden || feelPulse().then(announce));
addEventListener("focus", announce); // another tab may have changed a draft
