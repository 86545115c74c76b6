// The network view: topics on the disk, and a panel for the corpus or the focused topic.

import { HyperbolicDisk } from "../disk/disk.js";
import { getHyperbolicRadius, ORIGIN, scaleHyperbolicRadius } from "../disk/geometry.js";
import { createElement, createMessage, createMutedText, createSection, formatCount } from "../dom.js";
import { loadEdits } from "../editing/commands.js";
import { createTopicControls } from "../editing/controls.js";
import { formatRoute, getCurrentRoute, navigateTo } from "../route.js";
import {
  createKindNote,
  createPreviewGrid,
  createRelatedSections,
  createTopicLink,
  formatTopicCaption,
  getNoPicksMessage,
  getTopicColor,
  getTopicRoute,
  MAX_LISTED_NEIGHBORS,
} from "./components.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { SceneNode } from "../disk/scene.js" */
/** @import { View } from "./components.js" */

const MIN_NETWORK_RADIUS = 2.5; // A smaller network is scaled toward this hyperbolic radius, by a factor of at most 2.
const MAX_LISTED_TOPICS = 12;

/** @type {{ client: ApiClient, overview: HTMLElement, disk?: HyperbolicDisk } | undefined} */
let cachedOverview;

/** @param {ApiClient} client @param {import("../route.js").Route} route @returns {Promise<View>} */
export async function createNetworkView(client, { focus: focusId, at: serializedTransform }) {
  const node = focusId === undefined ? undefined : client.getNode(focusId);
  if (cachedOverview?.client !== client) cachedOverview = { client, ...createOverview(client, cachedOverview?.disk) };
  const { overview, disk } = cachedOverview;
  disk?.setSelection({ selectedId: focusId, serializedTransform }); // The disk moves while the topic loads.
  if (!node) return { kind: "network", title: "Topics", overview, panel: createCorpusPanel(client) };
  const [topic, edits] = await Promise.all([client.fetchTopic(node.topic_id), loadEdits(client)]);
  const neighborIds = topic.neighbours.slice(0, MAX_LISTED_NEIGHBORS).map(({ topic_id }) => topic_id);
  const panel = createFocusPanel(client, node, topic, edits);
  return { kind: "network", title: node.label, overview, panel, onRender: () => disk?.highlightEdges(neighborIds) };
}

/** @param {ApiClient} client @param {HyperbolicDisk} [previousDisk] */
function createOverview(client, previousDisk) {
  const sceneNodes = createSceneNodes(client.network.topics);
  if (!sceneNodes.length) {
    const text = "These photos have too little in common to form a network. They are summarized together.";
    return { overview: createMessage("No topics", text) };
  }
  const disk = new HyperbolicDisk(sceneNodes, client.thumbnails, {
    description: "The network of topics.",
    isRanked: false,
    onActivate: (topicId, wasActive) => {
      const shouldOpen = wasActive && !getCurrentRoute().at && client.getNode(topicId).cover !== null;
      navigateTo(shouldOpen ? { topic: topicId } : { focus: topicId });
    },
  });
  if (previousDisk) disk.copyViewport(previousDisk);
  const hintText = `Click a topic to center it${client.hasImages ? ", and again to open it" : ""}. Drag to move.`;
  const hint = createElement("p", { class: "hint" }, hintText);
  return { overview: createElement("div", { class: "overview-content" }, disk, hint), disk };
}

/** Return a scene node for each of `topics` that has a position. @param {TopicNode[]} topics */
function createSceneNodes(topics) {
  const positionedTopics = topics.filter((topic) => topic.x !== null);
  const positions = positionedTopics.map(({ x, y }) => ({ x: x ?? 0, y: y ?? 0 }));
  const networkRadius = positions.reduce((max, position) => Math.max(max, getHyperbolicRadius(position)), 0.5);
  const scale = Math.min(2, Math.max(1, MIN_NETWORK_RADIUS / networkRadius));
  const spacing = Math.sqrt((2 * Math.PI * (Math.cosh(networkRadius * scale) - 1)) / positionedTopics.length);
  /** @type {Map<TopicNode | undefined, SceneNode>} */
  const sceneNodeByTopic = new Map();
  for (const [index, topic] of positionedTopics.entries()) {
    sceneNodeByTopic.set(topic, {
      id: topic.topic_id,
      position: scaleHyperbolicRadius(positions[index] ?? ORIGIN, scale),
      size: Math.min(spacing, 0.85) * (0.095 + 0.11 * topic.interestingness) * (topic.cover === null ? 0.45 : 1),
      isCircle: true,
      photoId: topic.cover,
      label: topic.label,
      tooltip: `${topic.label}: ${formatTopicCaption(topic)}`,
      color: getTopicColor(topic),
      linkedNodes: [],
    });
  }
  for (const [topic, sceneNode] of sceneNodeByTopic) {
    sceneNode.linkedNodes = topic?.links.flatMap((index) => sceneNodeByTopic.get(topics[index]) ?? []) ?? [];
  }
  return [...sceneNodeByTopic.values()];
}

/** @param {ApiClient} client */
function createCorpusPanel(client) {
  const { topics, photo_count } = client.network;
  const positionedTopics = topics.filter((node) => node.x !== null);
  const unpositionedTopics = topics.filter((node) => node.x === null);
  const listedTopics = positionedTopics.slice(0, MAX_LISTED_TOPICS * (client.hasImages ? 1 : 3));
  const titleSuffix = positionedTopics.length > 0 && ` in ${formatCount(topics.length, "topic")}`;
  const description = client.hasImages
    ? "Each topic is shown by one of its best photos. Related topics are close, and interesting ones are larger."
    : getNoPicksMessage(client);
  /** @param {TopicNode[]} nodes */
  const createLinks = (nodes) => nodes.map((node) => createTopicLink(client, node));
  return [
    createElement("h1", {}, formatCount(photo_count, "photo"), titleSuffix),
    createMutedText(description),
    createSection("Most interesting", "card-grid", createLinks(listedTopics)),
    createSection("Across topics", "topic-list", createLinks(unpositionedTopics)),
  ];
}

/** @param {ApiClient} client @param {TopicNode} node @param {TopicResponse} topic @param {EditDetails[]} edits */
function createFocusPanel(client, node, topic, edits) {
  const pickCount = topic.picks.length;
  const route = { topic: node.topic_id };
  const openLink = createElement(
    "a",
    { class: "button", href: formatRoute(route) },
    `See ${formatCount(pickCount, "pick")}`,
  );
  return [
    createElement("div", { class: "heading" }, createElement("h1", {}, node.label), pickCount > 0 && openLink),
    createMutedText(`${formatCount(node.photo_count, "photo")}. ${pickCount ? "" : getNoPicksMessage(client)}`),
    createKindNote(node),
    createTopicControls(client, edits, node),
    createPreviewGrid(client, topic, route),
    ...createRelatedSections(client, topic, getTopicRoute),
  ];
}
