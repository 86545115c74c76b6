// Geometry of the Poincaré disk. Points are complex numbers, and panning is a Möbius transformation.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ center: Point, rotation: Point }} Transform Maps z to rotation · (z − center) / (1 − conj(center) · z). */

export const ORIGIN = { x: 0, y: 0 };
const ONE = { x: 1, y: 0 };
/** @type {Transform} */
export const IDENTITY = { center: ORIGIN, rotation: ONE };
const MAX_GEODESIC_RADIUS = 50; // An arc with a larger radius is drawn as a straight line.

/** @param {Point} a @param {Point} b */
const addComplex = (a, b) => ({ x: a.x + b.x, y: a.y + b.y });
/** @param {Point} a @param {Point} b */
const multiplyComplex = (a, b) => ({ x: a.x * b.x - a.y * b.y, y: a.x * b.y + a.y * b.x });
/** @param {Point} a @param {Point} b */
const divideComplex = (a, b) => scalePoint(multiplyComplex(a, getConjugate(b)), 1 / getSquaredNorm(b));
/** @param {Point} z */
const getConjugate = (z) => ({ x: z.x, y: -z.y });
/** @param {Point} z @param {number} factor */
export const scalePoint = (z, factor) => ({ x: z.x * factor, y: z.y * factor });
/** @param {Point} z */
export const getSquaredNorm = (z) => z.x * z.x + z.y * z.y;
/** @param {Point} z @param {number} maxNorm */
export const clampNorm = (z, maxNorm) => scalePoint(z, Math.min(1, maxNorm / Math.sqrt(getSquaredNorm(z))));
/** @param {number} angle @param {number} radius */
export const fromPolar = (angle, radius = 1) => ({ x: radius * Math.cos(angle), y: radius * Math.sin(angle) });

/** Return the image of `z` under `transform`. @param {Transform} transform @param {Point} z */
export function applyMobius({ center, rotation }, z) {
  const translation = scalePoint(center, -1);
  const denominator = addComplex(ONE, multiplyComplex(getConjugate(translation), z));
  return multiplyComplex(rotation, divideComplex(addComplex(z, translation), denominator));
}

/**
 * Return the display scale at `z`, 1 − |applyMobius(transform, z)|², without allocating a point.
 * @param {Transform} transform @param {Point} z
 */
export function computeMagnification({ center }, z) {
  const real = 1 - center.x * z.x - center.y * z.y;
  const imaginary = center.x * z.y - center.y * z.x;
  return ((1 - getSquaredNorm(center)) * (1 - getSquaredNorm(z))) / (real * real + imaginary * imaginary);
}

/**
 * Compose `transform` with the translation that moves the displayed `point` to the origin.
 * @param {Transform} transform @param {Point} point
 */
export function recenterTransform({ center, rotation }, point) {
  const offset = multiplyComplex(getConjugate(rotation), point);
  const denominator = addComplex(ONE, multiplyComplex(offset, getConjugate(center)));
  return {
    center: divideComplex(addComplex(center, offset), denominator),
    rotation: multiplyComplex(rotation, divideComplex(denominator, getConjugate(denominator))),
  };
}

/**
 * Compose `transform` with the translation that moves the displayed point `from` to `to`.
 * @param {Transform} transform @param {Point} from @param {Point} to
 */
export function panTransform(transform, from, to) {
  const product = multiplyComplex(from, to);
  const difference = addComplex(from, scalePoint(to, -1));
  const numerator = addComplex(difference, multiplyComplex(product, getConjugate(difference)));
  return recenterTransform(transform, scalePoint(numerator, 1 / (1 - getSquaredNorm(product))));
}

/** Return the hyperbolic distance of `z` from the origin. @param {Point} z */
export const getHyperbolicRadius = (z) => 2 * Math.atanh(Math.min(Math.sqrt(getSquaredNorm(z)), 1 - 1e-12));

/** Multiply the hyperbolic distance of `z` from the origin by `factor`. @param {Point} z @param {number} factor */
export const scaleHyperbolicRadius = (z, factor) =>
  fromPolar(Math.atan2(z.y, z.x), Math.tanh((factor * getHyperbolicRadius(z)) / 2));

/**
 * Return the circle that contains the geodesic from `a` to `b`, or null if the geodesic is nearly a diameter.
 * @param {Point} a @param {Point} b
 */
export function computeGeodesic(a, b) {
  const determinant = 2 * (a.x * b.y - a.y * b.x);
  const [weightA, weightB] = [1 + getSquaredNorm(a), 1 + getSquaredNorm(b)];
  const center = { x: (weightA * b.y - weightB * a.y) / determinant, y: (weightB * a.x - weightA * b.x) / determinant };
  const radius = Math.sqrt(getSquaredNorm(center) - 1);
  return radius < MAX_GEODESIC_RADIUS ? { center, radius, isCounterclockwise: determinant > 0 } : null;
}

/** Return `transform` as "X_Y_ANGLE". @param {Transform} transform */
export function serializeTransform({ center, rotation }) {
  return [center.x, center.y, Math.atan2(rotation.y, rotation.x)].map((value) => Number(value.toFixed(5))).join("_");
}

/** Invert `serializeTransform`. Return null if `text` is invalid. @param {string} text @returns {Transform | null} */
export function parseTransform(text) {
  const [x = NaN, y = NaN, angle = NaN] = text.split("_").map(Number);
  return getSquaredNorm({ x, y }) < 1 && Number.isFinite(angle)
    ? { center: { x, y }, rotation: fromPolar(angle) }
    : null;
}
