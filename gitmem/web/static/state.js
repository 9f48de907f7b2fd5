// What several components share, and what outlives one of them.

import { useLayoutEffect, useState } from "./hooks.module.js";

// A value that redraws every component that has called its use().
export function shared(value) {
  const users = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      users.forEach((redraw) => redraw({}));
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => (users.add(redraw), () => users.delete(redraw)), []);
      return value;
    },
  };
}

// A map that forgets what was set longest ago.
export class Recent extends Map {
  set(key, value) {
    this.delete(key);
    if (this.size >= 100) this.delete(this.keys().next().value);
    return super.set(key, value);
  }
}

// Like useState, but the value lives in the map `kept`, so it is there again when a component with this key comes back.
export function useKept(kept, key, initial) {
  const [, redraw] = useState();
  if (!kept.has(key)) kept.set(key, initial);
  return [kept.get(key), (value) => (kept.set(key, value), redraw({}))];
}

// Differs after each purge, by whichever program. Whatever keeps stored text must then forget it.
export const purge = shared(undefined);
const forgetters = [];
export const onPurge = (forget) => forgetters.push(forget);

export function notePurge(stamp) {
  if (purge.get() !== undefined) forgetters.forEach((forget) => forget());
  purge.set(stamp);
}
