// The topic view: picks on the disk or in a gallery, and a panel for the topic or one photo.

import { HyperbolicDisk } from "../disk/disk.js";
import { createElement, createMessage, createMutedText, formatCount, formatNumber } from "../dom.js";
import { loadEdits } from "../editing/commands.js";
import { createTopicControls } from "../editing/controls.js";
import { formatRoute } from "../route.js";
import {
  createBackLink,
  createKindNote,
  createPreviewGrid,
  createRelatedSections,
  getNoPicksMessage,
  getPhotoViewKind,
  markCurrentTile,
} from "./components.js";
import { createPhotoPanel, isPick } from "./photo.js";
import { createPickDisk, selectDiskPhoto } from "./pick-disk.js";
import { createRankGallery, loadClusterGallery, loadGroupGallery } from "./topic-gallery.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */
/** @typedef {{ element: HTMLElement, groupPhotoIds?: string[] }} Content The disk or the gallery. */
/** @typedef {Content & { client: ApiClient, key: string, container: HTMLElement, tabs: HTMLElement }} Overview */

const PREFETCH_DELAY_MS = 300;
/** The route's `view` parameter and the label of each tab. @type {[string | undefined, string][]} */
const LAYOUT_TABS = [
  [undefined, "Disk"],
  ["rank", "By rank"],
  ["cluster", "By cluster"],
];

/**
 * Reused while only the photo changes, so that the disk animates and no tile is reloaded.
 * @type {Overview | undefined}
 */
let cachedOverview;

/**
 * @param {ApiClient} client @param {Route} route @param {string} topicId
 * @returns {Promise<import("./components.js").View>}
 */
export async function createTopicView(client, route, topicId) {
  const node = client.getNode(topicId);
  const view = LAYOUT_TABS.find(([name]) => name === route.view)?.[0];
  const baseRoute = { topic: topicId, view, cluster: route.cluster, pick: route.pick, more: route.more };
  const topicPromise = client.fetchTopic(topicId);
  const [topic, overview, photo, edits] = await Promise.all([
    topicPromise,
    topicPromise.then((response) => loadOverview(client, node, response, baseRoute)),
    route.photo === undefined ? undefined : client.fetchPhoto(topicId, route.photo),
    loadEdits(client),
  ]);
  const onRender = () => {
    cachedOverview = overview;
    updateTabs(overview.tabs, { topic: topicId, photo: photo?.photo_id });
    if (overview.element instanceof HyperbolicDisk) selectDiskPhoto(overview.element, topic, photo, route);
    else if (photo) markCurrentTile(overview.element, photo.photo_id, topic.picks[photo.shown_by - 1]?.photo_id);
  };
  const commonFields = { overview: overview.container, onRender, sequence: createSequence(topic, overview, photo) };
  if (!photo) {
    const panel = createTopicPanel(client, node, topic, edits, baseRoute);
    return { ...commonFields, kind: "topic", title: node.label, panel };
  }
  const panel = createPhotoPanel(client, topic, photo, edits, { ...baseRoute, photo: route.photo, size: route.size });
  return { ...commonFields, kind: getPhotoViewKind(route), title: `A photo of ${node.label}`, panel };
}

/**
 * Return the photos of the open group, or else the picks by rank, where a non-pick follows the pick that represents it.
 * @param {TopicResponse} topic @param {Content} content @param {PhotoResponse} [photo]
 * @returns {import("../photo-stepper.js").PhotoSequence}
 */
function createSequence(topic, { groupPhotoIds }, photo) {
  const rankText = `Pick ${photo?.shown_by} of ${formatNumber(topic.picks.length)}`;
  const title = photo && (isPick(topic, photo) ? rankText : "Not in the summary");
  if (groupPhotoIds) return { photoIds: groupPhotoIds, noun: "photo", title };
  return { photoIds: topic.picks.map((pick) => pick.photo_id), noun: "pick", title, insertionIndex: photo?.shown_by };
}

/**
 * @param {ApiClient} client @param {TopicNode} node @param {TopicResponse} topic @param {Route} baseRoute
 * @returns {Promise<Overview>}
 */
