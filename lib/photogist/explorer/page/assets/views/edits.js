// The editor's page: the topics that await approval, and the lake's edits.

import { createElement, createMutedText, createSection, formatCount, formatTime } from "../dom.js";
import { createCommandButton, loadEdits, saveEdit } from "../editing/commands.js";
import { createEditRow } from "../editing/controls.js";
import { isPhotoEdit } from "../editing/descriptions.js";
import { openTextDialog } from "../editing/dialogs.js";
import { createMoreLink, getPageCount } from "./components.js";

/** @import { ApiClient } from "../api-client.js" */

const PAGE_SIZE = 100;
const MAX_PENDING_SAMPLES = 6;

/**
 * @param {ApiClient} client @param {import("../route.js").Route} route
 * @returns {Promise<import("./components.js").View>}
 */
export async function createEditsView(client, route) {
  const [edits, pendingTopics] = await Promise.all([loadEdits(client), client.fetchPendingTopics()]);
  const pendingCards = pendingTopics.map((topic) => createPendingCard(client, topic));
  const rows = edits.slice(0, PAGE_SIZE * getPageCount(route)).map((edit) => {
    const image = edit.photo_id !== null && client.thumbnails.createImage(edit.photo_id);
    const thumbnail = createElement("span", { class: "cover" }, image || (isPhotoEdit(edit) ? "No image" : "Topic"));
    return createEditRow(client, edit, thumbnail, formatTime(new Date(edit.created_at)));
  });
  const promoteButton = createCommandButton("Promote a tag…", () =>
    openTextDialog({ title: "Promote a tag to a topic", label: "Tag", submitText: "Promote" }, (tag) =>
      saveEdit(client, { action: "promote", topic_id: tag }),
    ),
  );
  const panel = [
    createElement("div", { class: "heading" }, createElement("h1", {}, "Edits"), promoteButton),
    createMutedText("Edits are stored in the lake, and every later build applies them."),
    createSection("Awaiting approval", "pending-list", pendingCards),
    createSection(formatCount(edits.length, "edit"), "edit-list", rows) ||
      createMutedText("There are no edits yet. Open a topic or a photo to edit it."),
    rows.length < edits.length && createMoreLink(route),
  ];
  return { kind: "page", title: "Edits", panel };
}

/** @param {ApiClient} client @param {PendingTopic} topic */
function createPendingCard(client, { topic_id, label, photo_count, photo_ids }) {
  const text = createElement(
    "span",
    {},
    createElement("b", {}, label),
    createElement("small", {}, formatCount(photo_count, "photo")),
  );
  /** @param {string} name @param {EditAction} action @param {string} className */
  const createActionButton = (name, action, className) =>
    createCommandButton(name, () => saveEdit(client, { action, topic_id }), {
      class: className,
      "aria-label": `${name} ${label}`,
    });
  const buttons = [
    createActionButton("Hide", "hide", "button secondary"),
    createActionButton("Approve", "approve", "button"),
  ];
  const samples = photo_ids
    .slice(0, MAX_PENDING_SAMPLES)
    .map((photoId) => createElement("span", { class: "tile" }, client.thumbnails.createImage(photoId)));
  const sampleGrid = createElement("div", { class: "sample-grid" }, samples);
  return createElement("div", {}, createElement("div", { class: "edit-row" }, text, buttons), sampleGrid);
}
