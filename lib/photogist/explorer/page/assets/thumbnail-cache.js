// An LRU cache of JPEG thumbnails. Cache misses that occur before the next microtask are fetched as one batch.

import { retryUntilSuccess } from "./connection.js";
import { createElement } from "./dom.js";

const MAX_BATCH_SIZE = 256;
const MAX_CACHED_JPEGS = 2500;

export class ThumbnailCache {
  /** In order of last use. @type {Map<string, Promise<ArrayBuffer | null>>} */
  #jpegs = new Map();
  /** @type {{ photoId: string, resolve: (jpeg: ArrayBuffer | null) => void }[]} */
  #queue = [];
  #fetchBatch;

  /** @param {(photoIds: string[]) => Promise<(ArrayBuffer | null)[]>} fetchBatch */
  constructor(fetchBatch) {
    this.#fetchBatch = fetchBatch;
  }

  /** Return the JPEG of `photoId`, or null if it has none. A failed request is retried. @param {string} photoId */
  getJpeg(photoId) {
    /** @type {Promise<ArrayBuffer | null>} */
    const jpeg =
      this.#jpegs.get(photoId) ??
      new Promise((resolve) => {
        if (this.#queue.push({ photoId, resolve }) === 1) queueMicrotask(() => this.#flushQueue());
      });
    this.#jpegs.delete(photoId);
    this.#jpegs.set(photoId, jpeg);
    if (this.#jpegs.size > MAX_CACHED_JPEGS) this.#jpegs.delete(this.#jpegs.keys().next().value ?? "");
    return jpeg;
  }

  /** Create an `<img>` of `photoId`. A placeholder replaces it if there is no valid JPEG. @param {string} photoId @param {string} altText */
  createImage(photoId, altText = "") {
    const image = createElement("img", { alt: altText, class: "loading" });
    const showPlaceholder = () => image.replaceWith(createElement("span", { class: "image-placeholder" }, "No image"));
    this.getJpeg(photoId).then((jpeg) => {
      if (!jpeg) return showPlaceholder();
      image.addEventListener("error", showPlaceholder);
      image.addEventListener("load", () => {
        image.classList.remove("loading");
        URL.revokeObjectURL(image.src);
      });
      image.src = URL.createObjectURL(new Blob([jpeg], { type: "image/jpeg" }));
    });
    return image;
  }

  async #flushQueue() {
    const requests = this.#queue.splice(0);
    while (requests.length) {
      const batch = requests.splice(0, MAX_BATCH_SIZE);
      const jpegs = await retryUntilSuccess(() => this.#fetchBatch(batch.map(({ photoId }) => photoId)));
      for (const [index, { resolve }] of batch.entries()) resolve(jpegs[index] ?? null);
    }
  }
}