async function loadOverview(client, node, topic, baseRoute) {
  const key = formatRoute(baseRoute);
  const previousOverview = cachedOverview?.key === key ? cachedOverview : undefined;
  if (previousOverview?.client === client) return previousOverview;
  for (const { photo_id } of topic.picks) client.thumbnails.getJpeg(photo_id); // Prefetch during layout.
  const content = await loadContent(client, topic, baseRoute);
  if (content.element instanceof HyperbolicDisk && previousOverview?.element instanceof HyperbolicDisk) {
    content.element.copyViewport(previousOverview.element);
  }
  const tabLinks = LAYOUT_TABS.map(([view, label]) =>
    createElement("a", { "aria-current": !content.groupPhotoIds && view === baseRoute.view && "page" }, label),
  );
  const tabs = createElement("nav", { class: "tabs", "aria-label": "Layout" }, tabLinks);
  const backLink = content.groupPhotoIds
    ? createBackLink({ topic: node.topic_id, view: baseRoute.view }, "Back to the picks")
    : createBackLink(node.x === null ? {} : { focus: node.topic_id });
  const toolbarItems = [backLink, createElement("b", {}, node.label), topic.picks.length > 0 && tabs];
  const toolbar = createElement("div", { class: "toolbar" }, toolbarItems);
  const container = createElement("div", { class: "overview-content" }, toolbar, content.element);
  prefetchSimilarityIndex(client, topic, container);
  return { ...content, client, key, container, tabs };
}

/** @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute @returns {Promise<Content>} */
async function loadContent(client, topic, baseRoute) {
  if (!topic.picks.length) return { element: createMessage("No picks", getNoPicksMessage(client)) };
  if (baseRoute.cluster !== undefined || baseRoute.pick !== undefined) {
    const { gallery, photoIds } = await loadGroupGallery(client, topic, baseRoute);
    return { element: gallery, groupPhotoIds: photoIds };
  }
  if (baseRoute.view === "cluster") return { element: await loadClusterGallery(client, topic, baseRoute) };
  return { element: (baseRoute.view ? createRankGallery : createPickDisk)(client, topic, baseRoute) };
}

/** Link each tab to its layout of `route`. @param {HTMLElement} tabs @param {Route} route */
function updateTabs(tabs, { topic, photo }) {
  for (const [index, [view]] of LAYOUT_TABS.entries()) {
    tabs.children[index]?.setAttribute("href", formatRoute({ topic, view, photo }));
  }
}

/**
 * Request one photo, so that the server loads the topic's vectors after the thumbnails but before the first click.
 * @param {ApiClient} client @param {TopicResponse} topic @param {HTMLElement} overview
 */
async function prefetchSimilarityIndex(client, { topic_id, picks }, overview) {
  const [firstPick] = picks;
  if (!firstPick) return;
  await Promise.all(picks.map((pick) => client.thumbnails.getJpeg(pick.photo_id)));
  setTimeout(() => {
    if (overview.isConnected) client.fetchPhoto(topic_id, firstPick.photo_id).catch(() => null);
  }, PREFETCH_DELAY_MS);
}

/**
 * @param {ApiClient} client @param {TopicNode} node @param {TopicResponse} topic @param {EditDetails[]} edits
 * @param {Route} baseRoute
 */
function createTopicPanel(client, node, topic, edits, baseRoute) {
  const isDiskShown = !(baseRoute.view ?? baseRoute.cluster ?? baseRoute.pick);
  return [
    createElement("h1", {}, node.label),
    createMutedText(describeSummary(node, topic)),
    createKindNote(node),
    createTopicControls(client, edits, node),
    isDiskShown && createPreviewGrid(client, topic, baseRoute),
    ...createRelatedSections(client, topic, (neighbor) => ({ topic: neighbor.topic_id, view: baseRoute.view })),
  ];
}

/** @param {TopicNode} node @param {TopicResponse} topic */
function describeSummary({ photo_count }, { picks, clusters }) {
  const [photoText, clusterText] = [formatCount(photo_count, "photo"), formatCount(clusters.length, "cluster")];
  if (!picks.length) return `${photoText}.`;
  const summaryText =
    picks.length < photo_count
      ? `${photoText}, summarized by ${formatCount(picks.length, "pick")} from ${clusterText}.`
      : `${photoText} in ${clusterText}. The topic is small enough to be shown in full.`;
  return `${summaryText} Select a pick to see its reason and similar photos.`;
}
