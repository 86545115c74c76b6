// Components shared by several views.

import { createButton, createElement, createMutedText, createSection, formatCount, getElement } from "../dom.js";
import { formatRoute } from "../route.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Child } from "../dom.js" */
/** @import { Route } from "../route.js" */

/**
 * @typedef {object} View The content of a route.
 * @property {"network" | "topic" | "results" | "photo" | "enlarged-photo" | "page" | "error"} kind Selects the layout.
 * @property {string} title
 * @property {HTMLElement} [overview] If it is the element already displayed, it is not reattached.
 * @property {Child[]} panel
 * @property {import("../photo-stepper.js").PhotoSequence} [sequence]
 * @property {() => void} [onRender] Updates reused elements. It is not called if a later route supersedes this one.
 */

const MAX_LISTED_TAGS = 40;
const MAX_PREVIEW_PICKS = 6;
export const MAX_LISTED_NEIGHBORS = 12;

/**
 * Return a color whose hue is the topic's angle on the disk, so related topics have similar hues.
 * @param {TopicNode} node
 */
export function getTopicColor({ x, y }) {
  return x === null || y === null ? "#8a8f98" : `oklch(0.7 0.12 ${Math.round(Math.atan2(y, x) * 11.46) * 5})`;
}

/**
 * Return the route that focuses `node`, or that opens it if it has no position.
 * @param {TopicNode} node @returns {Route}
 */
export const getTopicRoute = (node) => (node.x === null ? { topic: node.topic_id } : { focus: node.topic_id });

/** Return the size of `node`, marked if the topic was inferred from pixels. @param {TopicNode} node */
export const formatTopicCaption = ({ photo_count, kind }) =>
  formatCount(photo_count, "photo") + (kind === "visual" ? " · visual" : "");

/** @param {TopicNode} node */
export const createKindNote = ({ kind }) =>
  kind === "visual" && createMutedText("A visual topic: a model grouped and named these photos by what they show.");

/** @param {Route} route */
export const getPhotoViewKind = (route) => (route.size === "large" ? "enlarged-photo" : "photo");

/** @param {Route} route */
export function createBackLink(route, label = "Back to the network") {
  const attributes = { class: "icon-button", href: formatRoute(route), "aria-label": label, title: label };
  return createElement("a", attributes, createElement("span", { class: "icon icon-back" }));
}

/** Return the number of pages of a list that `route` shows. @param {Route} route */
export const getPageCount = ({ more }) => 1 + (more ? Math.max(1, Number.parseInt(more, 10) || 1) : 0);

/** Create a link to `route` with one more page. @param {Route} route */
export function createMoreLink(route) {
  const href = formatRoute({ ...route, more: String(getPageCount(route)) });
  return createElement("p", { class: "list-footer" }, createElement("a", { class: "button", href }, "Show more"));
}

/** Create a scrolling container of tiles, with a button for keyboard users to skip them. @param {...Child} children */
export function createGallery(...children) {
  const skipButton = createButton("Skip to the details", () => getElement("#panel").focus(), { class: "button skip" });
  // Without `tabindex`, Firefox makes a scroll container a tab stop.
  return createElement("div", { class: "gallery", tabindex: "-1" }, skipButton, children);
}

/**
 * Create a titled section of `tiles`. If they are only a sample, `allRoute` shows all.
 * @param {string} title @param {Route | undefined} allRoute @param {string} className @param {Child[]} tiles
 */
export function createLinkedSection(title, allRoute, className, tiles) {
  const link = allRoute && createElement("a", { href: formatRoute(allRoute), "aria-description": title }, "See all");
  const heading = createElement("div", { class: "section-heading" }, createElement("h2", {}, title), link);
  return createElement("section", {}, heading, createElement("div", { class: className }, tiles));
}

/** @param {string} text */
export const createChip = (text) => createElement("span", {}, text);

/** @param {ApiClient} client @param {TopicNode} node */
function createCover(client, node) {
  const image = node.cover !== null && client.thumbnails.createImage(node.cover);
  const cover = createElement("span", { class: "cover" }, image);
  if (!image) cover.style.background = getTopicColor(node);
  return cover;
}

/** Create the cover, label and caption of `node`. @param {ApiClient} client @param {TopicNode} node */
export function createTopicSummary(client, node, caption = formatTopicCaption(node)) {
  const label = createElement("b", { title: node.label }, node.label);
  return [createCover(client, node), createElement("span", {}, label, createElement("small", {}, caption))];
}

