// Canvas rendering of one frame of the disk. Lengths are in device pixels unless stated otherwise.

import { applyMobius, computeGeodesic, computeMagnification } from "./geometry.js";
import { layoutLabels } from "./label-layout.js";
import { LabelSpriteCache, PhotoSpriteCache } from "./sprites.js";

/** @import { Point, Transform } from "./geometry.js" */
/** @import { LabelBox } from "./label-layout.js" */
/** @import { SceneNode } from "./scene.js" */

/** @typedef {{ node: SceneNode, x: number, y: number, radius: number }} ProjectedNode */
/**
 * @typedef {object} FrameState
 * @property {SceneNode[]} nodes
 * @property {Transform} transform
 * @property {number} diskRadius
 * @property {SceneNode} [activeNode]
 * @property {SceneNode} [hoveredNode]
 * @property {SceneNode[][]} highlightedEdges
 * @property {boolean} isMoving Whether a drag or an animation is in progress.
 */

// Level-of-detail thresholds on a node's radius, in CSS pixels.
const MIN_VISIBLE_RADIUS = 0.45;
const MIN_SQUARE_SPRITE_RADIUS = 2.5;
const MIN_CIRCLE_SPRITE_RADIUS = 5; // Topics are numerous, and below this a colored dot is more legible than a photo.
const MIN_DRAG_FETCH_RADIUS = 12; // During a drag, a smaller node moves out of view before its photo loads.
const MIN_EDGE_RADIUS = 8;

export class Renderer {
  /** The nodes of the last frame, by ascending radius. @type {ProjectedNode[]} */
  visibleNodes = [];
  /** The labels of the last frame. @type {LabelBox[]} */
  labelBoxes = [];
  #context;
  #pixelRatio = 1; // Caches `devicePixelRatio`, which is too slow to read for every node.
  #theme;
  #labelSprites;

  /**
   * @param {HTMLCanvasElement} canvas @param {import("../thumbnail-cache.js").ThumbnailCache} thumbnails
   * @param {() => void} requestFrame
   */
  constructor(canvas, thumbnails, requestFrame) {
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.photoSprites = new PhotoSpriteCache(thumbnails, requestFrame);
    this.#theme = readTheme();
    this.#labelSprites = new LabelSpriteCache(this.#theme);
  }

  updateTheme() {
    this.#theme = readTheme();
    this.#labelSprites = new LabelSpriteCache(this.#theme);
  }

  /** @param {FrameState} frame */
  drawFrame(frame) {
    const context = this.#context;
    const { activeNode, hoveredNode, highlightedEdges } = frame;
    this.#pixelRatio = devicePixelRatio;
    this.#projectNodes(frame);
    this.#drawBackground(frame.diskRadius);
    const edges = this.visibleNodes
      .filter(({ radius }) => radius >= MIN_EDGE_RADIUS * this.#pixelRatio)
      .flatMap(({ node }) => listEdges(node));
    this.#drawEdges(edges, frame, this.#theme.edge);
    this.#drawEdges(highlightedEdges, frame, this.#theme.accent);
    if (hoveredNode) this.#drawEdges(listEdges(hoveredNode), frame, this.#theme.text);
    const highlightedNodes = new Set(highlightedEdges.flat());
    const sprites = this.#getSprites(frame.isMoving);
    const outlinedNodes = new Set([activeNode, hoveredNode, ...highlightedNodes]);
    this.#drawDots(this.visibleNodes.filter(({ node }) => !sprites.has(node) && !outlinedNodes.has(node)));
    for (const projected of this.visibleNodes) {
      const { node, x, y, radius } = projected;
      const sprite = sprites.get(node);
      if (outlinedNodes.has(node)) {
        const outlineWidth = (node === activeNode || node === hoveredNode ? 3 : 1.5) * this.#pixelRatio;
        context.fillStyle = node === hoveredNode && node !== activeNode ? this.#theme.text : this.#theme.accent;
        this.#fillShape(projected, radius + outlineWidth);
        if (!sprite) this.#drawDots([projected]);
      }
      if (sprite) context.drawImage(sprite, x - radius, y - radius, 2 * radius, 2 * radius);
    }
    const primaryNodes = [activeNode, hoveredNode];
    this.labelBoxes = layoutLabels(
      this.visibleNodes,
      primaryNodes,
      highlightedNodes,
      this.#labelSprites,
      context.canvas,
    );
    for (const { node, x, y, fontSize } of this.labelBoxes) {
      context.drawImage(this.#labelSprites.getSprite(node.label, fontSize, node === activeNode), x, y);
    }
  }

  /**
   * Return the cached sprites of the visible nodes, and request the missing ones, largest node first. No request starts
   * while those of an earlier frame are pending, because a drag would otherwise overload the server.
   * @param {boolean} isMoving Whether a drag or an animation is in progress.
   */
  #getSprites(isMoving) {
    const hasPendingRequests = this.photoSprites.pendingCount > 0;
    /** @type {Map<SceneNode, ImageBitmap>} */
    const sprites = new Map();
    // Topics can share a cover. Only its largest node sets the size, or the nodes would reload it in turn forever.
    const seenPhotoIds = new Set();
    for (const { node, radius } of this.visibleNodes.toReversed()) {
      const cssRadius = radius / this.#pixelRatio;
      const minRadius = node.isCircle ? MIN_CIRCLE_SPRITE_RADIUS : MIN_SQUARE_SPRITE_RADIUS;
      if (node.photoId === null || cssRadius < minRadius) continue;
      const isThrottled = hasPendingRequests || (isMoving && cssRadius < MIN_DRAG_FETCH_RADIUS);
      const loadPolicy =
        isThrottled || seenPhotoIds.has(node.photoId) ? "never" : isMoving ? "if-missing" : "if-wrong-size";
      seenPhotoIds.add(node.photoId);
      const sprite = this.photoSprites.getSprite(node.photoId, node.isCircle, 2 * radius, loadPolicy);
      if (sprite) sprites.set(node, sprite);
    }
    return sprites;
  }

  /** Set `visibleNodes`, culling nodes that are too small or outside the canvas. @param {FrameState} frame */
  #projectNodes({ nodes, transform, diskRadius }) {
    const { width, height } = this.#context.canvas;
    const minRadius = MIN_VISIBLE_RADIUS * this.#pixelRatio;
    this.visibleNodes = [];
    for (const node of nodes) {
      const radius = node.size * computeMagnification(transform, node.position) * diskRadius;
      if (radius < minRadius) continue;
      const point = applyMobius(transform, node.position);
      const x = point.x * diskRadius + width / 2;
      const y = point.y * diskRadius + height / 2;
      if (x > -radius && y > -radius && x < width + radius && y < height + radius) {
        this.visibleNodes.push({ node, x, y, radius });
      }
    }
    this.visibleNodes.sort((a, b) => a.radius - b.radius);
  }

