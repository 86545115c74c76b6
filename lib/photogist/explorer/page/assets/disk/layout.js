// Layout of a topic's picks. Kernel PCA gives similar photos nearly the same position, so each pick is assigned to a
// distinct nearby slot on a golden-angle spiral.

import { fromPolar, getHyperbolicRadius, getSquaredNorm, scaleHyperbolicRadius } from "./geometry.js";

/** @import { Point } from "./geometry.js" */

const SLOTS_PER_PHOTO = 1.06; // The unused slots become gaps between clusters.
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const MAX_SWAP_PASSES = 12;
// PCA puts the top-ranked, most typical photos near the boundary. This factor moves the first pick toward the center.
const TOP_RANK_RADIUS_FACTOR = 0.4;

/** Return the spiral's hyperbolic radius. The lower bound spreads out a small layout. @param {number} slotCount */
const getLayoutRadius = (slotCount) => Math.max(2.45, Math.acosh(1 + (slotCount * 0.24) / (2 * Math.PI)));

/**
 * Assign a slot to each of `positions`, minimizing the sum of squared displacements by pairwise swaps.
 * @param {Point[]} positions In rank order.
 * @returns {{ slots: Point[], spacing: number }} `spacing` is the hyperbolic distance between adjacent slots.
 */
export function assignSlots(positions) {
  const slotCount = Math.floor(positions.length * SLOTS_PER_PHOTO);
  const slotArea = (Math.cosh(getLayoutRadius(slotCount)) - 1) / Math.max(slotCount, 8);
  const slots = Array.from({ length: slotCount }, (_, index) =>
    fromPolar(index * GOLDEN_ANGLE, Math.tanh(Math.acosh(1 + (slotCount > 1 ? index + 0.5 : 0) * slotArea) / 2)),
  );
  const scale = getMeanRadius(slots) / (getMeanRadius(positions) || 1);
  const targets = positions.map((position, index) =>
    scaleHyperbolicRadius(position, scale * Math.min(1, TOP_RANK_RADIUS_FACTOR + (4 * index) / (slotCount + 100))),
  );
  for (let pass = 0; pass < MAX_SWAP_PASSES; pass++) if (!runSwapPass(targets, slots)) break;
  return { slots: slots.slice(0, positions.length), spacing: Math.sqrt(2 * Math.PI * slotArea) };
}

/**
 * Swap each pair of `slots` in place if that lowers the cost, and return whether any pair was swapped.
 * @param {Point[]} targets @param {Point[]} slots `slots[i]` is assigned to `targets[i]`; any further slots are unused.
 */
function runSwapPass(targets, slots) {
  let hasSwapped = false;
  for (const [i, targetI] of targets.entries()) {
    for (let j = i + 1; j < slots.length; j++) {
      const [slotI, slotJ] = /** @type {[Point, Point]} */ ([slots[i], slots[j]]);
      const targetJ = targets[j];
      const costIncrease = getSquaredDistance(targetI, slotJ) - getSquaredDistance(targetI, slotI);
      const costDecrease = targetJ ? getSquaredDistance(targetJ, slotJ) - getSquaredDistance(targetJ, slotI) : 0;
      if (costIncrease < costDecrease) {
        slots[i] = slotJ;
        slots[j] = slotI;
        hasSwapped = true;
      }
    }
  }
  return hasSwapped;
}

/** @param {Point} a @param {Point} b */
const getSquaredDistance = (a, b) => getSquaredNorm({ x: a.x - b.x, y: a.y - b.y });

/** Return the mean hyperbolic distance of `points` from the origin. @param {Point[]} points */
const getMeanRadius = (points) => points.reduce((sum, point) => sum + getHyperbolicRadius(point), 0) / points.length;
