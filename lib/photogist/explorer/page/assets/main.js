// Entry point: renders the route in the URL, and renders it again when the lake changes.

import { createClient } from "./api-client.js";
import { NotFoundError, watchStatus } from "./connection.js";
import { createButton, createElement, createMessage, getElement, updateChildren } from "./dom.js";
import { initEditing } from "./editing/commands.js";
import { closePhoto, listAdjacentRoutes, setPhotoSequence, stepPhoto } from "./photo-stepper.js";
import { formatRoute, getCurrentRoute, markEntryVisited, replaceRoute } from "./route.js";
import { initSearch } from "./search.js";
import { initTheme } from "./theme.js";
import { showToast } from "./toast.js";
import { resolveTopicNames } from "./topic-search.js";
import { renderWithPosition } from "./view-position.js";
import { createBuildView } from "./views/build.js";
import { createEditsView } from "./views/edits.js";
import { createNetworkView } from "./views/network.js";
import { createResultsView } from "./views/results.js";
import { createTopicView } from "./views/topic.js";

/** @import { ApiClient } from "./api-client.js" */
/** @import { Route } from "./route.js" */
/** @import { View } from "./views/components.js" */

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  "/": () => getElement("search input").focus(),
  ArrowLeft: () => stepPhoto(-1),
  ArrowRight: () => stepPhoto(1),
  Escape: closePhoto,
};

const main = getElement("main");
let clientPromise = createClient();
let renderCount = 0;
let isErrorShown = false;

/**
 * Render the route in the URL, or else the first of `fallbackRoutes` that exists.
 * @param {Route[]} fallbackRoutes
 */
async function renderRoute(fallbackRoutes = []) {
  const [renderId, requestedRoute, isRevisit] = [++renderCount, getCurrentRoute(), markEntryVisited()];
  main.ariaBusy = "true";
  const { route, view } = await loadView(requestedRoute, fallbackRoutes).catch((error) => ({
    route: requestedRoute,
    view: createErrorView(error),
  }));
  if (renderId !== renderCount) return; // A later call has superseded this one.
  if (route !== requestedRoute) replaceRoute(route);
  renderWithPosition(route, isRevisit, () => {
    view.onRender?.();
    setPhotoSequence(route, view.sequence);
    updateChildren(getElement("#overview"), [view.overview]);
    updateChildren(getElement("#panel"), view.panel);
    main.dataset.view = view.kind;
  });
  main.ariaBusy = "false";
  isErrorShown = view.kind === "error";
  document.title = `${view.title} · photogist`;
  getElement("#status-message").textContent = view.sequence?.title ?? view.title;
}

/** @param {Route} requestedRoute @param {Route[]} fallbackRoutes @returns {Promise<{ route: Route, view: View }>} */
async function loadView(requestedRoute, [fallbackRoute, ...otherRoutes]) {
  const client = await clientPromise;
  const route = fallbackRoute ? requestedRoute : await resolveTopicNames(client, requestedRoute);
  updateNavigation(client, route);
  try {
    return { route, view: await createView(client, route) };
  } catch (error) {
    if (fallbackRoute && error instanceof NotFoundError) return loadView(fallbackRoute, otherRoutes);
    throw error;
  }
}

/** @param {ApiClient} client @param {Route} route @returns {Promise<View>} */
function createView(client, route) {
  if (route.page === "build") return createBuildView(client);
  if (route.page === "edits" && client.isEditable) return createEditsView(client, route);
  if (route.search !== undefined || route.tag !== undefined) return createResultsView(client, route);
  return route.topic === undefined ? createNetworkView(client, route) : createTopicView(client, route, route.topic);
}

/** @param {Error} error @returns {View} */
function createErrorView(error) {
  const isNotFound = error instanceof NotFoundError;
  const title = isNotFound ? "Not found" : "Something went wrong";
  const action = isNotFound
    ? createElement("a", { class: "button", href: formatRoute({}) }, "Back to topics")
    : createButton("Try again", () => reloadLake());
  return { kind: "error", title, panel: [createMessage(title, error.message, action)] };
}

/**
 * Show the header's links that apply to `client`, and mark the one for `route`.
 * @param {ApiClient} client @param {Route} route
 */
function updateNavigation(client, { page, topic, search, tag }) {
  const currentName = page ?? (topic === "_all" ? "all" : (search ?? tag) === undefined && "topics");
  getElement("#nav-all").hidden = !client.nodesById.get("_all")?.cover;
  getElement("#nav-edits").hidden = !client.isEditable;
  for (const link of getElement("header nav").children) {
    link.ariaCurrent = link.id === `nav-${currentName}` ? "page" : null;
  }
}

/**
 * Render the lake's current revision. If that lacks the open photo or topic, render the nearest view that it has.
 * @param {Route} [preferredFallback]
 */
function reloadLake(preferredFallback) {
  clientPromise = clientPromise.catch(() => null).then(createClient);
  const { photo, size, pick, cluster, ...galleryRoute } = getCurrentRoute();
  const parentRoutes = [{ ...galleryRoute, pick, cluster }, galleryRoute, preferredFallback ?? {}, {}];
  return renderRoute([...listAdjacentRoutes(), ...parentRoutes]);
}

/** @param {StatusResponse} status @param {boolean} isReconnected */
async function handleStatus(status, isReconnected) {
  const client = await clientPromise.catch(() => null);
  if (!client) {
    clientPromise = createClient();
    renderRoute();
  } else if (client.network.revision !== status.revision || client.isEditable !== status.editable) {
    await reloadLake();
    if (client.network.build_id !== status.build_id) showToast("A newer build has finished and is now shown.");
  } else if (isReconnected && isErrorShown) renderRoute();
}

/** @param {KeyboardEvent} event */
function handleShortcut(event) {
  const runShortcut = SHORTCUTS[event.key];
  if (!runShortcut || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target instanceof Element && event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  runShortcut();
}

initTheme();
initSearch(() => clientPromise);
initEditing(reloadLake);
addEventListener("hashchange", () => renderRoute());
addEventListener("keydown", handleShortcut);
watchStatus(handleStatus);
renderRoute();
