// The search box: it suggests topics while the user types, and submits any other text as a search for photos.

import { createElement, getElement, setChildren } from "./dom.js";
import { formatRoute, getCurrentRoute } from "./route.js";
import { searchTopics } from "./topic-search.js";
import { focusView } from "./view-position.js";
import { createMatchLink } from "./views/components.js";

/** @import { ApiClient } from "./api-client.js" */

const input = /** @type {HTMLInputElement} */ (getElement("search input"));
const resultList = getElement("#search-results");
let activeOptionIndex = 0;

/** @param {() => Promise<ApiClient>} getClient */
export function initSearch(getClient) {
  let pendingSearch = Promise.resolve();
  const startSearch = () => {
    pendingSearch = getClient()
      .then(runSearch)
      .catch((error) => showResults([createElement("p", {}, error.message)]));
  };
  input.addEventListener("input", startSearch);
  input.addEventListener("focus", startSearch);
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", () => showResults([]));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    // A key that is pressed before the suggestions arrive applies to them once they do.
    if (event.key === "Enter") pendingSearch.then(() => resultList.querySelectorAll("a")[activeOptionIndex]?.click());
    else if (event.key === "ArrowDown") pendingSearch.then(() => activateOption(activeOptionIndex + 1));
    else if (event.key === "ArrowUp") pendingSearch.then(() => activateOption(activeOptionIndex - 1));
    else if (event.key === "Escape") cancelSearch();
    else return;
    event.preventDefault();
  });
  // By default, mousedown blurs the input, which would close the list before the click.
  resultList.addEventListener("mousedown", (event) => event.preventDefault());
  resultList.addEventListener("click", () => input.blur());
  addEventListener("hashchange", showCurrentQuery);
  showCurrentQuery();
}

/** Clear the text, or return the focus to the view if there is none. */
function cancelSearch() {
  if (!input.value) focusView();
  input.value = "";
  showResults([]);
}

function showCurrentQuery() {
  if (document.activeElement !== input) input.value = getCurrentRoute().search ?? "";
}

/** @param {ApiClient} client */
async function runSearch(client) {
  const query = input.value.trim();
  const matches = await searchTopics(client, query);
  if (query !== input.value.trim()) return; // A later call has superseded this one.
  if (!query || document.activeElement !== input) return showResults([]);
  const options = matches.map((match) => createMatchLink(client, match));
  if (!client.isStaticSite) {
    // Enter follows the first option. Only a whole name precedes this one, because `cub` may be a tag beside `cuba`.
    const href = formatRoute({ search: query });
    const option = createElement("a", { class: "topic-link", href }, `Search photos for “${query}”`);
    options.splice(matches[0]?.isWholeName ? 1 : 0, 0, option);
  }
  for (const [index, option] of options.entries()) {
    Object.assign(option, { id: `search-result-${index}`, role: "option", tabIndex: -1 });
  }
  showResults(options.length ? options : [createElement("p", {}, "No topic has this name or tag.")]);
}

/** Show `children` in the result list, or hide the list if there are none. @param {HTMLElement[]} children */
function showResults(children) {
  setChildren(resultList, children);
  resultList.hidden = !children.length;
  input.ariaExpanded = String(!resultList.hidden);
  activateOption(0);
}

/** Highlight the option at `requestedIndex`, clamped to the list. @param {number} requestedIndex */
function activateOption(requestedIndex) {
  const options = [...resultList.querySelectorAll("a")];
  activeOptionIndex = Math.max(0, Math.min(requestedIndex, options.length - 1));
  for (const [index, option] of options.entries()) option.ariaSelected = String(index === activeOptionIndex);
  options[activeOptionIndex]?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", options[activeOptionIndex]?.id ?? "");
}
