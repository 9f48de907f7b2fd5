// The inbox. A row never moves, and the selection only moves by a person's hand: news is added at the end,
// and what is settled stays in its place.

import { act, preview } from "./acting.js";
import { useLayoutEffect, useState } from "./hooks.module.js";
import { item } from "./item.js";
import { button, complain, count, empty, h, heading, useKeys, waiting } from "./parts.js";
import { href, useOfVisit } from "./place.js";
import { get, useGet } from "./server.js";
import { noteChoice, takeBackLastChoice } from "./undoing.js";

const KINDS = { change: "By others", conflict: "Conflicts", fork: "Forks", tidy: "To tidy", guess: "Guesses" };
const MOVES = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export function Review({ params: { kind }, overview: { scope } }) {
  const [, redraw] = useState();
  const { data, error, asked } = useGet("inbox", { kind });
  // A row's state is "waiting", "busy", "done" or "gone", and `since` is when this page last changed that.
  const [list] = useOfVisit("inbox", { rows: new Map(), chosen: null, work: Promise.resolve(), opened: performance.now() });
  useLayoutEffect(() => {
    if (!data || asked < list.opened) return;
    takeIn(list, data, asked);
    if (!list.isLoaded) Object.assign(list, { isLoaded: true, chosen: list.rows.values().next().value });
    redraw({});
    dropGone(list, data, asked, scope).then(() => redraw({}), () => {});
  }, [asked]);
  const rows = [...list.rows.values()];
  const unlisted = data ? data.total - rows.filter(({ state }) => state === "waiting" || state === "busy").length : 0;

  function mark(row, state, outcome) {
    Object.assign(row, { state, outcome, since: performance.now() });
    redraw({});
  }

  function select(row, scrolls = true) {
    list.chosen = row;
    if (scrolls) row.element?.scrollIntoView({ block: "nearest" });
    redraw({});
  }

  function finish(row, outcome) {
    mark(row, "done", outcome);
    noteChoice(Object.assign(outcome, { scope, onUndone: () => (mark(row, "waiting"), select(row)) }));
  }

  // Choices are made in turn, so that quick keys and an undo keep their order.
  const inTurn = (work) => (list.work = list.work.then(work).catch(complain));

  function choose(row, choice, byKey) {
    const { key, choices } = row.item;
    if (choices[choice].preview) return select(row, false), preview({ ...choices[choice].preview, then: (outcome) => finish(row, outcome) });
    mark(row, "busy");
    select((byKey && rows.slice(rows.indexOf(row)).find(({ state }) => state === "waiting")) || row, byKey);
    return inTurn(async () => {
      try {
        finish(row, await act("settle", { key, choice, scope }));
      } catch (error) {
        mark(row, error.outdated ? "gone" : "waiting");
        select(row);
        throw error;
      }
    });
  }

  // The server's order shifts with every write, so this reads on from the start until it meets something new.
  async function more() {
    const known = list.rows.size;
    for (let start = 0; start !== null && list.rows.size === known; ) {
      const asked = performance.now();
      const page = await get("inbox", { kind, start, scope });
      takeIn(list, page, asked);
      start = page.next;
    }
    redraw({});
  }

  async function move(step) {
    const at = list.chosen ? rows.indexOf(list.chosen) + step : 0;
    if (at === rows.length && unlisted > 0) await more().then(() => new Promise(requestAnimationFrame));
    const row = [...list.rows.values()][at];
    if (row) select(row);
  }

  useKeys((event) => {
    const row = list.chosen;
    if (Object.hasOwn(MOVES, event.key)) {
      event.preventDefault();
      move(MOVES[event.key]).catch(complain);
    } else if (event.key === "u" && !event.repeat) {
      inTurn(() => takeBackLastChoice(scope));
    } else if (row?.state === "waiting" && !event.repeat && Object.hasOwn(row.item.choices, event.key)) {
      event.preventDefault();
      isOnScreen(row.element) ? choose(row, event.key, true) : select(row);
    }
  });

  function draw(row) {
    const { state, outcome } = row;
    const done = outcome && [h("span", outcome.subject ?? "Nothing changed"), outcome.takeBack && button(".quiet", "Undo", () => inTurn(outcome.takeBack))];
    const ending = { busy: "Saving…", gone: "Changed or settled elsewhere", done }[state];
    const props = { key: row.item.key, ref: (element) => element && (row.element = element), onClick: () => list.chosen !== row && select(row, false) };
    return h(`.item.${state}${row === list.chosen ? ".chosen" : ""}`, props, item(row.item, (choice) => choose(row, choice, false), { ending, showsKeys: true }));
  }

  const tab = (name, label, number) => h("a", { href: href("review", { kind: name }), "aria-current": name === kind ? "true" : null }, label, h("span.count", number.toLocaleString()));
  const legend = [["j", ""], ["k", "move"], ["u", "undo"]].map(([key, does]) => [h("kbd", key), does && h("span", does)]);
  const top = heading("Review", "Others’ changes, guesses, stale facts, conflicts and forks wait here for you.", h("p.muted.keys", legend));
  if (!data || !list.isLoaded) return h("", top, waiting(error));
  const all = Object.values(data.counts).reduce((sum, number) => sum + number);
  return h(
    "",
    top,
    h(".tabs", tab(undefined, "All", all), Object.entries(KINDS).map(([name, label]) => tab(name, label, data.counts[name]))),
    rows.length > 0 && h(".card.rows", rows.map(draw)),
    unlisted > 0 && data.next !== null && button(".wide", `Show more of the ${count(unlisted, "other")}`, more, { key: "more" }),
    data.looking ? h("p.muted.looking", "Still looking for things to tidy…") : !data.total && empty("Nothing to review"),
  );
}

// An answer says nothing of a row that this page has changed since it was asked for, nor of findings that are old.
const isKnown = (row, { looking }, asked) => row.since < asked && row.state !== "busy" && !(looking && row.item.kind === "tidy");

function takeIn({ rows }, page, asked) {
  for (const item of page.items) {
    if (!rows.has(item.key)) rows.set(item.key, { item, state: "waiting", since: 0 });
    else if (isKnown(rows.get(item.key), page, asked)) Object.assign(rows.get(item.key), { item, state: "waiting" });
  }
}

// Asks after the waiting rows that the first page does not list, and marks those that wait no longer.
async function dropGone({ rows }, page, asked, scope) {
  const listed = new Set(page.items.map(({ key }) => key));
  const missed = [...rows.keys()].filter((key) => rows.get(key).state === "waiting" && !listed.has(key));
  for (let start = 0; start < missed.length; start += 50) {
    const { keys } = await get("gone", { keys: missed.slice(start, start + 50).join(), scope });
    for (const row of keys.map((key) => rows.get(key))) if (row.state === "waiting" && isKnown(row, page, asked)) row.state = "gone";
  }
}

function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height, innerHeight / 2) - 2;
}
