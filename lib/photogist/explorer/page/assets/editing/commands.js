// Saving and undoing edits. After either, the page renders the lake's new revision.

import { createButton } from "../dom.js";
import { getCurrentRoute, navigateTo } from "../route.js";
import { showToast } from "../toast.js";
import { describeEdit, formatConfirmation } from "./descriptions.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */

/** @type {(preferredFallback?: Route) => Promise<void>} */
let reloadLake;
/** @type {WeakMap<ApiClient, EditDetails[]>} */
const editsCache = new WeakMap();

/** @param {typeof reloadLake} reloadCallback */
export function initEditing(reloadCallback) {
  reloadLake = reloadCallback;
}

/** Return the lake's edits, newest first, or none if `client` cannot edit. @param {ApiClient} client */
export async function loadEdits(client) {
  const edits = editsCache.get(client) ?? (client.isEditable ? await client.fetchEdits() : []);
  editsCache.set(client, edits);
  return edits;
}

/** Store an edit, show its result and offer to undo it. @param {ApiClient} client @param {EditRequest} request */
export async function saveEdit(client, request) {
  const editedRoute = getCurrentRoute();
  const edit = await client.submitEdit(request);
  await reloadLake(edit.action === "merge" ? { topic: edit.value ?? undefined, view: editedRoute.view } : undefined);
  const undoButton = createCommandButton("Undo", async () => {
    await undoEdit(client, edit);
    navigateTo(editedRoute);
  });
  showToast(formatConfirmation(edit), undoButton);
}

/** @param {ApiClient} client @param {EditDetails} edit */
export async function undoEdit(client, edit) {
  await client.undoEdit(edit.edit_id);
  await reloadLake();
  showToast(`Undone: ${describeEdit(edit)}`);
}

/**
 * Create a button that runs `command` once at a time, and that shows its error.
 * @param {string} text @param {() => unknown} command @param {Record<string, string | false>} attributes
 */
export function createCommandButton(text, command, attributes = {}) {
  /** @param {MouseEvent} event */
  const handleClick = async (event) => {
    // The second click of a double click can land on the button that replaced this one, which edits another photo.
    if (event.detail > 1 || button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await command();
    } catch (error) {
      showToast(/** @type {Error} */ (error).message);
    }
    button.ariaBusy = "false";
  };
  const button = createButton(text, handleClick, { class: "button secondary", ...attributes });
  return button;
}
