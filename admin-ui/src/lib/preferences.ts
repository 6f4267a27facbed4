// The language and the theme. They belong to the browser, not to the account, since the login page
// needs them too.

export type Language = "en" | "zh-CN";
export type Theme = "light" | "dark";

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const changed = new Set<() => void>();

// A browser may be set to refuse storage. A choice then lasts as long as the page.
const chosen = new Map<string, string | null>();

function recall(key: string): string | null {
  if (!chosen.has(key)) {
    try {
      chosen.set(key, localStorage.getItem(key));
    } catch {
      chosen.set(key, null);
    }
  }
  return chosen.get(key) ?? null;
}

function choose(key: string, value: string) {
  chosen.set(key, value);
  try {
    localStorage.setItem(key, value);
  } catch {
    // See `chosen`.
  }
  apply();
}

function apply() {
  document.documentElement.lang = language();
  document.documentElement.dataset.theme = theme();
  for (const listener of changed) listener();
}

export function language(): Language {
  return (recall("language") ?? navigator.language).startsWith("zh") ? "zh-CN" : "en";
}

export function theme(): Theme {
  const choice = recall("theme");
  return (choice === null ? darkSystem.matches : choice === "dark") ? "dark" : "light";
}

export const toggleLanguage = () => choose("language", language() === "en" ? "zh-CN" : "en");
export const toggleTheme = () => choose("theme", theme() === "dark" ? "light" : "dark");

/** Calls `listener` now and at each change. */
export function watchPreferences(listener: () => void) {
  changed.add(listener);
  darkSystem.onchange = apply;
  apply();
}

/**
 * Picks the reader's language. Both wordings stand where they are used, so neither can be missing or
 * go stale unseen. Call it while rendering, never at a module's top level.
 */
export function t<T>(english: T, chinese: T): T {
  return language() === "en" ? english : chinese;
}
