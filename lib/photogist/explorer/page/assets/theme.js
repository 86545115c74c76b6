// The color scheme: the system preference, unless the theme button overrides it.

import { getElement } from "./dom.js";

const STORAGE_KEY = "photogist-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function initTheme() {
  const rootStyle = document.documentElement.style;
  const dispatchThemeChange = () => dispatchEvent(new Event("themechange"));
  prefersDark.addEventListener("change", dispatchThemeChange);
  getElement("#theme-toggle").addEventListener("click", () => {
    const isDark = rootStyle.colorScheme ? rootStyle.colorScheme === "dark" : prefersDark.matches;
    rootStyle.colorScheme = isDark === prefersDark.matches ? (isDark ? "light" : "dark") : "";
    dispatchThemeChange();
    getLocalStorage()?.setItem(STORAGE_KEY, rootStyle.colorScheme);
  });
  rootStyle.colorScheme = getLocalStorage()?.getItem(STORAGE_KEY) ?? "";
}

/** Return `localStorage`, or null if the browser blocks it. An override then lasts until the page is reloaded. */
function getLocalStorage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
