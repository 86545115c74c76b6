// A topic's galleries: its picks by rank or by cluster, and all photos of one group, which is a cluster or the photos
// that one pick represents.

import { NotFoundError } from "../connection.js";
import { createElement, createMutedText, createSection, formatCount, formatNumber, formatPercent } from "../dom.js";
import {
  createGallery,
  createLinkedSection,
  createMoreLink,
  createPickTile,
  createTile,
  getPageCount,
} from "./components.js";
import { isPick } from "./photo.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */
/** @typedef {Pick<SimilarPhoto, "photo_id" | "shown_by">} GroupPhoto */
/**
 * @typedef {object} PhotoGroup
 * @property {(photoCount: number) => string} formatTitle
 * @property {GroupPhoto[]} leadingPhotos Shown before the fetched photos.
 * @property {(offset: number, count: number) => Promise<PhotoListResponse>} fetchPage
 */

const PAGE_SIZE = 100;
const MAX_CLUSTER_SAMPLES = 6; // Shown for a cluster without picks.

/** @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute */
export function createRankGallery(client, { picks }, baseRoute) {
  const tiles = picks.map((pick) => createPickTile(client, pick, baseRoute));
  return createGallery(createElement("div", { class: "gallery-grid" }, tiles));
}

/** @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute */
export async function loadClusterGallery(client, topic, baseRoute) {
  const picksByCluster = Map.groupBy(topic.picks, (pick) => pick.cluster_id);
  /** @param {number | null} clusterId */
  const createPickTiles = (clusterId) =>
    picksByCluster.get(clusterId)?.map((pick) => createPickTile(client, pick, baseRoute));
  /** @param {number} clusterId */
  const loadSampleTiles = async (clusterId) => {
    const { photos } = await client.fetchClusterPhotos(topic.topic_id, clusterId, 0, MAX_CLUSTER_SAMPLES);
    return photos.map((photo) => createGroupTile(client, topic, photo, baseRoute));
  };
  const sections = topic.clusters.map(async (cluster) => {
    const pickTiles = createPickTiles(cluster.cluster_id);
    const title = formatClusterTitle(cluster) + (pickTiles ? "" : " · no picks");
    const isComplete = pickTiles?.length === cluster.photo_count || !topic.shows_left_out;
    const allRoute = isComplete ? undefined : { ...baseRoute, cluster: String(cluster.cluster_id) };
    return createLinkedSection(
      title,
      allRoute,
      "gallery-grid",
      pickTiles ?? (await loadSampleTiles(cluster.cluster_id)),
    );
  });
  const unclusteredSection = createSection("In no cluster", "gallery-grid", createPickTiles(null) ?? []);
  return createGallery(unclusteredSection, ...(await Promise.all(sections)));
}

/**
 * Return the gallery of the group that `baseRoute.cluster` or `baseRoute.pick` names, and the ids of its photos.
 * @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute
 */
export async function loadGroupGallery(client, topic, baseRoute) {
  const { formatTitle, leadingPhotos, fetchPage } = findGroup(client, topic, baseRoute);
  const { photos, total_count, available_count } = await fetchPage(0, PAGE_SIZE);
  const pageCount = Math.min(getPageCount(baseRoute), Math.ceil(available_count / PAGE_SIZE));
  const laterPages = Array.from({ length: pageCount - 1 }, (_, index) => fetchPage((index + 1) * PAGE_SIZE, PAGE_SIZE));
  const groupPhotos = [...leadingPhotos, ...photos, ...(await Promise.all(laterPages)).flatMap((page) => page.photos)];
  const tiles = groupPhotos.map((photo) => createGroupTile(client, topic, photo, baseRoute));
  const title = formatTitle(total_count);
  const gallery = createGallery(
    createSection(title, "gallery-grid", tiles) || createElement("h2", {}, title),
    pageCount * PAGE_SIZE < available_count && createMoreLink(baseRoute),
    available_count < total_count &&
      createMutedText(
        `Only ${formatNumber(available_count)} of these ${formatNumber(total_count)} photos can be shown.`,
      ),
  );
  return { gallery, photoIds: groupPhotos.map((photo) => photo.photo_id) };
}

/** @param {ApiClient} client @param {TopicResponse} topic @param {Route} route @returns {PhotoGroup} */
function findGroup(client, { topic_id, picks, clusters }, route) {
  const cluster = clusters.find(({ cluster_id }) => String(cluster_id) === route.cluster);
  if (cluster) {
    return {
      formatTitle: () => formatClusterTitle(cluster),
      leadingPhotos: [],
      fetchPage: (offset, count) => client.fetchClusterPhotos(topic_id, cluster.cluster_id, offset, count),
    };
  }
  const pick = picks.find(({ photo_id }) => photo_id === route.pick);
  if (!pick) throw new NotFoundError("This topic has no such pick or cluster.");
  return {
    formatTitle: (photoCount) => `Pick ${pick.rank} and the ${formatCount(photoCount, "photo")} that it represents`,
    leadingPhotos: [{ photo_id: pick.photo_id, shown_by: pick.rank }],
    fetchPage: (offset, count) => client.fetchRepresentedPhotos(topic_id, pick.photo_id, offset, count),
  };
}

/** @param {ApiClient} client @param {TopicResponse} topic @param {GroupPhoto} photo @param {Route} baseRoute */
function createGroupTile(client, topic, photo, baseRoute) {
  const pick = isPick(topic, photo) && topic.picks[photo.shown_by - 1];
  if (pick) return createPickTile(client, pick, baseRoute);
  return createTile(client, photo.photo_id, baseRoute, `Not in the summary. Pick ${photo.shown_by} represents it.`);
}

/** @param {ClusterDetails} cluster */
const formatClusterTitle = ({ cluster_id, photo_count, coverage }) =>
  `Cluster ${cluster_id + 1} · ${formatCount(photo_count, "photo")} · ${formatPercent(coverage)}`;
