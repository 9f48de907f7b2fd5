// The pieces that views are made of. Stored text only ever becomes text nodes.

import { useEffect, useLayoutEffect, useRef, useState } from "./hooks.module.js";
import { amend, href, place } from "./place.js";
import { h as element } from "./preact.module.js";
import { get } from "./server.js";
import { shared } from "./state.js";

// h("a.link", {href}, "text") describes an element, and h(Button, {…}) a component.
export function h(what, ...children) {
  const props = children[0]?.constructor === Object ? children.shift() : {};
  if (typeof what !== "string") return element(what, props, ...children);
  const [tag, ...classes] = what.split(".");
  return element(tag || "div", { ...props, class: classes.join(" ") || null }, ...children);
}

const CLIENTS = { cli: "Shell", editor: "Hand edit", ui: "This page" };

export const client = (name) => (name === null ? "Stock git" : Object.hasOwn(CLIENTS, name) ? CLIENTS[name] : name);
export const count = (number, noun, nouns = `${noun}s`) => `${number.toLocaleString()} ${number === 1 ? noun : nouns}`;
export const entityLink = (name, params, props) => h("a.entity", { href: href("entity", { name, ...params }), ...props }, name);
export const heading = (title, about, ...tools) => h("header", h("", h("h1", title), about && h("p.muted", about)), h(".tools", ...tools));
export const section = (title, number, ...children) => h("section", h("h2", title, number > 0 && h("span.count", number.toLocaleString())), ...children);
export const empty = (title, ...children) => h(".empty", h("h2", title), ...children);
export const problem = (error) => error && h(".problem", { role: "alert" }, h("strong", error.message), error.hint && h("p", error.hint));
export const waiting = (error) => problem(error) ?? h("p.muted.loading", "Reading the memory…");
export const byline = (by) => by && h("span", `${client(by.client)} · ${by.author} · `, h(Time, { iso: by.time }));
export const typeChip = (type) => type && h("span.chip.type", { style: { "--hue": String(hue(type)) } }, type);

export function hue(type) {
  let sum = 7;
  for (const character of type) sum = (sum * 31 + character.codePointAt(0)) % 1000003;
  return (sum * 137) % 360;
}

const clock = shared(0);
setInterval(() => clock.set(Date.now()), 5000);

export function Time({ iso }) {
  clock.use();
  const date = new Date(iso);
  const minutes = Math.round((date - Date.now()) / 60000);
  const [amount, unit] = minutes > -60 ? [minutes, "minute"] : [Math.round(minutes / 60), "hour"];
  const recent = minutes > -1440 && minutes <= 0 && (minutes ? new Intl.RelativeTimeFormat("en").format(amount, unit) : "just now");
  const full = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h("time", { dateTime: iso, title: full }, recent || full);
}

export const toast = shared(null); // { text, notes, undo, isError, isLasting }
export const complain = (error) => toast.set({ text: `${error.message} ${error.hint ?? ""}`, isError: true });

// The second click of a double click counts for nothing, since something else may be under the pointer by then.
export function Button({ kind = "", work, children, disabled, ...props }) {
  const [isBusy, setBusy] = useState(false);
  async function onClick(event) {
    if (event.detail > 1 || isBusy) return;
    setBusy(true);
    try {
      await work();
    } catch (error) {
      complain(error);
    }
    setBusy(false);
  }
  return h(`button${kind}`, { type: "button", onClick, disabled, "aria-busy": isBusy, ...props }, children);
}

export const button = (kind, label, work, props) => h(Button, { kind, work, key: label, ...props }, label);

// Calls `save` with the fields' values. If that fails, the error is shown and what was typed stays.
export function Form({ save, close, staysOpen, onInput, verb = "Save", children }) {
  const form = useRef();
  const [error, setError] = useState();
  const [isBusy, setBusy] = useState(false);
  const values = () => Object.fromEntries(new FormData(form.current));
  useLayoutEffect(() => {
    const [first] = form.current.elements;
    if (first.matches("textarea.long")) first.setSelectionRange(0, 0);
    first.focus();
  }, []);

  async function onSubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    await save(values()).then(staysOpen ? null : close, setError);
    setBusy(false);
  }

  function onKeyDown(event) {
    const isLong = event.target.matches("textarea:is(.long, .lines)");
    if (event.isComposing) return;
    if (event.key === "Escape" && !isLong) close?.();
    if (event.key === "Enter" && event.target.matches("textarea") && (isLong ? event.ctrlKey || event.metaKey : !event.shiftKey)) onSubmit(event);
  }

  const submit = h("button.primary", { "aria-busy": isBusy, onClick: (event) => event.detail > 1 && event.preventDefault() }, verb);
  return h("form", { ref: form, onSubmit, onKeyDown, onInput: () => onInput?.(values()) }, children, problem(error), h("footer", close && button("", "Cancel", close), submit));
}

// A field that takes `value` from outside only while nobody is typing in it.
export function Field({ tag = "input", label, value = "", ...props }) {
  const field = useRef();
  useLayoutEffect(() => {
    if (document.activeElement !== field.current) field.current.value = value;
  }, [value]);
  const control = h(tag, { ref: field, autocomplete: "off", ...props });
  return label ? h("label", h("span", label), control) : control;
}

// A field that suggests entities' names.
export function NameField({ value, ...props }) {
  const [list] = useState(() => crypto.randomUUID());
  const [typed, setTyped] = useState("");
  const [names, setNames] = useState([]);
  useEffect(() => {
    const timer = typed && setTimeout(() => get("names", { q: typed }).then((found) => setNames(found.names), () => {}), 150);
    return () => clearTimeout(timer);
  }, [typed]);
  const field = h(Field, { list, value, onInput: ({ target }) => setTyped(target.value), ...props });
  return [field, h("datalist", { id: list }, names.map((name) => h("option", { value: name })))];
}

// Gives a function that calls `work` once it has not been called for a moment.
export function useAfterTyping(work, milliseconds = 150) {
  const timer = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);
  return ({ target }) => {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => work(target.value), milliseconds);
  };
}

// Gives a ref, and a function to call with a way of finding an element. Until the person acts again, the focus then
// goes there whenever the element that had it has left the page.
export function useRefocus() {
  const find = useRef();
  useLayoutEffect(() => void (document.activeElement === document.body && find.current?.()?.focus({ preventScroll: true })));
  useLayoutEffect(() => {
    const stop = () => (find.current = null);
    addEventListener("pointerdown", stop);
    return () => removeEventListener("pointerdown", stop);
  }, []);
  return [useRef(), (finder) => (find.current = finder)];
}

// Puts the id of the entity that is shown in the address, so that it is still the same one after a rename.
export function useEntityAddress(entity) {
  useLayoutEffect(() => {
    const { name, entityId } = place.get().params;
    if (entity && (entity.name !== name || entity.entityId !== entityId)) amend({ name: entity.name, entityId: entity.entityId });
  }, [entity]);
}

// Listens for single keys, unless a person is typing or a dialog is open.
export function useKeys(onKey) {
  const latest = useRef();
  latest.current = onKey;
  useLayoutEffect(() => {
    function listen(event) {
      const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea");
      if (!isTaken && !document.querySelector("dialog, .lost")) latest.current(event);
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}
