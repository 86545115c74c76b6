// The nodes on a disk and their transitions. The selected node grows, its neighbors form a ring around it, and the
// remaining nodes move outward.

import {
  applyMobius,
  fromPolar,
  getHyperbolicRadius,
  IDENTITY,
  scaleHyperbolicRadius,
  scalePoint,
} from "./geometry.js";

/** @import { Point } from "./geometry.js" */

/**
 * @typedef {object} SceneNode
 * @property {string} id
 * @property {Point} position
 * @property {number} size Its radius when it is at the center, as a fraction of the disk's radius.
 * @property {boolean} isCircle If false, it is a rounded square.
 * @property {string | null} photoId
 * @property {string} label
 * @property {string} tooltip
 * @property {string} color The fill while it has no sprite.
 * @property {SceneNode[]} linkedNodes
 */
/** @typedef {{ position: Point, size: number }} NodeState */

// Multiples of the selected node's initial size. The last three give hyperbolic distances.
const SELECTED_SCALE = 1.6;
const NEIGHBOR_RING_RADIUS = 6.6;
const DISPLACEMENT_WITHOUT_NEIGHBORS = 1.6;
const DISPLACEMENT_WITH_NEIGHBORS = 6;

export class Scene {
  /** @type {Map<SceneNode, NodeState>} */
  #initialStates;
  /** @type {{ node: SceneNode, from: NodeState, to: NodeState }[]} */
  #transitions = [];

  /** @param {SceneNode[]} nodes */
  constructor(nodes) {
    this.baseNodes = nodes;
    /** `baseNodes` and the neighbors of the current selection. */
    this.nodes = nodes;
    this.#initialStates = new Map(nodes.map((node) => [node, { position: node.position, size: node.size }]));
  }

  /** @param {string | undefined} id */
  findNode(id) {
    return this.nodes.find((node) => node.id === id);
  }

  /**
   * Plan each node's transition for `applyTransitions`. Return the position of `selected`, if it is a base node.
   * @param {SceneNode | undefined} selected @param {SceneNode[]} neighbors
   */
  planTransitions(selected, neighbors) {
    const anchor = selected && this.#initialStates.get(selected);
    const displacement =
      (anchor?.size ?? 0) * (neighbors.length ? DISPLACEMENT_WITH_NEIGHBORS : DISPLACEMENT_WITHOUT_NEIGHBORS);
    this.#transitions = [...this.#initialStates].map(([node, { position, size }]) => {
      const to = { position, size };
      if (node === selected) to.size *= SELECTED_SCALE;
      else if (anchor) to.position = displacePoint(position, anchor.position, displacement);
      return { node, from: { position: node.position, size: node.size }, to };
    });
    if (anchor) {
      const ringRadius = Math.tanh((anchor.size * NEIGHBOR_RING_RADIUS) / 2);
      for (const [index, node] of neighbors.entries()) {
        const offset = fromPolar(2 * Math.PI * ((index + 0.5) / neighbors.length - 0.25), ringRadius);
        const to = { position: addOffset(anchor.position, offset), size: anchor.size };
        this.#transitions.push({ node, from: { position: anchor.position, size: 0 }, to });
      }
    }
    this.nodes = this.#transitions.map(({ node }) => node);
    return anchor?.position;
  }

  /** @param {number} progress From 0 at the start of the transitions to 1 at their end. */
  applyTransitions(progress) {
    const interpolate = (/** @type {number} */ from, /** @type {number} */ to) => from + progress * (to - from);
    for (const { node, from, to } of this.#transitions) {
      node.position = {
        x: interpolate(from.position.x, to.position.x),
        y: interpolate(from.position.y, to.position.y),
      };
      node.size = interpolate(from.size, to.size);
    }
  }
}

/** Return the point that maps to `offset` when `anchor` maps to the origin. @param {Point} anchor @param {Point} offset */
const addOffset = (anchor, offset) => applyMobius({ ...IDENTITY, center: scalePoint(anchor, -1) }, offset);

/** Move `point` away from `anchor` by a hyperbolic `distance`. @param {Point} point @param {Point} anchor @param {number} distance */
function displacePoint(point, anchor, distance) {
  const offset = applyMobius({ ...IDENTITY, center: anchor }, point);
  return addOffset(anchor, scaleHyperbolicRadius(offset, 1 + distance / (getHyperbolicRadius(offset) || 1)));
}
