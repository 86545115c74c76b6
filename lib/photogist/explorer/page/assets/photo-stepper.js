// The heading of an open photo, with the controls that step to the previous or next photo and that close it. A step
// starts from the photo in the URL, not the one displayed, so input is not lost while a photo loads. The heading is
// created once, so its controls keep the focus and stay under the pointer.

import { createButton, createElement } from "./dom.js";
import { getCurrentRoute, getRouteKey, navigateTo } from "./route.js";

/** @import { Route } from "./route.js" */

/**
 * @typedef {object} PhotoSequence The photos of a view, in stepping order.
 * @property {string[]} photoIds
 * @property {string} noun What the controls call a photo, such as "pick".
 * @property {string} [title] The heading of the open photo.
 * @property {number} [insertionIndex] Where the open photo belongs if it is not in `photoIds`. The default is 0.
 */

/** @param {string} icon @param {string} rel @param {() => void} onClick */
const createControl = (icon, rel, onClick) =>
  createButton(createElement("span", { class: `icon icon-${icon}` }), onClick, { class: "icon-button", rel });

const title = createElement("h1", {});
const previousButton = createControl("previous", "prev", () => stepPhoto(-1));
const nextButton = createControl("next", "next", () => stepPhoto(1));
const closeButton = Object.assign(createControl("close", "up", closePhoto), { ariaLabel: "Close" });
export const photoHeading = createElement("div", { class: "heading photo-heading" }, [
  title,
  previousButton,
  nextButton,
  closeButton,
]);

/** @type {{ route: Route, sequence?: PhotoSequence }} */
let rendered = { route: {} };

/** @param {Route} route @param {PhotoSequence} [sequence] */
export function setPhotoSequence(route, sequence) {
  rendered = { route, sequence };
  if (!sequence) return;
  title.textContent = sequence.title ?? "";
  Object.assign(previousButton, {
    ariaLabel: `Previous ${sequence.noun}`,
    ariaDisabled: String(!findAdjacentRoute(-1)),
  });
  Object.assign(nextButton, { ariaLabel: `Next ${sequence.noun}`, ariaDisabled: String(!findAdjacentRoute(1)) });
}

/**
 * Open the previous or the next photo, if there is one. With no photo open, the next is the first.
 * @param {-1 | 1} offset
 */
export function stepPhoto(offset) {
  const route = findAdjacentRoute(offset);
  if (route) navigateTo(route);
}

/** Return the routes of the photos after and before the open one. */
export function listAdjacentRoutes() {
  return [findAdjacentRoute(1), findAdjacentRoute(-1)].filter((route) => route !== undefined);
}

/** Shrink the photo if it is enlarged, and otherwise close it. */
export function closePhoto() {
  const { photo, size, at, ...baseRoute } = getCurrentRoute();
  if (photo !== undefined) navigateTo(size === "large" ? { ...baseRoute, photo } : baseRoute);
}

/** @param {-1 | 1} offset */
function findAdjacentRoute(offset) {
  const [route, { sequence }] = [getCurrentRoute(), rendered];
  if (!sequence || getRouteKey(route, "photo", "size") !== getRouteKey(rendered.route, "photo", "size")) return;
  const { photoIds, insertionIndex = 0 } = sequence;
  const index = photoIds.indexOf(route.photo ?? "");
  const photo = photoIds[index >= 0 ? index + offset : insertionIndex + Math.min(offset, 0)];
  return photo === undefined ? undefined : { ...route, photo, at: undefined };
}
