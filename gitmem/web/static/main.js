// The frame around the views.

import { Previews, act } from "./acting.js";
import { Agent } from "./agent.js";
import { Browse } from "./browse.js";
import { Entity } from "./entity.js";
import { Graph } from "./graph.js";
import { useLayoutEffect } from "./hooks.module.js";
import { Time, button, count, empty, h, problem, toast, useKeys, waiting } from "./parts.js";
import { amend, go, href, place, scrolled } from "./place.js";
import { render } from "./preact.module.js";
import { Review } from "./review.js";
import { Search } from "./search.js";
import { announce, get, lost, post, purges, useGet, warnings, watch } from "./server.js";
import { applyTheme, theme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { Toast } from "./toast.js";
import { Told } from "./told.js";

const VIEWS = { timeline: Timeline, review: Review, search: Search, browse: Browse, graph: Graph, agent: Agent, told: Told, entity: Entity };
const LABELS = { timeline: "Timeline", review: "Review", search: "Search", browse: "Browse", graph: "Graph", agent: "Agent’s view", told: "Sessions" };
const FOR_ANY_SCOPE = ["agent", "told"]; // an agent gets other scopes' facts before its own has any

function Page() {
  const { view, params, visit } = place.use();
  const { data: overview, error } = useGet("overview");
  const [gone, uncommitted] = [lost.use(), warnings.use()];
  const isHere = overview && overview.scope === params.scope?.normalize();

  // Every address names its scope, so that no link or action can come to mean another.
  useLayoutEffect(() => void (params.scope || get("overview").then(({ scope }) => amend({ scope }), () => {})), [visit, gone]);
  useLayoutEffect(() => scrollTo(0, scrolled.get(visit) ?? 0), [visit]);
  useKeys((event) => {
    if (event.key !== "/") return;
    event.preventDefault();
    view === "search" ? document.querySelector("input.query")?.focus() : go("search");
  });

  let content = waiting(error);
  if (isHere) {
    const View = Object.hasOwn(VIEWS, view) ? VIEWS[view] : Timeline;
    const isEmpty = overview.deleted || !overview.exists;
    content = isEmpty && !FOR_ANY_SCOPE.includes(view) ? nothingYet(overview) : h(View, { key: `${visit} ${purges}`, params, overview });
  }
  return [
    h("aside", error ? h(SidebarWithoutScope) : h(Sidebar, { view, overview, isLost: Boolean(gone) }), h(Toast)),
    h(
      ".stage",
      gone && h(".lost", problem(gone), h("p.muted", "What is below may be out of date.")),
      uncommitted.length > 0 && h(".uncommitted", h(".notice", h("strong", "Not in memory, so not shown below:"), uncommitted.map((text) => h("p", text)))),
      h("main", content),
    ),
    h(Previews),
  ];
}

// The address names a scope that cannot be opened, so the links lead to the default one.
function SidebarWithoutScope() {
  const { data } = useGet("overview", { scope: "" });
  return h(Sidebar, { view: null, overview: data, isElsewhere: true });
}

function Sidebar({ view, overview, isLost, isElsewhere }) {
  const isDark = theme.use() === "dark";
  const { scope, scopes = [], waiting: open, drafts = [] } = overview ?? {};
  document.title = scope ? `${scope} · gitmem` : "gitmem";
  const onChange = ({ target }) => go(view in LABELS ? view : "timeline", { scope: target.value });
  const options = [isElsewhere && h("option", { value: "" }, "Choose one"), scopes.map((name) => h("option", { key: name, value: name }, name))];
  const link = ([name, label]) =>
    h("a", { href: href(name, { scope }), "aria-current": name === view ? "page" : null }, label, name === "review" && open > 0 && h("span.badge", open.toLocaleString()));
  return [
    h(".brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "gitmem"),
    h("label.scope", h("span", "Scope"), h("select", { id: "scopes", "aria-label": "Scope", value: isElsewhere ? "" : scope, onChange }, options)),
    h("nav", Object.entries(LABELS).map(link)),
    drafts.length > 0 && h(".drafts", h("span.muted", "Unsaved drafts"), drafts.map((draft) => h("a", { href: href("entity", { ...draft, scope }) }, draft.name))),
    h("", { id: "sync" }, isLost ? state("failed", "Not connected") : overview && !isElsewhere && syncStatus(overview)),
    button(".quiet", isDark ? "Light theme" : "Dark theme", () => applyTheme((localStorage.theme = isDark ? "light" : "dark")), { id: "theme", key: "theme" }),
  ];
}

const state = (kind, ...text) => h(".remote", h(`span.dot.${kind}`), ...text);

function syncStatus({ exists, entities, remotes }) {
  if (!exists) return state("unknown", "Not created yet");
  const each = remotes.map(({ remote, ahead, behind, last_sync, last_error }) => {
    const words = [last_error && "failed", ahead && `${ahead.toLocaleString()} to push`, behind && `${behind.toLocaleString()} to merge`].filter(Boolean);
    const when = last_sync ? ["Synced ", h(Time, { iso: last_sync })] : "Never synced";
    return h("", state(last_error ? "failed" : words.length ? "pending" : "level", h("strong", remote), ` ${words.join(", ") || "in step"}`), h(".muted", when), last_error && h(".muted", last_error));
  });
  return [h(".muted", count(entities, "entity", "entities")), each.length ? [each, button("", "Sync now", syncNow)] : state("unknown", "On this machine only")];
}

async function syncNow() {
  const { received, sent, errors } = await post("sync").finally(announce);
  toast.set({ text: errors[0] ?? `Received ${count(received, "commit")} and sent ${sent.toLocaleString()}`, notes: errors.slice(1), isError: errors.length > 0 });
}

function nothingYet({ scope, scopes, deleted }) {
  const step = (text, command) => h(".step", h("p", text), h("pre", command));
  if (deleted) return empty(`The scope ${scope} is deleted`, h("p.muted", "Nothing of it is lost."), h(".step", button(".primary", "Bring it back", () => act("restore_scope"))));
  const others = scopes.filter((name) => name !== scope);
  return empty(
    "Nothing is remembered here yet",
    h("p.muted", "What an agent saves will appear on this page as it happens. ", h("a", { href: href("agent") }, "See what an agent gets already")),
    others.length > 0 && h("p.tools", "Other scopes:", others.map((name) => h("a", { href: href("timeline", { scope: name }) }, name))),
    step("Connect an agent", "gitmem install claude-code"),
    step("Bring in another server's memory, or a folder of notes", "gitmem import memory.jsonl"),
    step("Or save a first fact yourself", 'gitmem remember "We deploy on Tuesdays"'),
  );
}

render(h(Page), document.getElementById("page"));
watch();