/** @param {ApiClient} client @param {TopicNode} node @param {Route} route @param {string} [caption] */
export function createTopicLink(client, node, route = getTopicRoute(node), caption) {
  const children = createTopicSummary(client, node, caption);
  return createElement("a", { class: "topic-link", href: formatRoute(route) }, children);
}

/** @param {ApiClient} client @param {import("../topic-search.js").TopicMatch} match */
export function createMatchLink(client, { term, node }) {
  const caption = `${term === node.label ? "" : `tagged ${term} · `}${formatTopicCaption(node)}`;
  return createTopicLink(client, node, getTopicRoute(node), caption);
}

/**
 * @param {ApiClient} client @param {string} photoId @param {Route} baseRoute @param {string} title
 * @param {string} badgeText
 */
export function createTile(client, photoId, baseRoute, title, badgeText = "") {
  const href = formatRoute({ ...baseRoute, photo: photoId });
  const badge = badgeText && createElement("span", { class: "badge" }, badgeText);
  const image = client.thumbnails.createImage(photoId);
  return createElement(
    "a",
    { class: "tile", href, "aria-label": title, title, "data-photo-id": photoId },
    image,
    badge,
  );
}

/**
 * Mark the tile of the first of `photoIds` that `gallery` has. The mark stays after the photo is closed, so that the
 * focus returns to that tile.
 * @param {HTMLElement} gallery @param {...(string | undefined)} photoIds
 */
export function markCurrentTile(gallery, ...photoIds) {
  const tiles = [...gallery.querySelectorAll("a.tile")];
  const tileIds = tiles.map((tile) => tile.getAttribute("data-photo-id") ?? "");
  const currentId = photoIds.find((photoId) => photoId !== undefined && tileIds.includes(photoId));
  for (const [index, tile] of tiles.entries()) tile.ariaCurrent = String(tileIds[index] === currentId);
}

/** @param {ApiClient} client @param {PickDetails} pick @param {Route} baseRoute */
export function createPickTile(client, pick, baseRoute) {
  return createTile(client, pick.photo_id, baseRoute, `Pick ${pick.rank}: ${pick.reason}`, String(pick.rank));
}

/**
 * Create a grid of the top-ranked picks.
 * @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute
 */
export function createPreviewGrid(client, { picks }, baseRoute) {
  const tiles = picks.slice(0, MAX_PREVIEW_PICKS).map((pick) => createPickTile(client, pick, baseRoute));
  return createElement("div", { class: "preview-grid" }, tiles);
}

/**
 * Create the sections for the neighbors and the tags of `topic`.
 * @param {ApiClient} client @param {TopicResponse} topic @param {(node: TopicNode) => Route} getRoute
 */
export function createRelatedSections(client, topic, getRoute) {
  const neighborLinks = topic.neighbours
    .slice(0, MAX_LISTED_NEIGHBORS)
    .flatMap(({ topic_id }) => client.nodesById.get(topic_id) ?? [])
    .map((node) => createTopicLink(client, node, getRoute(node)));
  return [createSection("Neighboring topics", "topic-list", neighborLinks), createTagSection(client, topic.tags)];
}

/** Create a section of `tags`, each linked to its photos. @param {ApiClient} client @param {string[]} tags */
export function createTagSection(client, tags) {
  /** @param {string} tag */
  const createTagChip = (tag) =>
    client.isStaticSite ? createChip(tag) : createElement("a", { href: formatRoute({ tag }) }, tag);
  const omittedTags = tags.slice(MAX_LISTED_TAGS);
  const expandButton = createButton(
    `and ${omittedTags.length} more`,
    () => {
      const chips = omittedTags.map(createTagChip);
      expandButton.replaceWith(...chips);
      chips[0]?.focus();
    },
    { class: false },
  );
  const chips = tags.slice(0, MAX_LISTED_TAGS).map(createTagChip);
  return createSection("Tags", "chip-list", omittedTags.length ? [...chips, expandButton] : chips);
}

/** @param {ApiClient} client */
export function getNoPicksMessage(client) {
  return client.hasImages
    ? "None of this topic's photos has a usable image."
    : "This lake has no images. Its topics are based on tags only.";
}
