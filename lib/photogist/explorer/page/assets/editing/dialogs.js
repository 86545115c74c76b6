// Modal dialogs that ask for the argument of an edit. A dialog stays open and shows the error if the edit is refused.

import { createButton, createElement, createMutedText, setChildren } from "../dom.js";
import { searchTopics } from "../topic-search.js";
import { focusView } from "../view-position.js";
import { createTopicSummary } from "../views/components.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Child } from "../dom.js" */

/**
 * Ask for one line of text.
 * @param {{ title: string, label: string, initialValue?: string, submitText: string }} options
 * @param {(text: string) => Promise<void>} onSubmit
 */
export function openTextDialog({ title, label, initialValue = "", submitText }, onSubmit) {
  const input = createElement("input", { type: "text", value: initialValue, required: "", autocomplete: "off" });
  const submitButton = createElement("button", { class: "button" }, submitText);
  openDialog(title, [createElement("label", {}, label, input)], submitButton, () => onSubmit(input.value));
  input.select();
}

/**
 * Ask for a topic of the network other than `excludedId`.
 * @param {ApiClient} client @param {string} title @param {string | undefined} excludedId
 * @param {(topicId: string) => Promise<void>} onSelect
 */
export function openTopicDialog(client, title, excludedId, onSelect) {
  const input = createElement("input", { type: "text", autocomplete: "off", autocapitalize: "off" });
  const optionList = createElement("div", { class: "dialog-options" });
  input.addEventListener("input", async () => {
    const query = input.value;
    setChildren(optionList); // Enter must not select a match of the previous text.
    const matches = await searchTopics(client, query);
    if (query !== input.value || !query) return;
    const options = matches
      .filter(({ node }) => node.x !== null && node.topic_id !== excludedId)
      .map(({ node }) =>
        createElement("button", { class: "topic-link", value: node.topic_id }, createTopicSummary(client, node)),
      );
    setChildren(optionList, options.length ? options : createMutedText("No other topic has this name or tag."));
  });
  const fields = [createElement("label", {}, "Topic", input), optionList];
  openDialog(title, fields, false, (submitter) => submitter && onSelect(submitter.value));
}

/**
 * @param {string} title @param {Child[]} fields @param {Child} submitButton
 * @param {(submitter: HTMLButtonElement | null) => Promise<void> | null} onSubmit Null keeps the dialog open.
 */
function openDialog(title, fields, submitButton, onSubmit) {
  const errorText = createElement("p", { class: "error", role: "alert" });
  const cancelButton = createButton("Cancel", () => dialog.close(), { class: "button secondary" });
  const actions = createElement("div", { class: "button-row" }, cancelButton, submitButton);
  const form = createElement("form", {}, createElement("h1", {}, title), fields, errorText, actions);
  const dialog = document.body.appendChild(createElement("dialog", { "aria-label": title }, form));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const submission = form.ariaBusy !== "true" && onSubmit(/** @type {HTMLButtonElement | null} */ (event.submitter));
    if (!submission) return;
    form.ariaBusy = "true";
    await submission.then(
      () => dialog.close(),
      (error) => setChildren(errorText, error.message),
    );
    form.ariaBusy = "false";
  });
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (document.activeElement === document.body) focusView(); // An edit replaces the button that opened the dialog.
  });
  dialog.showModal();
}
