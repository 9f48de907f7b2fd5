// The frame around the views, and keeping both up to date.

import { entity } from "./entity.js";
import { graph } from "./graph.js";
import { button, count, empty, h, problem, toast, when } from "./parts.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { get, href, post, route } from "./server.js";
import { timeline } from "./timeline.js";

const VIEWS = { timeline, review, search, graph, entity };
const LABELS = { timeline: "Timeline", review: "Review", search: "Search", graph: "Graph" };
const byId = (id) => document.getElementById(id);

let latest = 0;
let shown;

async function show() {
  const turn = ++latest;
  const { view, params } = route();
  let content;
  try {
    const overview = await get("overview");
    if (turn !== latest) return;
    frame(view, overview);
    content = overview.deleted || !overview.exists ? nothingYet(overview) : await (Object.hasOwn(VIEWS, view) ? VIEWS[view] : timeline)(params, overview);
  } catch (error) {
    content = problem(error);
  }
  if (turn !== latest) return;
  if (shown?.address !== location.hash) scrollTo(0, 0);
  shown?.onleave?.();
  byId("view").replaceChildren(content);
  shown = Object.assign(content, { address: location.hash });
  content.onshown?.();
}

// A view that a person may be typing in, or has scrolled far into, knows best how to take in news.
async function refresh() {
  if (!shown?.onnews) return show();
  const overview = await get("overview");
  frame(route().view, overview);
  await (overview.deleted ? show() : shown.onnews());
}

function frame(view, overview) {
  document.title = `${overview.scope} · gitmem`;
  byId("scopes").replaceChildren(...overview.scopes.map((name) => h("option", { value: name, selected: name === overview.scope }, name)));
  byId("nav").replaceChildren(
    ...Object.entries(LABELS).map(([name, label]) =>
      h("a", { href: href(name), ariaCurrent: name === view ? "page" : null }, label, name === "review" && overview.waiting > 0 && h("span.badge", overview.waiting.toLocaleString())),
    ),
  );
  const remotes = overview.remotes.map(({ remote, ahead, behind, last_sync, last_error }) => {
    const distance = [ahead && `${ahead.toLocaleString()} to push`, behind && `${behind.toLocaleString()} to merge`].filter(Boolean).join(", ");
    return h(
      ".remote",
      h("", h(`span.dot.${last_error ? "failed" : distance ? "pending" : "level"}`), h("strong", remote), ` ${last_error ? "failed" : distance || "in step"}`),
      h(".muted", last_error ?? (last_sync ? ["Synced ", when(last_sync)] : "Never synced")),
    );
  });
  const where = remotes.length ? [...remotes, button("", "Sync now", syncNow)] : [h(".remote", h("span.dot"), "On this machine only")];
  byId("sync").replaceChildren(h(".muted", count(overview.entities, "entity", "entities")), ...where);
}

async function syncNow() {
  const { received, sent, errors } = await post("sync");
  toast(errors[0] ?? `Received ${count(received, "commit")} and sent ${sent.toLocaleString()}`);
  await refresh();
}

function nothingYet({ scope, scopes, deleted }) {
  const step = (text, command) => h(".step", h("p", text), h("pre", command));
  if (deleted) return empty(`The scope ${scope} is deleted`, step("Nothing of it is lost. To bring it back:", `gitmem scope restore ${scope}`));
  const others = scopes.filter((name) => name !== scope);
  return empty(
    "Nothing is remembered here yet",
    h("p.muted", "What an agent saves will appear on this page as it happens."),
    others.length > 0 && h("p.tools", "Other scopes:", others.map((name) => h("a", { href: href("timeline", { scope: name }) }, name))),
    step("Connect an agent", "gitmem install claude-code"),
    step("Bring in another server's memory, or a folder of notes", "gitmem import memory.jsonl"),
    step("Or save a first fact yourself", 'gitmem remember "We deploy on Tuesdays"'),
  );
}

async function watch(last) {
  let now = last;
  try {
    now = document.hidden && last ? last : JSON.stringify(await get("pulse"));
    if (now !== last) await (last && last !== "lost" ? refresh() : show());
  } catch (error) {
    if (last !== "lost") await (last ? toast(`${error.message} ${error.hint ?? ""}`) : show());
    now = "lost";
  }
  setTimeout(watch, 1000, now);
}

function applyTheme(chosen) {
  const theme = chosen ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
  shown?.ontheme?.();
}

byId("theme").onclick = () => applyTheme((localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark"));
byId("scopes").onchange = ({ target }) => (location.hash = href(route().view in LABELS ? route().view : "timeline", { scope: target.value }));
matchMedia("(prefers-color-scheme: dark)").onchange = () => applyTheme(localStorage.theme);
addEventListener("hashchange", show);
addEventListener("changed", () => refresh().catch((error) => toast(error.message)));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select") || document.querySelector("dialog")) return;
  if (event.key === "/") {
    event.preventDefault();
    location.hash = href("search");
    document.querySelector("input[type=search]")?.focus();
  } else {
    shown?.onkey?.(event);
  }
});
applyTheme(localStorage.theme);
watch();
