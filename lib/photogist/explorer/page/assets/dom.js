// DOM builders and number formatters. Strings become only text nodes or attribute values, so data cannot inject markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Create an element. Attributes set to `false` and falsy children are omitted.
 * @template {keyof HTMLElementTagNameMap} TagName
 * @param {TagName} tagName
 * @param {Record<string, string | false>} attributes
 * @param {...(Child | Child[])} children
 */
export function createElement(tagName, attributes, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) if (value !== false) element.setAttribute(name, value);
  setChildren(element, ...children);
  return element;
}

/** @param {Element} element @param {...(Child | Child[])} children */
export function setChildren(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
}

/**
 * Like `setChildren`, but a first child that is already in place is not reattached. It thereby keeps its focus, its
 * scroll position and a click in progress.
 * @param {Element} element @param {Child[]} children
 */
export function updateChildren(element, [firstChild, ...otherChildren]) {
  if (!firstChild || firstChild !== element.firstChild) return setChildren(element, firstChild, otherChildren);
  while (element.lastChild !== firstChild) element.lastChild?.remove();
  element.append(...createElement("div", {}, otherChildren).childNodes);
}

/** Return the first element that matches `selector`. @param {string} selector */
export const getElement = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * Create a titled section, or return `false` if `children` is empty.
 * @param {string} title @param {string} className @param {Child[]} children
 * @returns {HTMLElement | false}
 */
export function createSection(title, className, children) {
  if (!children.length) return false;
  const content = createElement("div", { class: className }, children);
  return createElement("section", {}, createElement("h2", {}, title), content);
}

/** @param {...(Child | Child[])} children */
export const createMutedText = (...children) => createElement("p", { class: "muted" }, ...children);

/** @param {string} title @param {string} text @param {...Child} actions */
export function createMessage(title, text, ...actions) {
  const children = [
    createElement("h1", {}, title),
    createElement("p", {}, text),
    createElement("p", { class: "actions" }, actions),
  ];
  return createElement("div", { class: "message" }, children);
}

/**
 * @param {Child | Child[]} content @param {(event: MouseEvent) => void} onClick
 * @param {Record<string, string | false>} attributes
 */
export function createButton(content, onClick, attributes = {}) {
  const button = createElement("button", { type: "button", class: "button", ...attributes }, content);
  button.addEventListener("click", onClick);
  return button;
}

/** Create one row of a bar chart. @param {Child} label @param {number} fraction @param {string} valueText */
export function createBar(label, fraction, valueText) {
  const fill = createElement("i", {});
  fill.style.width = `${100 * fraction}%`;
  const children = [
    createElement("span", {}, label),
    createElement("span", { class: "bar-track" }, fill),
    createElement("b", {}, valueText),
  ];
  return createElement("div", { class: "bar" }, children);
}

export const formatNumber = new Intl.NumberFormat("en").format;

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} fraction */
export const formatPercent = (fraction) =>
  fraction > 0 && fraction < 0.005 ? "under 1%" : `${Math.round(100 * fraction)}%`;

/** Format `time` in the local time zone. @param {Date} time */
export const formatTime = (time) => time.toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
