// Light or dark: the system's choice, until a person makes one.

import { shared } from "./state.js";

const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = shared();

export function applyTheme(chosen) {
  document.documentElement.dataset.theme = chosen ?? (system.matches ? "dark" : "light");
  theme.set(document.documentElement.dataset.theme);
}

system.onchange = () => applyTheme(localStorage.theme);
applyTheme(localStorage.theme);
