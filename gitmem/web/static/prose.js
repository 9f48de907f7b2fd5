// Notes and facts, from the trees of plain values that the server makes of their Markdown.

import { h } from "./parts.js";
import { href, place } from "./place.js";

const TAGS = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong s sup hr br table thead tbody tr th td".split(" "));

export function prose(nodes) {
  return nodes.map((node) => {
    if (typeof node === "string") return node;
    const { tag, entity, here, heading, start, footnote } = node;
    const children = node.children.length ? prose(node.children) : null;
    if (tag === "task") return h("input.task", { type: "checkbox", checked: node.done, disabled: true });
    if (entity || here) return h("a", { href: href("entity", { ...(here ? place.get().params : { name: entity }), heading }) }, children);
    if (/^(https?:\/\/|mailto:)/i.test(node.href)) {
      return h("a.outside", { href: node.href, title: node.href, target: "_blank", rel: "noreferrer noopener" }, children);
    }
    if (tag === "a") return h("span.broken", { title: "This leads nowhere" }, children);
    return h(TAGS.has(tag) ? tag : "span", { start, "data-footnote": footnote }, children);
  });
}

// Finds what a link's "#…" means: a heading, however its spaces are written, or with "^" a footnote or a marked block.
export function findHeading(within, written) {
  const bare = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const all = (selector) => [...within.querySelectorAll(selector)];
  if (!written.startsWith("^")) return all("h1, h2, h3, h4, h5, h6").find((one) => bare(one.textContent) === bare(written.split("#").at(-1)));
  return all("p, li").find((one) => `^${one.dataset.footnote}` === written || one.textContent.trimEnd().endsWith(` ${written}`));
}
