// The <hyperbolic-disk> element: nodes on a Poincaré disk, panned and zoomed by pointer or keyboard.

import { createElement } from "../dom.js";
import { getCurrentRoute, replaceRoute } from "../route.js";
import {
  applyMobius,
  clampNorm,
  fromPolar,
  getSquaredNorm,
  IDENTITY,
  ORIGIN,
  panTransform,
  parseTransform,
  recenterTransform,
  scaleHyperbolicRadius,
  scalePoint,
  serializeTransform,
} from "./geometry.js";
import { addGestureListeners } from "./gestures.js";
import { Renderer } from "./renderer.js";
import { Scene } from "./scene.js";

/** @import { Point, Transform } from "./geometry.js" */
/** @import { ProjectedNode } from "./renderer.js" */
/** @import { SceneNode } from "./scene.js" */

const ANIMATION_DURATION_MS = 450;
const DRAG_IDLE_MS = 150; // Sprites are reloaded at their display size once a drag has paused for this long.
const MAX_ZOOM = 3;
const MAX_DRAG_RADIUS = 0.94; // Closer to the boundary, a drag of one pixel would pan across the whole scene.
/** @type {Record<string, Point>} */
const DIRECTION_BY_KEY = {
  ArrowRight: fromPolar(0),
  ArrowDown: fromPolar(Math.PI / 2),
  ArrowLeft: fromPolar(Math.PI),
  ArrowUp: fromPolar(-Math.PI / 2),
};
/** @type {Record<string, number>} */
const ZOOM_FACTOR_BY_KEY = { "+": 1.25, "=": 1.25, "-": 0.8 };

