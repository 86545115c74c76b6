// A brief message at the bottom of the window, with an optional button.

import { createElement, getElement, setChildren } from "./dom.js";

const toast = getElement("#toast");
// The style sheet times the message, and pauses while it is hovered or focused.
toast.addEventListener("animationend", () => setChildren(toast));

/** @param {string} text @param {HTMLElement} [button] */
export function showToast(text, button) {
  setChildren(toast, createElement("p", {}, createElement("span", {}, text), button));
}
