// The parts of a photo's panel that do not depend on a topic: the image, attribution, tags and duplicates.

import { createElement, createSection, formatCount, formatNumber } from "../dom.js";
import { formatRoute } from "../route.js";
import { createTagSection, createTile } from "./components.js";

/** @import { ApiClient } from "../api-client.js" */
/** @import { Route } from "../route.js" */

/** @param {ApiClient} client @param {PhotoDetails} photo @param {Route} route @param {string} altText */
export function createPhotoFigure(client, photo, route, altText) {
  const isEnlarged = route.size === "large";
  const href = formatRoute({ ...route, at: undefined, size: isEnlarged ? undefined : "large" });
  const image = client.thumbnails.createImage(photo.photo_id, altText);
  const viewer = createElement("a", { class: "photo-viewer", href, title: isEnlarged ? "Shrink" : "Enlarge" }, image);
  return createElement("figure", {}, viewer, createAttribution(photo));
}

/**
 * Create the caption. `source_url` is safe to link: the server sends only http and https URLs, and the content security
 * policy blocks script URLs.
 * @param {PhotoDetails} photo
 */
export function createAttribution({ photo_id, owner, license, source_url }) {
  return createElement("figcaption", {}, [
    owner && createElement("span", {}, "By ", createElement("bdi", {}, owner)),
    createElement("bdi", {}, license ?? "License unknown"),
    source_url && createElement("a", { href: source_url, target: "_blank", rel: "noopener noreferrer" }, "Original ↗"),
    !photo_id.startsWith("~") && createElement("bdi", { class: "photo-id", title: "Photo id" }, photo_id),
  ]);
}

/**
 * Create the sections for the tags and the duplicates of `photo`.
 * @param {ApiClient} client @param {PhotoDetails} photo @param {Route} route
 */
export function createDetailSections(client, { tags, duplicates, duplicate_count }, route) {
  const tiles = duplicates.map(({ photo_id, topic_id }, index) => {
    const baseRoute = topic_id === route.topic ? route : { topic: topic_id };
    return createTile(client, photo_id, baseRoute, `Duplicate ${index + 1}`);
  });
  const prefix = tiles.length < duplicate_count ? `${formatNumber(tiles.length)} of ` : "";
  return [
    createTagSection(client, tags),
    createSection(prefix + formatCount(duplicate_count, "duplicate"), "tile-grid duplicates", tiles),
  ];
}
