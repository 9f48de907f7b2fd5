// Asking the server, and the address of the page: #/view?scope=…&name=…

const token = new URLSearchParams(location.search).get("token") ?? "";

export function route() {
  const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
  return { view: path || "timeline", params: Object.fromEntries(new URLSearchParams(query)) };
}

function given(params) {
  return Object.fromEntries(Object.entries({ scope: route().params.scope, ...params }).filter(([, value]) => value));
}

export function href(view, params = {}) {
  return `#/${view}?${new URLSearchParams(given(params))}`;
}

async function ask(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, headers: { "X-Gitmem-Token": token } });
  } catch {
    throw Object.assign(new Error("gitmem is not running."), { hint: "Start `gitmem ui` again, and open the address that it prints." });
  }
  if (response.ok) return response.json();
  const text = await response.text();
  const { cause, hint } = text.startsWith("{") ? JSON.parse(text) : { cause: text };
  throw Object.assign(new Error(cause), { hint });
}

export const get = (name, params) => ask(`${name}?${new URLSearchParams(given(params))}`);
export const post = (name, params) => ask(name, { method: "POST", body: JSON.stringify(given(params)) });