  /** @param {number} diskRadius */
  #drawBackground(diskRadius) {
    const context = this.#context;
    const { width, height } = context.canvas;
    context.fillStyle = this.#theme.background;
    context.fillRect(0, 0, width, height);
    context.beginPath();
    context.arc(width / 2, height / 2, diskRadius, 0, 2 * Math.PI);
    context.fillStyle = this.#theme.disk;
    context.fill();
  }

  /** Draw `edges` as geodesics. @param {SceneNode[][]} edges @param {FrameState} frame @param {string} color */
  #drawEdges(edges, { transform, diskRadius }, color) {
    const context = this.#context;
    context.setTransform(diskRadius, 0, 0, diskRadius, context.canvas.width / 2, context.canvas.height / 2);
    context.lineWidth = 0.99 / diskRadius; // Lines under one pixel wide are rasterized many times faster.
    context.strokeStyle = color;
    context.beginPath();
    for (const edge of edges) {
      const [start, end] = /** @type {[Point, Point]} */ (edge.map((node) => applyMobius(transform, node.position)));
      const circle = computeGeodesic(start, end);
      context.moveTo(start.x, start.y);
      if (circle) {
        const { x, y } = circle.center;
        const startAngle = Math.atan2(start.y - y, start.x - x);
        const endAngle = Math.atan2(end.y - y, end.x - x);
        context.arc(x, y, circle.radius, startAngle, endAngle, circle.isCounterclockwise);
      } else context.lineTo(end.x, end.y);
    }
    context.stroke();
    context.resetTransform();
  }

  /**
   * Fill each node with its color. Nodes are grouped by color, because setting `fillStyle` costs more than one fill.
   * @param {ProjectedNode[]} projectedNodes
   */
  #drawDots(projectedNodes) {
    for (const [color, group] of Map.groupBy(projectedNodes, ({ node }) => node.color)) {
      this.#context.fillStyle = color;
      for (const projected of group) this.#fillShape(projected, projected.radius);
    }
  }

  /** @param {ProjectedNode} projected @param {number} radius */
  #fillShape({ node, x, y }, radius) {
    const context = this.#context;
    if (radius < 1.5 * this.#pixelRatio) return context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    context.beginPath();
    if (node.isCircle) context.arc(x, y, radius, 0, 2 * Math.PI);
    else context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, radius * 0.2);
    context.fill();
  }
}

/** @param {SceneNode} node */
const listEdges = (node) => node.linkedNodes.map((linkedNode) => [node, linkedNode]);

/** Return the style sheet's colors and font. A temporary element resolves `light-dark()` for the current scheme. */
function readTheme() {
  const probe = document.body.appendChild(document.createElement("i"));
  const resolveColor = (/** @type {string} */ customProperty) => {
    probe.style.color = `var(${customProperty})`;
    return getComputedStyle(probe).color;
  };
  const theme = {
    background: resolveColor("--color-background"),
    disk: resolveColor("--color-disk"),
    surface: resolveColor("--color-surface"),
    text: resolveColor("--color-text"),
    border: resolveColor("--color-border"),
    edge: resolveColor("--color-edge"),
    accent: resolveColor("--color-accent"),
    fontFamily: getComputedStyle(probe).fontFamily,
  };
  probe.remove();
  return theme;
}
