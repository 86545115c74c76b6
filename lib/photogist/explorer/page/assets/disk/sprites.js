// Caches of prerendered photos and labels, so that a frame only copies bitmaps. Lengths are in device pixels.

import { decodeJpeg } from "./jpeg-decoder.js";

/** @typedef {{ surface: string, text: string, border: string, accent: string, fontFamily: string }} Theme */
/** @typedef {{ sprite?: ImageBitmap, requestedSide: number }} CacheEntry */

const MIN_SPRITE_SIDE = 32;
const MAX_SPRITE_SIDE = 512;
const MAX_CACHED_PHOTOS = 2500; // Exceeds the maximum number of picks per topic, which can all be visible at once.
const LOAD_CALLBACK_INTERVAL_MS = 200;
const MAX_CACHED_LABELS = 1500;
const MAX_LABEL_LENGTH = 26;

const createContext = () =>
  /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));

/** Photos cropped to a circle or a rounded square, at about their display size. */
export class PhotoSpriteCache {
  /** In order of last request. @type {Map<string, CacheEntry>} */
  #entries = new Map();
  #context = createContext();
  #thumbnails;
  #onLoad;
  /** @type {number | undefined} */
  #callbackTimer;
  /** The number of sprites being fetched or decoded. */
  pendingCount = 0;

  /** @param {import("../thumbnail-cache.js").ThumbnailCache} thumbnails @param {() => void} onLoad */
  constructor(thumbnails, onLoad) {
    this.#thumbnails = thumbnails;
    this.#onLoad = onLoad;
  }

  /**
   * Return the cached sprite of `photoId`, if any, and start loading one for `displaySide` if `loadPolicy` applies.
   * @param {string} photoId @param {boolean} isCircle @param {number} displaySide
   * @param {"never" | "if-missing" | "if-wrong-size"} loadPolicy
   */
  getSprite(photoId, isCircle, displaySide, loadPolicy) {
    const entry = this.#entries.get(photoId) ?? { requestedSide: 0 };
    const side = Math.min(MAX_SPRITE_SIDE, 2 ** Math.ceil(Math.log2(Math.max(displaySide, MIN_SPRITE_SIDE))));
    // An upscaled sprite is blurred, and a strongly downscaled one is aliased.
    const isWrongSize = side > entry.requestedSide || side * 2 < entry.requestedSide;
    if (loadPolicy === "if-wrong-size" ? isWrongSize : loadPolicy === "if-missing" && !entry.requestedSide) {
      entry.requestedSide = side;
      this.#entries.delete(photoId);
      this.#entries.set(photoId, entry);
      if (this.#entries.size > MAX_CACHED_PHOTOS) this.#entries.delete(this.#entries.keys().next().value ?? "");
      this.#loadSprite(photoId, isCircle, entry);
    }
    return entry.sprite;
  }

  /** @param {string} photoId @param {boolean} isCircle @param {CacheEntry} entry */
  async #loadSprite(photoId, isCircle, entry) {
    const side = entry.requestedSide;
    this.pendingCount++;
    const jpeg = await this.#thumbnails.getJpeg(photoId);
    const decodedImage = jpeg && (await decodeJpeg(jpeg, side).catch(() => null));
    if (decodedImage) entry.sprite = this.#cropImage(decodedImage, side, isCircle);
    this.pendingCount--;
    // Throttle the callback: rendering a frame per sprite would delay the remaining loads.
    if (this.pendingCount > 0) this.#callbackTimer ??= setTimeout(() => this.#notifyLoad(), LOAD_CALLBACK_INTERVAL_MS);
    else this.#notifyLoad();
  }

  #notifyLoad() {
    clearTimeout(this.#callbackTimer);
    this.#callbackTimer = undefined;
    this.#onLoad();
  }

  /**
   * Crop an image to `side` × `side` pixels and close it. The crop of a portrait image is shifted toward the top.
   * @param {import("./jpeg-decoder.js").DecodedImage} decodedImage @param {number} side @param {boolean} isCircle
   */
  #cropImage({ image, aspectRatio }, side, isCircle) {
    const context = this.#context;
    const [width, height] = [side * Math.max(1, aspectRatio), side / Math.min(1, aspectRatio)];
    Object.assign(context.canvas, { width: side, height: side });
    context.roundRect(0, 0, side, side, side * (isCircle ? 0.5 : 0.09));
    context.fill();
    context.globalCompositeOperation = "source-in";
    context.drawImage(image, (side - width) / 2, (side - height) / 2.6, width, height);
    image.close();
    return context.canvas.transferToImageBitmap();
  }
}

/** Text labels on a rounded background. */
export class LabelSpriteCache {
  /** @type {Map<string, ImageBitmap>} */
  #sprites = new Map();
  /** Text widths in em. @type {Map<string, number>} */
  #textWidths = new Map();
  #measureContext = createContext();
  #drawContext = createContext();
  #theme;

  /** @param {Theme} theme */
  constructor(theme) {
    this.#theme = theme;
    this.#measureContext.font = `600 100px ${theme.fontFamily}`;
  }

  /** @param {string} text @param {number} fontSize */
  measureLabel(text, fontSize) {
    const textWidth = this.#textWidths.get(text) ?? this.#measureContext.measureText(truncateLabel(text)).width / 100;
    this.#textWidths.set(text, textWidth);
    return { width: Math.ceil(fontSize * (textWidth + 1)), height: Math.ceil(fontSize * 1.55) };
  }

  /** @param {string} text @param {number} fontSize @param {boolean} isActive */
  getSprite(text, fontSize, isActive) {
    const key = `${fontSize} ${isActive} ${text}`;
    const sprite = this.#sprites.get(key) ?? this.#drawLabel(text, fontSize, isActive);
    if (this.#sprites.size > MAX_CACHED_LABELS) this.#sprites.clear();
    this.#sprites.set(key, sprite);
    return sprite;
  }

  /** @param {string} text @param {number} fontSize @param {boolean} isActive */
  #drawLabel(text, fontSize, isActive) {
    const { width, height } = this.measureLabel(text, fontSize);
    const context = this.#drawContext;
    Object.assign(context.canvas, { width, height });
    context.roundRect(0.5, 0.5, width - 1, height - 1, height / 2);
    context.fillStyle = isActive ? this.#theme.accent : this.#theme.surface;
    context.strokeStyle = isActive ? this.#theme.accent : this.#theme.border;
    context.fill();
    context.stroke();
    context.font = `600 ${fontSize}px ${this.#theme.fontFamily}`;
    context.textAlign = "center";
    context.fillStyle = isActive ? this.#theme.surface : this.#theme.text;
    context.fillText(truncateLabel(text), width / 2, height / 2 + fontSize * 0.35);
    return context.canvas.transferToImageBitmap();
  }
}

/** @param {string} text */
function truncateLabel(text) {
  const codePoints = [...text];
  return codePoints.length > MAX_LABEL_LENGTH ? `${codePoints.slice(0, MAX_LABEL_LENGTH - 1).join("")}…` : text;
}
