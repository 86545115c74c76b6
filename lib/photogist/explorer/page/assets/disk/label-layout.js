// Greedy label layout with collision avoidance for one frame. Coordinates are in device pixels.

/** @import { ProjectedNode } from "./renderer.js" */
/** @import { SceneNode } from "./scene.js" */
/** @import { LabelSpriteCache } from "./sprites.js" */

/** @typedef {{ node: SceneNode, fontSize: number, x: number, y: number, width: number, height: number }} LabelBox */

const MIN_LABELED_PROMINENCE = 11;
const MIN_OCCLUDING_PROMINENCE = 16; // A less prominent node gets no label if the label would occlude another node.
const MAX_LABEL_COUNT = 70;

let pixelRatio = 1; // Caches `devicePixelRatio`, which is too slow to read for every pair of labels.

/**
 * Return non-overlapping label boxes. Nodes are processed by priority: `primaryNodes`, `secondaryNodes`, then the rest
 * by descending radius. The first two groups are labeled at any size. A label that fits nowhere is omitted.
 * @param {ProjectedNode[]} visibleNodes Sorted by ascending radius.
 * @param {(SceneNode | undefined)[]} primaryNodes @param {Set<SceneNode>} secondaryNodes
 * @param {LabelSpriteCache} labelSprites @param {{ width: number, height: number }} canvas
 */
export function layoutLabels(visibleNodes, primaryNodes, secondaryNodes, labelSprites, canvas) {
  pixelRatio = devicePixelRatio;
  const descendingNodes = visibleNodes.toReversed();
  const prominentNodes = descendingNodes.filter((projected) => getProminence(projected) >= MIN_LABELED_PROMINENCE);
  const candidates = new Set([
    ...descendingNodes.filter(({ node }) => primaryNodes.includes(node)),
    ...descendingNodes.filter(({ node }) => secondaryNodes.has(node)),
    ...prominentNodes,
  ]);
  /** @type {LabelBox[]} */
  const labelBoxes = [];
  /** @param {LabelBox} box */
  const isAvailable = (box) =>
    Math.min(box.x, box.y, canvas.width - box.x - box.width, canvas.height - box.y - box.height) >= 0 &&
    !labelBoxes.some((labelBox) => hasCollision(box, labelBox));
  for (const candidate of candidates) {
    const { node } = candidate;
    if (labelBoxes.length === MAX_LABEL_COUNT) break;
    if (!node.label) continue;
    const availableBoxes = listCandidateBoxes(candidate, labelSprites).filter(isAvailable);
    const nonOccludingBox = availableBoxes.find(
      (box) => !prominentNodes.some((projected) => projected !== candidate && isOccluding(box, projected)),
    );
    const canOcclude =
      primaryNodes.includes(node) || secondaryNodes.has(node) || getProminence(candidate) >= MIN_OCCLUDING_PROMINENCE;
    const box = nonOccludingBox ?? (canOcclude ? availableBoxes[0] : undefined);
    if (box) labelBoxes.push(box);
  }
  return labelBoxes;
}

/**
 * Return the possible label boxes in order of preference: below and above a circle, or on a square's top-left corner.
 * @param {ProjectedNode} projected @param {LabelSpriteCache} labelSprites @returns {LabelBox[]}
 */
function listCandidateBoxes(projected, labelSprites) {
  const { node, x, y, radius } = projected;
  const fontSize = (node.isCircle ? Math.min(15, 10 + Math.floor(getProminence(projected) / 11)) : 11) * pixelRatio;
  const { width, height } = labelSprites.measureLabel(node.label, fontSize);
  /** @param {number} left @param {number} top */
  const createBox = (left, top) => ({ node, fontSize, x: Math.round(left), y: Math.round(top), width, height });
  if (!node.isCircle) return [createBox(x - radius - 2, y - radius - 2)];
  const offsetY = radius - height * (node.photoId ? Math.min(0.6, getProminence(projected) / 60) : -0.1);
  return [createBox(x - width / 2, y + offsetY), createBox(x - width / 2, y - offsetY - height)];
}

/**
 * Return the radius in CSS pixels, doubled for a node without a photo because such nodes are drawn at half size.
 * @param {ProjectedNode} projected
 */
const getProminence = ({ node, radius }) => (radius / pixelRatio) * (node.photoId ? 1 : 2);

/** Return whether `box` overlaps the central half of a node. @param {LabelBox} box @param {ProjectedNode} projected */
function isOccluding(box, { x, y, radius }) {
  const extent = radius / 2;
  return box.x < x + extent && x - extent < box.x + box.width && box.y < y + extent && y - extent < box.y + box.height;
}

/** Return whether `a` and `b` are less than 3 CSS pixels apart. @param {LabelBox} a @param {LabelBox} b */
function hasCollision(a, b) {
  const gap = 3 * pixelRatio;
  return (
    a.x < b.x + b.width + gap && b.x < a.x + a.width + gap && a.y < b.y + b.height + gap && b.y < a.y + a.height + gap
  );
}
