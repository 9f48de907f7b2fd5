// Commits, newest first, grouped by the run that made them.

import { preview } from "./acting.js";
import { Changes } from "./changes.js";
import { Field, NameField, Time, button, client, count, empty, h, heading, waiting } from "./parts.js";
import { amend, href, useOfVisit } from "./place.js";
import { get, useGet } from "./server.js";

export function Timeline({ params, overview }) {
  const { entity, client, run, since, until } = params;
  const filters = { entity, client, run, since, until };
  const [most, setMost] = useOfVisit(JSON.stringify(filters), 30);
  const [shown] = useOfVisit("shown", {});
  const { data, error } = useGet("timeline", { ...filters, most }, () => (scrollY > 0 && shown.last ? { reach: shown.last } : {}));
  shown.last = data?.commits.at(-1)?.commit;
  const isGuessed = entity && data?.entity && data.entity !== entity;
  return h(
    "",
    heading("Timeline", "Every change, who made it and why."),
    form(filters, overview.clients),
    isGuessed && h("p.muted.meant", "Changes to ", h("strong", data.entity)),
    data ? h(".runs", cards(data.commits, data.entity)) : waiting(error),
    data?.commits.length === 0 && empty("No change matches", h("p.muted", "Try fewer filters.")),
    data?.more && button(".wide", "Show older changes", () => setMost(data.commits.length + 30)),
  );
}

function form(filters, clients) {
  const onChange = ({ target }) => amend({ [target.name]: target.value.trim() });
  // A year passes through 0002, 0020 and 0202 while it is typed.
  const onDate = (event) => event.target.value.startsWith("0") || onChange(event);
  const date = (label, name) => h(Field, { label, name, type: "date", max: "9999-12-31", value: filters[name], onChange: onDate });
  const options = [...new Set(["", ...clients, filters.client ?? ""])].map((value) => h("option", { key: value, value }, value ? client(value) : "Any"));
  return h(
    ".filters",
    h(NameField, { label: "Entity", name: "entity", placeholder: "Any", value: filters.entity, onChange }),
    h("label", h("span", "Client"), h("select", { name: "client", value: filters.client ?? "", onChange }, options)),
    h(Field, { label: "Run", name: "run", placeholder: "Any", value: filters.run, onChange }),
    date("From", "since"),
    date("To", "until"),
    Object.values(filters).some(Boolean) && h("a", { href: href("timeline") }, "Clear"),
  );
}

// One flat list, so that a commit keeps its element however the runs around it grow.
function cards(commits, entity) {
  const runs = [];
  for (const commit of commits) {
    if (commit.run && runs.at(-1)?.[0].run === commit.run) runs.at(-1).push(commit);
    else runs.push([commit]);
  }
  return runs.flatMap((run) =>
    run.map((commit, at) => h(`article.run${at === 0 ? ".first" : ""}${at === run.length - 1 ? ".last" : ""}`, { key: commit.commit }, at === 0 && who(run), card(commit, entity))),
  );
}

function who(commits) {
  const { run, author, time } = commits[0];
  const real = commits.filter(({ total }) => total);
  const isReverted = real.length > 0 && real.every(({ reverted }) => reverted);
  const revert = () => preview({ title: `Revert all that run ${run} wrote?`, verb: "Revert run", action: "revert", params: { run } });
  return h(
    ".who",
    h("strong", client(commits[0].client)),
    run && h("a.chip.run-id", { href: href("timeline", { run }), title: "Show only this run" }, `run ${run}`),
    h("span.muted", author, " · ", h(Time, { iso: time }), commits.length > 1 && ` · ${count(commits.length, "change")}`),
    isReverted ? h("span.chip.retracted", "reverted") : run && real.length > 0 && button(".quiet.revert-run", "Revert run", revert),
  );
}

function card(entry, entity) {
  const { commit, subject, reason, total, reverted, left } = entry;
  const revert = () => preview({ title: `Revert “${subject}”?`, verb: "Revert", action: "revert", params: { commit } });
  const partly = left.length > 0 && h("span.chip.tentative", "partly reverted");
  const tool = reverted ? h("span.chip.retracted", "reverted") : [partly, total > 0 && button(".quiet.revert", "Revert", revert)];
  return h(
    `.commit${reverted ? ".reverted" : ""}`,
    h(".summary", h("span.subject", subject), h("code.muted", { title: commit }, commit.slice(0, 8)), tool),
    reason && h("p.reason", reason),
    partly && h("p.warning.left", `Its revert left this as it was: ${left.join("; ")}`),
    h(Changes, { id: `${commit} ${entity}`, first: entry, more: (params) => get("commit", { commit, ...params }) }),
  );
}
