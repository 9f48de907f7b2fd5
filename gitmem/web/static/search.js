// Ranked search, and with no query every entity by name.

import { button, empty, entityLink, h, heading, problem, typeChip } from "./parts.js";
import { get, href } from "./server.js";

export async function search({ q = "" }) {
  const results = h("");
  const input = h("input.query", { type: "search", value: q, placeholder: "Ask a question, or type a name", ariaLabel: "Search" });
  let typing;

  function cards({ entities, next }) {
    const rows = entities.map(({ name, type, texts }) => h(".result", h(".title", entityLink(name), typeChip(type)), texts.map((text) => h("p.muted", text))));
    const rest = async (self) => self.replaceWith(...cards(await get("search", { from: next })));
    return next ? [...rows, button(".quiet", "Show more", rest)] : rows;
  }

  async function find() {
    const asked = input.value;
    let content;
    try {
      const found = await get("search", { q: asked });
      content = found.entities.length ? h(".card.rows", cards(found)) : empty("Nothing matches", h("p.muted", "Guesses are not searched. They are under Review."));
    } catch (error) {
      content = problem(error);
    }
    if (asked === input.value) results.replaceChildren(content);
  }

  input.oninput = () => {
    history.replaceState(null, "", href("search", { q: input.value }));
    clearTimeout(typing);
    typing = setTimeout(find, 150);
  };
  await find();
  return h("", { onshown: () => input.focus(), onnews: () => input.value && find() }, heading("Search", "Ranked as it is for agents, best first."), input, results);
}
