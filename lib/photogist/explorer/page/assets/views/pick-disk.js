// A topic's picks on the disk, with the non-picks that resemble the open photo around its pick.

import { HyperbolicDisk } from "../disk/disk.js";
import { ORIGIN } from "../disk/geometry.js";
import { assignSlots } from "../disk/layout.js";
import { navigateTo } from "../route.js";
import { filterSimilarNonPicks, isPick } from "./photo.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */

const MAX_LABELED_RANK = 10;
const MAX_NEIGHBOR_NODES = 8;
const PHOTO_NODE_DEFAULTS = { color: "#8a8f9840", linkedNodes: [] };

/** @param {ApiClient} client @param {TopicResponse} topic @param {Route} baseRoute */
export function createPickDisk(client, { picks }, baseRoute) {
  const { slots, spacing } = assignSlots(picks);
  const sceneNodes = picks.map((pick, index) => ({
    id: pick.photo_id,
    position: slots[index] ?? ORIGIN,
    size: spacing * 0.188,
    isCircle: false,
    photoId: pick.photo_id,
    label: pick.rank <= MAX_LABELED_RANK ? String(pick.rank) : "",
    tooltip: `Pick ${pick.rank}: ${pick.reason}`,
    ...PHOTO_NODE_DEFAULTS,
  }));
  return new HyperbolicDisk(sceneNodes, client.thumbnails, {
    description: "The topic's picks. Similar photos are close together.",
    isRanked: true,
    onActivate: (photoId) => navigateTo({ ...baseRoute, photo: photoId }),
  });
}

/**
 * @param {HyperbolicDisk} disk @param {TopicResponse} topic @param {PhotoResponse | undefined} photo
 * @param {Route} route
 */
export function selectDiskPhoto(disk, topic, photo, route) {
  disk.setSelection({
    selectedId: photo && topic.picks[photo.shown_by - 1]?.photo_id,
    neighbors: photo && createNeighborNodes(topic, photo),
    activeId: photo?.photo_id,
    serializedTransform: route.at,
  });
}

/**
 * Return the non-picks to show around the pick that represents `photo`, starting with `photo` if it is one.
 * @param {TopicResponse} topic @param {PhotoResponse} photo
 */
function createNeighborNodes(topic, photo) {
  const nonPicks = [...(isPick(topic, photo) ? [] : [photo]), ...filterSimilarNonPicks(topic, photo)];
  return nonPicks.slice(0, MAX_NEIGHBOR_NODES).map(({ photo_id }) => ({
    id: photo_id,
    position: ORIGIN,
    size: 0,
    isCircle: true,
    photoId: photo_id,
    label: "",
    tooltip: "Not in the summary",
    ...PHOTO_NODE_DEFAULTS,
  }));
}
