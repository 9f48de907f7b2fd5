// The pieces that views are made of. Stored text only ever becomes text nodes.

import { get, href, post } from "./server.js";

// h("a.link", {href}, "text") makes an element. Empty children are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (number, noun, nouns = `${noun}s`) => `${number.toLocaleString()} ${number === 1 ? noun : nouns}`;
export const entityLink = (name, params) => h("a.entity", { href: href("entity", { name, ...params }) }, name);
export const heading = (title, about, ...tools) => h("header", h("", h("h1", title), about && h("p.muted", about)), h(".tools", tools));
export const section = (title, number, ...children) => h("section", h("h2", title, number ? h("span.count", number.toLocaleString()) : null), children);
export const empty = (title, ...children) => h(".empty", h("h2", title), children);
export const problem = (error) => h(".problem", h("strong", error.message), error.hint && h("p", error.hint));

// Disabled while its work runs, which ends in a message if it fails.
export function button(kind, label, work) {
  const element = h(`button${kind}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await work(element);
    } catch (error) {
      toast(`${error.message} ${error.hint ?? ""}`);
    }
    element.disabled = false;
  };
  return element;
}

export function hue(type) {
  let sum = 7;
  for (const character of type) sum = (sum * 31 + character.codePointAt(0)) % 1000003;
  return (sum * 137) % 360;
}

export function typeChip(type, shade = hue(type)) {
  const chip = h("span.chip.type", type);
  chip.style.setProperty("--hue", shade);
  return type && chip;
}

export function when(iso) {
  const date = new Date(iso);
  const minutes = Math.round((date - Date.now()) / 60000);
  const [amount, unit] = minutes > -60 ? [minutes, "minute"] : [Math.round(minutes / 60), "hour"];
  const recent = minutes > -1440 && minutes <= 0 && (minutes ? new Intl.RelativeTimeFormat("en").format(amount, unit) : "just now");
  const full = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h("time", { dateTime: iso, title: full }, recent || full);
}

const TAGS = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong s hr br table thead tbody tr th td".split(" "));

export function prose(nodes) {
  return nodes.map((node) => {
    if (typeof node === "string") return node;
    const children = prose(node.children);
    if (node.entity) return h("a", { href: href("entity", { name: node.entity }) }, children);
    if (/^(https?:\/\/|mailto:)/i.test(node.href)) {
      return h("a.outside", { href: node.href, title: node.href, target: "_blank", rel: "noreferrer noopener" }, children);
    }
    return node.tag === "a" ? h("span.broken", { title: "This leads nowhere" }, children) : h(TAGS.has(node.tag) ? node.tag : "span", children);
  });
}

const SIGNS = { "+": ["added", "+"], "-": ["removed", "−"], "~": ["altered", "~"] };

function change({ name, status, type, lines, more }) {
  return h(
    ".change",
    h(".title", entityLink(name), typeChip(type), status !== "changed" && h(`span.status.${status}`, status)),
    lines.map(([sign, text]) => h(`.line.${SIGNS[sign][0]}`, h("span.sign", SIGNS[sign][1]), h("span", text))),
    more > 0 && h(".line.muted", `and ${count(more, "more line")}`),
  );
}

// With a commit, the rest of a long list can be fetched.
export function changes({ changes: listed, total, next }, commit) {
  const left = total - (next ?? listed.length);
  const label = count(left, "more entity", "more entities");
  const rest = commit
    ? button(".quiet", `Show ${label}`, async (self) => self.replaceWith(changes(await get("commit", { commit, start: next }), commit)))
    : h("p.muted", `and ${label}`);
  return h(".changes", listed.map(change), left > 0 && rest);
}

export const notes = (outcome) => outcome.notes.length > 0 && h(".notice", outcome.notes.map((note) => h("p", note)));

let hiding;

export function toast(text, undone) {
  const element = document.getElementById("toast");
  const undo = undone && button(".link", "Undo", () => act("revert", { commit: undone.commit, scope: undone.scope }, "Undone"));
  element.replaceChildren(h("span", text), undo || "");
  element.classList.add("shown");
  clearTimeout(hiding);
  hiding = setTimeout(() => element.classList.remove("shown"), 6000);
}

export async function act(action, params, done) {
  const scope = params.scope ?? document.getElementById("scopes").value;
  const outcome = await post(action, params);
  toast(done, outcome.commit && { commit: outcome.commit, scope });
  dispatchEvent(new Event("changed"));
  return outcome;
}

// Shows what an action would do, and does it only if that is agreed to.
export async function preview(title, verb, action, params, done) {
  const outcome = await post(action, { ...params, preview: true });
  const about = outcome.total
    ? `${outcome.commits > 1 ? `That is ${count(outcome.commits, "commit")}. ` : ""}This changes ${count(outcome.total, "entity", "entities")} in one new commit, which can be undone too.`
    : "There is nothing left to change.";
  const agree = button(".primary", verb, async () => {
    await act(action, params, done);
    dialog.close();
  });
  const dialog = h(
    "dialog",
    { onclose: () => dialog.remove() },
    h("h2", title),
    h("p.muted", about),
    h(".body", changes(outcome), notes(outcome)),
    h("footer", button("", outcome.total ? "Cancel" : "Close", () => dialog.close()), outcome.total > 0 && agree),
  );
  document.body.append(dialog);
  dialog.showModal();
}
