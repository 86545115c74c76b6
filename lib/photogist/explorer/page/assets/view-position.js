// The user's position in a view: the scroll offsets and the focused element. It is kept while the content stays the
// same, restored after Back or after a photo is closed, and reset for other content.

import { getElement } from "./dom.js";
import { getRouteKey } from "./route.js";

/** @import { Route } from "./route.js" */
/** @typedef {{ region: Element, index: number }} FocusPosition `index` is into the focusable elements of `region`. */

/**
 * The selector of each scroll container, and the route parameters that do not replace its content. `main` scrolls only
 * on a narrow screen, and the other two only on a wide one.
 * @type {[string, ...(keyof Route)[]][]}
 */
const SCROLL_CONTAINERS = [
  ["main", "more"],
  ["#panel", "view", "more"],
  [".gallery", "photo", "size", "more"],
];
const CURRENT_TILE_SELECTOR = ".gallery .tile[aria-current=true]";

/** By selector and route key. @type {Map<string, number>} */
const scrollOffsets = new Map();
/** By route key. @type {Map<string, FocusPosition | undefined>} */
const focusPositions = new Map();
/** @type {Route | undefined} */
let renderedRoute;
let isUsingKeyboard = false;

for (const eventType of ["keydown", "pointerdown"]) {
  addEventListener(eventType, (event) => (isUsingKeyboard = event.type === "keydown"), { capture: true });
}

/** @param {Route} route */
const getFocusKey = (route) => getRouteKey(route, "view", "more");
/** @param {Element | null | undefined} element */
const isVisible = (element) => Boolean(element?.checkVisibility());

/**
 * Call `updateDom`, which renders `route`, and then set the scroll offsets and the focus.
 * @param {Route} route @param {boolean} isRevisit Whether the history entry was rendered before.
 * @param {() => void} updateDom
 */
export function renderWithPosition(route, isRevisit, updateDom) {
  const previousRoute = renderedRoute;
  if (previousRoute) savePosition(previousRoute);
  const wasTileFocused = document.activeElement?.matches(".gallery .tile");
  updateDom();
  renderedRoute = route;
  if (!previousRoute) return revealCurrentTile();

  const isClosing = isClosingPhoto(previousRoute, route);
  for (const [selector, ...ignoredParameters] of SCROLL_CONTAINERS) {
    const key = getRouteKey(route, ...ignoredParameters);
    const shouldRestore = isRevisit || isClosing || key === getRouteKey(previousRoute, ...ignoredParameters);
    getElement(selector)?.scrollTo({ top: (shouldRestore && scrollOffsets.get(selector + key)) || 0 });
  }
  if (route.photo !== previousRoute.photo || route.view !== previousRoute.view) revealCurrentTile();

  const hasFocus = document.activeElement !== document.body && isVisible(document.activeElement);
  if (isClosing && route.photo === undefined) focusView();
  else if (wasTileFocused && route.photo !== previousRoute.photo) focusElement(getElement("#panel"));
  else if (!hasFocus) restoreFocus(route, isRevisit || getFocusKey(route) === getFocusKey(previousRoute));
}

/** Focus the main element of the view: the open photo's panel, the disk, or a tile of the gallery. */
export function focusView() {
  const selectors = renderedRoute?.photo ? [] : ["hyperbolic-disk", CURRENT_TILE_SELECTOR, ".gallery .tile"];
  focusElement([...selectors, "#panel"].map(getElement).find(isVisible));
}

/**
 * Return whether `route` is `previousRoute` without its photo or its enlargement.
 * @param {Route} previousRoute @param {Route} route
 */
function isClosingPhoto(previousRoute, route) {
  const closedKeys = [getRouteKey(previousRoute, "size"), getRouteKey(previousRoute, "size", "photo")];
  return getRouteKey(route) !== getRouteKey(previousRoute) && closedKeys.includes(getRouteKey(route));
}

/** @param {Route} route */
function savePosition(route) {
  for (const [selector, ...ignoredParameters] of SCROLL_CONTAINERS) {
    const container = getElement(selector);
    if (isVisible(container))
      scrollOffsets.set(selector + getRouteKey(route, ...ignoredParameters), container.scrollTop);
  }
  const region = document.activeElement?.closest("#overview, #panel");
  const index = region ? listFocusableElements(region).indexOf(document.activeElement) : -1;
  focusPositions.set(getFocusKey(route), region && index >= 0 ? { region, index } : undefined);
}

/**
 * Move the focus into the view, after the focused element was removed or hidden.
 * @param {Route} route @param {boolean} hasSameContent Whether the position that was saved for `route` applies.
 */
function restoreFocus(route, hasSameContent) {
  const position = hasSameContent && focusPositions.get(getFocusKey(route));
  const element = position ? listFocusableElements(position.region)[position.index] : undefined;
  if (isVisible(element)) focusElement(element);
  else focusView();
}

/** @param {Element} region @returns {(Element | null)[]} */
const listFocusableElements = (region) => [...region.querySelectorAll("a[href], button, select, hyperbolic-disk")];

/** @param {Element | null | undefined} element */
function focusElement(element) {
  if (element instanceof HTMLElement) element.focus({ preventScroll: true, focusVisible: isUsingKeyboard });
}

function revealCurrentTile() {
  getElement(CURRENT_TILE_SELECTOR)?.scrollIntoView({ block: "nearest" });
}
