// Commits, newest first, grouped by the run that made them.

import { button, changes, count, empty, h, heading, preview, problem, when } from "./parts.js";
import { get, href } from "./server.js";

const CLIENTS = { cli: "Shell", editor: "Hand edit", ui: "This page" };

export async function timeline(params, overview) {
  const filters = { entity: params.entity, client: params.client, since: params.since, until: params.until };
  const list = h(".runs");
  const cards = new Map(); // by commit, so that what has been unfolded stays so
  let commits = [];
  let more = false;

  function draw() {
    const runs = [];
    for (const commit of commits) {
      if (commit.run && runs.at(-1)?.[0].run === commit.run) runs.at(-1).push(commit);
      else runs.push([commit]);
      if (!cards.has(commit.commit)) cards.set(commit.commit, card(commit));
    }
    list.replaceChildren(...runs.map((run) => group(run, cards)), more ? button(".wide", "Show older changes", older) : "");
    if (!commits.length) list.append(empty("No change matches", h("p.muted", "Try fewer filters.")));
  }

  async function older() {
    const page = await get("timeline", { ...filters, after: commits.at(-1).commit });
    [commits, more] = [[...commits, ...page.commits], page.more];
    draw();
  }

  async function newest() {
    try {
      const page = await get("timeline", filters);
      const joint = commits.findIndex(({ commit }) => commit === page.commits.at(-1)?.commit);
      const kept = joint < 0 ? [] : commits.slice(joint + 1);
      [commits, more] = [[...page.commits, ...kept], kept.length ? more : page.more];
      draw();
    } catch (error) {
      list.replaceChildren(problem(error));
    }
  }

  await newest();
  return h("", { onnews: newest }, heading("Timeline", "Every change, who made it and why."), form(filters, overview.clients), list);
}

function form(filters, clients) {
  const onchange = ({ target }) => (location.hash = href("timeline", { ...filters, [target.name]: target.value }));
  const input = (label, name, type, placeholder = "") => h("label", h("span", label), h("input", { name, type, placeholder, onchange, value: filters[name] ?? "" }));
  const options = ["", ...clients].map((value) => h("option", { value, selected: value === (filters.client ?? "") }, value ? client(value) : "Any"));
  return h(
    ".filters",
    input("Entity", "entity", "text", "Any"),
    h("label", h("span", "Client"), h("select", { name: "client", onchange }, options)),
    input("From", "since", "date"),
    input("To", "until", "date"),
    Object.values(filters).some(Boolean) && h("a", { href: href("timeline") }, "Clear"),
  );
}

export const client = (name) => (name === null ? "Stock git" : Object.hasOwn(CLIENTS, name) ? CLIENTS[name] : name);

function group(commits, cards) {
  const { run, author, time } = commits[0];
  const revert = () => preview(`Revert all that run ${run} wrote?`, "Revert run", "revert", { run }, "Reverted the run");
  return h(
    "article.run",
    h(
      ".who",
      h("strong", client(commits[0].client)),
      h("span.muted", author, " · ", when(time), commits.length > 1 && ` · ${count(commits.length, "change")}`),
      run && commits.some(({ total }) => total) && button(".quiet.revert-run", "Revert run", revert),
    ),
    commits.map(({ commit }) => cards.get(commit)),
  );
}

function card(entry) {
  const { commit, subject, reason, total } = entry;
  const revert = () => preview(`Revert “${subject}”?`, "Revert", "revert", { commit }, "Reverted");
  return h(
    ".commit",
    h(".summary", h("span.subject", subject), h("code.muted", { title: commit }, commit.slice(0, 8)), total > 0 && button(".quiet.revert", "Revert", revert)),
    reason && h("p.reason", reason),
    changes(entry, commit),
  );
}
