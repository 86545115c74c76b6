// Routing by URL fragment, such as #topic=cat&photo=17, so that the server and a static site have the same routes.

/**
 * @typedef {object} Route The property names are the documented fragment parameters.
 * @property {string} [focus] The id of the topic at the center of the network.
 * @property {string} [search] A query, whose results are shown.
 * @property {string} [tag] A tag, whose photos are shown.
 * @property {string} [within] With `tag`, the id of a topic to which the photos are restricted.
 * @property {string} [topic] The id of the open topic.
 * @property {string} [view] "rank" or "cluster" for a gallery. Any other value shows the disk.
 * @property {string} [cluster] With `topic`, the id of a cluster, whose photos are shown.
 * @property {string} [pick] With `topic`, the id of a pick, whose represented photos are shown.
 * @property {string} [more] The number of times that a gallery was extended.
 * @property {string} [photo] The id of the open photo.
 * @property {string} [size] "large" enlarges the photo to the window.
 * @property {string} [page] "build" shows the build report, and "edits" the list of edits.
 * @property {string} [at] The disk's serialized transform after a drag.
 */

/** @returns {Route} */
export const getCurrentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Return the URL fragment of `route`, including the "#". @param {Route} route */
export function formatRoute(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
}

/**
 * Return a string that is equal for routes that differ only in `ignoredParameters` and `at`.
 * @param {Route} route @param {...(keyof Route)} ignoredParameters
 */
export function getRouteKey(route, ...ignoredParameters) {
  const entries = Object.entries(route).filter(([name]) => ![...ignoredParameters, "at"].includes(name));
  return formatRoute(Object.fromEntries(entries.sort()));
}

/** Add a history entry for `route`, and start rendering it before the next input event. @param {Route} route */
export function navigateTo(route) {
  if (formatRoute(route) === formatRoute(getCurrentRoute())) return;
  // Assigning `location.hash` would queue the event, and a browser can process further key presses first.
  history.pushState(null, "", formatRoute(route));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Change the URL of the current history entry without rendering. @param {Route} route */
export function replaceRoute(route) {
  history.replaceState(history.state, "", formatRoute(route));
}

/** Mark the current history entry as visited, and return whether it already was, as after Back or Forward. */
export function markEntryVisited() {
  const wasVisited = Boolean(history.state?.isVisited);
  if (!wasVisited) history.replaceState({ isVisited: true }, "");
  return wasVisited;
}