export class HyperbolicDisk extends HTMLElement {
  #canvas = createElement("canvas", {});
  #transform = IDENTITY;
  #zoom = 1;
  /** @type {SceneNode | undefined} */
  #activeNode;
  /** @type {SceneNode | undefined} */
  #hoveredNode;
  /** @type {SceneNode[][]} */
  #highlightedEdges = [];
  /** @type {{ startTransform: Transform, offset: Point, startTime: number } | undefined} */
  #animation;
  #frameRequestId = 0;
  #lastDragTime = -Infinity;
  #isInitialized = false;
  #scene;
  #sceneRadius;
  #activateNode;
  #isRanked;
  #resizeObserver = new ResizeObserver(() => this.#renderFrame());
  #updateTheme = () => {
    this.renderer.updateTheme();
    this.#requestFrame();
  };

  /**
   * @param {SceneNode[]} nodes
   * @param {import("../thumbnail-cache.js").ThumbnailCache} thumbnails
   * @param {object} options
   * @param {string} options.description The start of the element's accessible name.
   * @param {boolean} options.isRanked If true, ← and → without Shift are left to the page, which steps by rank.
   * @param {(id: string, wasActive: boolean) => void} options.onActivate Called when a click or a key activates a node.
   */
  constructor(nodes, thumbnails, { description, isRanked, onActivate }) {
    super();
    this.#isRanked = isRanked;
    this.#scene = new Scene(nodes);
    this.#sceneRadius = Math.sqrt(nodes.reduce((max, node) => Math.max(max, getSquaredNorm(node.position)), 0.25));
    this.#activateNode = (/** @type {SceneNode | undefined} */ node) =>
      node && onActivate(node.id, node === this.#activeNode);
    this.renderer = new Renderer(this.#canvas, thumbnails, () => this.#requestFrame());
    Object.assign(this, { tabIndex: 0, role: "application" });
    this.dataset.keyHint = isRanked ? "← → step by rank, Shift and arrows move" : "Arrow keys move, Enter selects";
    this.ariaLabel = `${description} ${this.dataset.keyHint}, plus and minus zoom.`;
    this.append(this.#canvas);
    this.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    addGestureListeners(this, {
      onTap: (point) => this.#activateNode(this.#findNodeAt(point)),
      onHover: (point) => this.#setHoveredNode(point ? this.#findNodeAt(point) : undefined),
      onDrag: (from, to) => this.#handleDrag(from, to),
      onDragEnd: () => replaceRoute({ ...getCurrentRoute(), at: serializeTransform(this.#transform) }),
      onZoom: (factor) => this.#applyZoom(factor),
    });
  }

  connectedCallback() {
    this.#resizeObserver.observe(this);
    addEventListener("themechange", this.#updateTheme);
    this.#updateTheme();
  }

  disconnectedCallback() {
    this.#resizeObserver.disconnect();
    removeEventListener("themechange", this.#updateTheme);
  }

  /**
   * Select a node and move it to the center, unless `serializedTransform` gives another transform.
   * @param {object} selection
   * @param {string} [selection.selectedId]
   * @param {SceneNode[]} [selection.neighbors] Additional nodes, shown in a ring around the selected node.
   * @param {string} [selection.activeId] The node to highlight: the selected node or one of `neighbors`.
   * @param {string} [selection.serializedTransform] The route's `at` parameter.
   */
  setSelection({ selectedId, neighbors = [], activeId = selectedId, serializedTransform = "" }) {
    const selected = this.#scene.findNode(selectedId);
    const offset = applyMobius(this.#transform, this.#scene.planTransitions(selected, neighbors) ?? ORIGIN);
    const savedTransform = parseTransform(serializedTransform);
    const isAnimated = this.#isInitialized && !savedTransform && !matchMedia("(prefers-reduced-motion)").matches;
    this.#activeNode = this.#scene.findNode(activeId);
    this.#highlightedEdges = selected ? neighbors.map((neighbor) => [selected, neighbor]) : [];
    if (isAnimated) this.#animation = { startTransform: this.#transform, offset, startTime: performance.now() };
    else this.#setTransform(savedTransform ?? recenterTransform(this.#transform, offset));
    this.#isInitialized = true;
    this.#setHoveredNode(undefined);
    this.#requestFrame();
  }

  /** Start from the transform and zoom of `source`, which this disk replaces. @param {HyperbolicDisk} source */
  copyViewport(source) {
    this.#transform = source.#transform;
    this.#zoom = source.#zoom;
  }

  /** Highlight the edges from the active node to the nodes in `targetIds`. @param {string[]} targetIds */
  highlightEdges(targetIds) {
    const [source, targets] = [this.#activeNode, this.#scene.nodes.filter(({ id }) => targetIds.includes(id))];
    this.#highlightedEdges = source ? targets.map((target) => [source, target]) : [];
    this.#requestFrame();
  }

  /** Apply `transform` immediately, and end any running animation. @param {Transform} transform */
  #setTransform(transform) {
    this.#transform = transform;
    this.#scene.applyTransitions(1);
    this.#animation = undefined;
  }

  /** The disk's radius in CSS pixels. A narrow screen crops the boundary to keep the center large. */
  get #radius() {
    const [width, height] = [this.#canvas.width / devicePixelRatio, this.#canvas.height / devicePixelRatio];
    return Math.max(1, Math.min(width * (width < 500 ? 0.6 : 0.5), height / 2) - 12) * this.#zoom;
  }

  #requestFrame() {
    this.ariaBusy = "true";
    this.#frameRequestId ||= requestAnimationFrame(() => {
      this.#frameRequestId = 0;
      this.#renderFrame();
    });
  }

  #renderFrame() {
    const width = Math.round(this.clientWidth * devicePixelRatio);
    const height = Math.round(this.clientHeight * devicePixelRatio);
    if (!width || !height) return;
    if (width !== this.#canvas.width || height !== this.#canvas.height) Object.assign(this.#canvas, { width, height });
    if (this.#animation) {
      const { startTransform, offset, startTime } = this.#animation;
      const elapsedFraction = Math.min(1, (performance.now() - startTime) / ANIMATION_DURATION_MS);
      const progress = 1 - (1 - elapsedFraction) ** 3;
      this.#transform = recenterTransform(startTransform, scaleHyperbolicRadius(offset, progress));
      this.#scene.applyTransitions(progress);
      if (elapsedFraction === 1) this.#animation = undefined;
      else this.#requestFrame();
    }
    const isDragging = performance.now() - this.#lastDragTime < DRAG_IDLE_MS;
    if (isDragging) this.#requestFrame();
    this.renderer.drawFrame({
      nodes: this.#scene.nodes,
      transform: this.#transform,
      diskRadius: this.#radius * devicePixelRatio,
      activeNode: this.#activeNode,
      hoveredNode: this.#hoveredNode,
      highlightedEdges: this.#highlightedEdges,
      isMoving: isDragging || this.#animation !== undefined,
    });
    this.ariaBusy = String(this.#frameRequestId !== 0 || this.renderer.photoSprites.pendingCount > 0);
  }

  /**
   * Return the node whose label contains `point`, or else the nearest node within the tolerance.
   * @param {Point} point
   */
  #findNodeAt(point) {
    const [x, y] = [point.x * devicePixelRatio, point.y * devicePixelRatio];
    const labelBox = this.renderer.labelBoxes.find(
      (box) => x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height,
    );
    /** @param {ProjectedNode} projected */
    const getDistance = (projected) => Math.hypot(projected.x - x, projected.y - y) - projected.radius;
    const hits = this.renderer.visibleNodes.filter(
      (projected) => getDistance(projected) < Math.max(8 * devicePixelRatio, 0.4 * projected.radius),
    );
    return (labelBox ?? hits.sort((a, b) => getDistance(a) - getDistance(b))[0])?.node;
  }

  /** @param {SceneNode | undefined} node */
  #setHoveredNode(node) {
    if (node === this.#hoveredNode) return;
    this.#hoveredNode = node;
    this.title = node?.tooltip ?? "";
    this.classList.toggle("has-hovered-node", node !== undefined);
    this.#requestFrame();
  }

  /** @param {Point} from @param {Point} to */
  #handleDrag(from, to) {
    /** @param {Point} point */
    const toDiskCoordinates = ({ x, y }) => {
      const offset = { x: x - this.clientWidth / 2, y: y - this.clientHeight / 2 };
      return clampNorm(scalePoint(offset, 1 / this.#radius), MAX_DRAG_RADIUS);
    };
    const transform = panTransform(this.#transform, toDiskCoordinates(from), toDiskCoordinates(to));
    // Clamp the center to the scene's radius, so that the nodes cannot all be dragged out of view.
    const clampedCenter = clampNorm(transform.center, this.#sceneRadius);
    this.#setTransform(recenterTransform(transform, applyMobius(transform, clampedCenter)));
    this.#lastDragTime = performance.now();
    this.#setHoveredNode(undefined);
    this.#requestFrame();
  }

  /** @param {number} factor */
  #applyZoom(factor) {
    this.#zoom = Math.min(MAX_ZOOM, Math.max(1, this.#zoom * factor));
    this.#requestFrame();
  }

  /** @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    const [direction, zoomFactor] = [DIRECTION_BY_KEY[event.key], ZOOM_FACTOR_BY_KEY[event.key]];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (this.#isRanked && !event.shiftKey && ["ArrowLeft", "ArrowRight"].includes(event.key)) return;
    if (direction) this.#activateNode(this.#findNearestNode(direction));
    else if (zoomFactor) this.#applyZoom(zoomFactor);
    else if (event.key === "Enter") this.#activateNode(this.#activeNode ?? this.#findNearestNode(ORIGIN));
    else return;
    event.preventDefault();
  }

  /**
   * Return the nearest inactive node in `direction` from the center, measured at the end of any running animation.
   * @param {Point} direction A unit vector, or `ORIGIN` for any direction.
   */
  #findNearestNode(direction) {
    const animation = this.#animation;
    const transform = animation ? recenterTransform(animation.startTransform, animation.offset) : this.#transform;
    const candidates = this.#scene.baseNodes.flatMap((node) => {
      const point = applyMobius(transform, node.position);
      const distance = Math.sqrt(getSquaredNorm(point));
      const cosine = direction === ORIGIN ? 1 : (point.x * direction.x + point.y * direction.y) / (distance + 1e-6);
      return node !== this.#activeNode && cosine > 0.5 ? { node, cost: distance / cosine } : [];
    });
    return candidates.sort((a, b) => a.cost - b.cost)[0]?.node;
  }
}

customElements.define("hyperbolic-disk", HyperbolicDisk);
