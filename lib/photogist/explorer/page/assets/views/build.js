// The build report: counts, timings, and changes since the previous build.

import {
  createBar,
  createElement,
  createMutedText,
  createSection,
  formatCount,
  formatNumber,
  formatPercent,
  formatTime,
} from "../dom.js";
import { createChip, createTopicLink, getTopicRoute } from "./components.js";

/** @import { ApiClient } from "../api-client.js" */

const LABEL_BY_COUNT_KEY = {
  read: "photos read",
  rejected: "rejected",
  kept: "kept",
  pictures: "with an image",
  topics: "topics",
  picks: "picks",
};

/** @param {ApiClient} client @returns {Promise<import("./components.js").View>} */
export async function createBuildView(client) {
  const { build, previous, changes } = await client.fetchBuildReport();
  const statCards = Object.entries(LABEL_BY_COUNT_KEY).map(([key, label]) => {
    const count = getCount(build, key);
    const delta = previous && createElement("small", {}, formatDelta(count - getCount(previous, key)));
    const value = createElement("b", {}, formatNumber(count));
    return createElement("div", {}, value, createElement("span", {}, label), delta);
  });
  const rejectedCounts = Object.entries(build.set_aside).sort((a, b) => b[1] - a[1]);
  const rejectionBars = createBars(rejectedCounts, formatNumber);
  const durationBars = createBars(Object.entries(build.seconds), (seconds) => `${seconds.toFixed(1)} s`);
  const changesTitle = previous ? `Since the build of ${formatBuildTime(previous)}` : "Changes";
  const panel = [
    createElement("h1", {}, `Build of ${formatBuildTime(build)}`),
    createMutedText(build.kind === "build" ? build.build_id : `${build.build_id}, created by ${build.kind}`),
    createElement("div", { class: "stat-cards" }, statCards),
    createSection(
      "Rejected photos",
      "bar-chart",
      rejectionBars.length ? rejectionBars : [createMutedText("No photos were rejected.")],
    ),
    createSection("Time per stage", "bar-chart", durationBars),
    createSection(changesTitle, "", [createMutedText(formatChanges(previous, changes))]),
    ...(changes ? createChangeSections(client, changes) : []),
  ];
  return { kind: "page", title: "Build", panel };
}

/** @param {BuildTotals} build @param {string} key */
const getCount = (build, key) => (key === "rejected" ? build.rejected_count : (build.counts[key] ?? 0));

/** @param {BuildTotals | null} previous @param {BuildChanges | null} changes */
function formatChanges(previous, changes) {
  if (!previous) return "The lake has no earlier build.";
  if (!changes) return "That build's tables are no longer available for comparison.";
  const { added_count, removed_count, leading_picks, leading_picks_kept } = changes;
  const topicText = `${formatCount(added_count, "topic")} added and ${formatNumber(removed_count)} removed.`;
  if (!leading_picks) return topicText;
  const keptText = formatPercent(leading_picks_kept / leading_picks);
  return `${topicText} Of the topics' first ten picks, ${keptText} are unchanged.`;
}

/** @param {ApiClient} client @param {BuildChanges} changes */
function createChangeSections(client, { added, removed, resized }) {
  // A topic that an edit has hidden since the build has no node.
  const addedLinks = added
    .flatMap((topicId) => client.nodesById.get(topicId) ?? [])
    .map((node) => createTopicLink(client, node));
  const resizedLinks = resized.flatMap(({ topic_id, before, after }) => {
    const node = client.nodesById.get(topic_id);
    const caption = `${formatNumber(before)} → ${formatCount(after, "photo")}`;
    return node ? createTopicLink(client, node, getTopicRoute(node), caption) : [];
  });
  return [
    createSection("New topics", "topic-list", addedLinks),
    createSection("Largest changes in size", "topic-list", resizedLinks),
    createSection("Removed topics", "chip-list", removed.map(createChip)),
  ];
}

/** @param {[string, number][]} entries @param {(value: number) => string} formatValue */
function createBars(entries, formatValue) {
  const maxValue = Math.max(...entries.map(([, value]) => value));
  return entries.map(([key, value]) => createBar(key.replaceAll("_", " "), value / maxValue, formatValue(value)));
}

/** Format the UTC timestamp in a build's id as local time. @param {BuildTotals} build */
function formatBuildTime({ build_id }) {
  return formatTime(new Date(build_id.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d).*/, "$1-$2-$3:$4Z")));
}

/** @param {number} delta */
const formatDelta = (delta) => (delta ? `${delta > 0 ? "+" : "−"}${formatNumber(Math.abs(delta))}` : "no change");
