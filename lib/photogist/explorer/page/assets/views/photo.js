// The panel of a photo in a topic: a pick's reason, the photos that it represents, its cluster and similar photos.

import { createBar, createElement, createMutedText, createSection, formatCount, formatPercent } from "../dom.js";
import { createPhotoControls } from "../editing/controls.js";
import { photoHeading } from "../photo-stepper.js";
import { formatRoute } from "../route.js";
import { createLinkedSection, createTile } from "./components.js";
import { createDetailSections, createPhotoFigure } from "./photo-details.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */

/** @param {TopicResponse} topic @param {Pick<SimilarPhoto, "photo_id" | "shown_by">} photo */
export const isPick = (topic, photo) => topic.picks[photo.shown_by - 1]?.photo_id === photo.photo_id;

/**
 * Return the nearest non-picks that have the same representative as `photo`, or are at least as similar to it as the
 * last of its nearest picks. In a topic with few non-picks, even the nearest can be unrelated to `photo`.
 * @param {TopicResponse} topic @param {PhotoResponse} photo
 */
export function filterSimilarNonPicks(topic, photo) {
  const minSimilarity = topic.picks.length > photo.picks.length + 1 ? (photo.picks.at(-1)?.similarity ?? -1) : -1;
  return photo.left_out.filter(
    ({ similarity, shown_by }) => similarity >= minSimilarity || shown_by === photo.shown_by,
  );
}

/**
 * @param {ApiClient} client @param {TopicResponse} topic @param {PhotoResponse} photo @param {EditDetails[]} edits
 * @param {Route} route
 */
export function createPhotoPanel(client, topic, photo, edits, route) {
  const node = client.getNode(topic.topic_id);
  const pick = /** @type {PickDetails} */ (topic.picks[photo.shown_by - 1]);
  const isPhotoPick = isPick(topic, photo);
  const pickHref = formatRoute({ ...route, at: undefined, photo: pick.photo_id });
  const pickLink = createElement("a", { href: pickHref }, `Pick ${pick.rank}`);
  return [
    photoHeading,
    createPhotoFigure(client, photo, route, `A photo of ${node.label}`),
    createPhotoControls(client, edits, photo.photo_id, node),
    createElement("p", { class: "reason" }, isPhotoPick ? pick.reason : [pickLink, " represents it."]),
    createClusterText(topic, photo),
    ...createDetailSections(client, photo, route),
    ...createSimilarSections(client, topic, photo, route),
    isPhotoPick && createSection("Scores within the topic", "bar-chart", createScoreBars(pick)),
  ];
}

/** @param {TopicResponse} topic @param {PhotoResponse} photo */
function createClusterText({ topic_id, clusters }, photo) {
  const cluster = clusters.find(({ cluster_id }) => cluster_id === photo.cluster_id);
  if (!cluster) return null;
  const href = formatRoute({ topic: topic_id, view: "cluster", cluster: String(cluster.cluster_id) });
  const sizeText = `${formatCount(cluster.photo_count, "photo")}, ${formatPercent(cluster.coverage)} of the topic`;
  return createMutedText(createElement("a", { href }, "Its cluster"), ` has ${sizeText}.`);
}

/** @param {ApiClient} client @param {TopicResponse} topic @param {PhotoResponse} photo @param {Route} route */
function createSimilarSections(client, topic, photo, route) {
  /** @param {SimilarPhoto} similarPhoto */
  const createSimilarTile = (similarPhoto) => {
    const badgeText = isPick(topic, similarPhoto) ? String(similarPhoto.shown_by) : "";
    const title = `Similarity ${similarPhoto.similarity.toFixed(2)}`;
    return createTile(client, similarPhoto.photo_id, route, title, badgeText);
  };
  const representedCount = photo.represented_count;
  const { represented = [], other = [] } = Object.groupBy(filterSimilarNonPicks(topic, photo), ({ shown_by }) =>
    representedCount > 0 && shown_by === photo.shown_by ? "represented" : "other",
  );
  const title = `It represents ${formatCount(representedCount, "other photo")}`;
  const isComplete = represented.length >= representedCount || !topic.shows_left_out;
  const allRoute = isComplete ? undefined : { topic: topic.topic_id, view: route.view, pick: photo.photo_id };
  return [
    representedCount > 0 &&
      createLinkedSection(title, allRoute, "tile-grid non-picks represented", represented.map(createSimilarTile)),
    !topic.shows_left_out &&
      createMutedText("This lake stores thumbnails only for picks, so other photos cannot be shown."),
    createSection("Similar photos not in the summary", "tile-grid non-picks", other.map(createSimilarTile)),
    createSection("Similar picks", "tile-grid", photo.picks.map(createSimilarTile)),
  ];
}

/** @param {PickDetails} pick */
function createScoreBars(pick) {
  const scoreByLabel = {
    Typical: pick.representativeness,
    Attractive: pick.attractiveness,
    "On subject": pick.semantic_score,
  };
  return Object.entries(scoreByLabel).flatMap(([label, score]) =>
    score === null ? [] : createBar(label, score, score.toFixed(2)),
  );
}
