// The results view: the photos of a query or a tag as a gallery, and a panel for related topics or one photo.

import { NotFoundError } from "../connection.js";
import { createElement, createMessage, createMutedText, createSection, formatCount, formatNumber } from "../dom.js";
import { loadEdits } from "../editing/commands.js";
import { createPhotoControls, createTagControls } from "../editing/controls.js";
import { photoHeading } from "../photo-stepper.js";
import { searchTopics } from "../topic-search.js";
import {
  createBackLink,
  createGallery,
  createMatchLink,
  createMoreLink,
  createTile,
  createTopicLink,
  getPhotoViewKind,
  markCurrentTile,
} from "./components.js";
import { createAttribution, createDetailSections, createPhotoFigure } from "./photo-details.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */

const DEFAULT_PHOTO_COUNT = 48;
const MAX_PHOTO_COUNT = 200;
const MAX_LISTED_TOPICS = 24;
/** Keyed by `SearchPhoto.match`. @type {Record<string, string>} */
const MATCH_DESCRIPTIONS = {
  tag: "Its tags match.",
  topic: "It belongs to a topic that matches.",
  visual: "Its appearance matches. This is a model's estimate.",
  uncertain: "Its appearance is similar, but it may not show what you searched for.",
};

/**
 * Reused while only the photo changes, so that no tile is reloaded.
 * @type {{ response: SearchResponse, overview: HTMLElement } | undefined}
 */
let cachedOverview;

/** @param {ApiClient} client @param {Route} route @returns {Promise<import("./components.js").View>} */
export async function createResultsView(client, route) {
  const { search, tag, within, more } = route;
  const baseRoute = { search, tag, within, more };
  const query = search ?? tag ?? "";
  const photoCount = more ? MAX_PHOTO_COUNT : DEFAULT_PHOTO_COUNT;
  const node = within === undefined ? undefined : client.getNode(within);
  const [response, topicSections, edits] = await Promise.all([
    search === undefined ? client.fetchTaggedPhotos(query, within, photoCount) : client.fetchSearch(query, photoCount),
    route.photo === undefined ? createTopicSections(client, query, baseRoute) : [],
    loadEdits(client),
  ]);
  const title = search === undefined ? `Tagged “${query}”${node ? ` in ${node.label}` : ""}` : `“${query}”`;
  if (!response.photos.length) {
    return { kind: "page", title, panel: [createMessage("No results", response.message ?? ""), ...topicSections] };
  }
  if (cachedOverview?.response !== response) {
    const hasMore = !more && response.photos.length === photoCount;
    cachedOverview = { response, overview: createOverview(client, title, response, baseRoute, hasMore) };
  }
  const { overview } = cachedOverview;
  const sequence = { photoIds: response.photos.map((photo) => photo.photo_id), noun: "result" };
  if (route.photo === undefined) {
    const panel = [
      createElement("h1", {}, title),
      createMutedText(describeResults(client, response)),
      tag !== undefined && createTagControls(client, edits, tag),
      ...topicSections,
    ];
    return { kind: "results", title, overview, panel, sequence };
  }
  const index = sequence.photoIds.indexOf(route.photo);
  const photo = response.photos[index];
  if (!photo) throw new NotFoundError("These results have no such photo.");
  return {
    kind: getPhotoViewKind(route),
    title: `A photo of ${title}`,
    overview,
    panel: [
      photoHeading,
      createPhotoFigure(client, photo, route, `Result ${index + 1}`),
      createPhotoControls(client, edits, photo.photo_id, node),
      createElement("p", { class: "reason" }, MATCH_DESCRIPTIONS[photo.match]),
      ...createDetailSections(client, photo, route),
    ],
    sequence: { ...sequence, title: `Result ${index + 1} of ${response.photos.length}` },
    onRender: () => markCurrentTile(overview, photo.photo_id),
  };
}

/** @param {ApiClient} client @param {SearchResponse} response */
function describeResults(client, { photos, match_count }) {
  const shownCount = formatCount(photos.length, "photo");
  if (match_count === null) return `${shownCount}, best first, including matches by appearance.`;
  if (match_count === photos.length) return `${shownCount}.`;
  return `${client.hasImages ? "A summary of" : "Some of"} ${formatNumber(match_count)} matching photos.`;
}

/**
 * @param {ApiClient} client @param {string} title @param {SearchResponse} response @param {Route} baseRoute
 * @param {boolean} hasMore
 */
function createOverview(client, title, { photos, message }, baseRoute, hasMore) {
  const toolbar = createElement("div", { class: "toolbar" }, createBackLink({}), createElement("b", {}, title));
  const items = photos.map((photo, index) => {
    if (!client.hasImages) return createElement("figure", {}, createAttribution(photo));
    const caption = `${index + 1}${photo.match === "uncertain" ? " · uncertain" : ""}`;
    return createTile(client, photo.photo_id, baseRoute, `Result ${caption}`, caption);
  });
  const gallery = createGallery(
    message && createMutedText(message),
    createElement("div", { class: client.hasImages ? "gallery-grid" : "photo-list" }, items),
    hasMore && createMoreLink(baseRoute),
  );
  return createElement("div", { class: "overview-content" }, toolbar, gallery);
}

/**
 * List the topics that are named like `query` or one of its words. For a tag, also link to its photos in each topic.
 * @param {ApiClient} client @param {string} query @param {Route} baseRoute
 */
async function createTopicSections(client, query, { tag }) {
  const wordMatches = await Promise.all(query.split(/\s+/).map((word) => searchTopics(client, word)));
  const matches = [...(await searchTopics(client, query)), ...wordMatches.flat().filter((match) => match.isWholeName)];
  const matchLinks = matches
    .filter((match, index) => matches.findIndex(({ node }) => node === match.node) === index)
    .map((match) => createMatchLink(client, match));
  const photoCounts = tag === undefined ? [] : await client.fetchTaggedPhotoCounts(tag);
  const subsetLinks = photoCounts.slice(0, MAX_LISTED_TOPICS).flatMap(({ topic_id, photo_count }) => {
    const [node, caption] = [client.nodesById.get(topic_id), `${formatCount(photo_count, "photo")} with the tag`];
    return node ? createTopicLink(client, node, { tag, within: topic_id }, caption) : [];
  });
  return [
    createSection("Related topics", "topic-list", matchLinks),
    createSection("Its photos by topic", "topic-list", subsetLinks),
  ];
}
