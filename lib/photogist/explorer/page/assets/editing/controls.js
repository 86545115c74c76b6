// The editor's buttons for a photo, a topic and a tag. Each function returns null unless the server allows edits.

import { createElement } from "../dom.js";
import { createCommandButton, saveEdit, undoEdit } from "./commands.js";
import { describeEdit, isPhotoEdit } from "./descriptions.js";
import { openTextDialog, openTopicDialog } from "./dialogs.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Child } from "../dom.js" */

/**
 * @param {ApiClient} client @param {EditDetails[]} edits All edits of the lake.
 * @param {string} photoId @param {TopicNode} [node] The topic in which the photo is shown.
 */
export function createPhotoControls(client, edits, photoId, node) {
  if (!client.isEditable) return null;
  const scopeSelect = createElement("select", {}, [
    node && createElement("option", { value: node.topic_id }, "this topic"),
    createElement("option", { value: "" }, "all topics"),
  ]);
  /** @param {EditAction} action @param {string | null} topicId */
  const savePhotoEdit = (action, topicId) => saveEdit(client, { action, photo_id: photoId, topic_id: topicId });
  /** @param {string} text @param {EditAction} action @param {string} title */
  const createScopedButton = (text, action, title) =>
    createCommandButton(text, () => savePhotoEdit(action, scopeSelect.value || null), { title });
  const scopedButtons = [
    createScopedButton("Pin", "pin", "Rank it before the other picks"),
    createScopedButton("Ban", "ban", "Never pick it or its duplicates"),
    createScopedButton("Remove", "remove", "It does not belong to the topic"),
    createElement("label", {}, "in", Object.assign(scopeSelect, { ariaLabel: "Apply in" })),
  ];
  const otherButtons = [
    node && createCommandButton("Set as cover", () => savePhotoEdit("cover", node.topic_id)),
    createCommandButton("Add to a topic…", () =>
      openTopicDialog(client, "Add the photo to a topic", node?.topic_id, (topicId) => savePhotoEdit("add", topicId)),
    ),
  ];
  const photoEdits = edits.filter((edit) => edit.photo_id === photoId);
  return createControlGroup(client, "Edit the photo", [scopedButtons, otherButtons], photoEdits);
}

/** @param {ApiClient} client @param {EditDetails[]} edits All edits of the lake. @param {TopicNode} node */
export function createTopicControls(client, edits, { topic_id, label, x }) {
  if (!client.isEditable || x === null) return null;
  /** @param {EditAction} action @param {string} [value] */
  const saveTopicEdit = (action, value) => saveEdit(client, { action, topic_id, value });
  const renameOptions = { title: "Rename the topic", label: "Label", initialValue: label, submitText: "Rename" };
  const buttons = [
    createCommandButton("Rename…", () => openTextDialog(renameOptions, (text) => saveTopicEdit("rename", text))),
    createCommandButton("Merge into…", () =>
      openTopicDialog(client, `Merge “${label}” into`, topic_id, (targetId) => saveTopicEdit("merge", targetId)),
    ),
    createCommandButton("Hide", () => saveTopicEdit("hide")),
  ];
  const topicEdits = edits.filter(
    (edit) =>
      !isPhotoEdit(edit) && (edit.topic_id === topic_id || (edit.action === "merge" && edit.value === topic_id)),
  );
  return createControlGroup(client, "Edit the topic", [buttons], topicEdits);
}

/** @param {ApiClient} client @param {EditDetails[]} edits All edits of the lake. @param {string} tag */
export function createTagControls(client, edits, tag) {
  if (!client.isEditable) return null;
  const button = createCommandButton("Promote to a topic", () =>
    saveEdit(client, { action: "promote", topic_id: tag }),
  );
  const tagEdits = edits.filter((edit) => edit.action === "promote" && edit.topic_id === tag);
  return createControlGroup(client, "Edit the tag", [[button]], tagEdits);
}

/**
 * Create a row with the description of `edit` and its Undo button.
 * @param {ApiClient} client @param {EditDetails} edit
 */
export function createEditRow(client, edit, image = /** @type {Child} */ (null), caption = "") {
  const description = describeEdit(edit);
  const text = createElement("span", {}, description, caption && createElement("small", {}, caption));
  const button = createCommandButton("Undo", () => undoEdit(client, edit), { "aria-label": `Undo: ${description}` });
  return createElement("div", { class: "edit-row" }, image, text, button);
}

/** @param {ApiClient} client @param {string} name @param {Child[][]} buttonRows @param {EditDetails[]} edits */
function createControlGroup(client, name, buttonRows, edits) {
  const rows = buttonRows.map((buttons) => createElement("div", { class: "button-row" }, buttons));
  const editRows = edits.map((edit) => createEditRow(client, edit));
  return createElement("div", { class: "edit-controls", role: "group", "aria-label": name }, rows, editRows);
}
