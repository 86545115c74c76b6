// Recognition of taps, drags and zooms from mouse, pen and touch events. Where the style sheet sets `touch-action:
// pan-y` on the element, vertical swipes and the wheel are left to scroll the page.

/** @import { Point } from "./geometry.js" */

const DRAG_THRESHOLD_PX = 6; // A pointer that moves no farther than this is a tap.

/** @param {PointerEvent} event */
const getPosition = (event) => ({ x: event.offsetX, y: event.offsetY });
/** @param {Point} a @param {Point} b */
const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * @param {HTMLElement} element
 * @param {object} handlers Points are in CSS pixels from the top-left corner of `element`.
 * @param {(point: Point) => void} handlers.onTap
 * @param {(point: Point | null) => void} handlers.onHover
 * @param {(from: Point, to: Point) => void} handlers.onDrag
 * @param {() => void} handlers.onDragEnd
 * @param {(factor: number) => void} handlers.onZoom
 */
export function addGestureListeners(element, handlers) {
  /** The last position of each pressed pointer, by pointer id. @type {Map<number, Point>} */
  const pointerPositions = new Map();
  let isDragging = false;
  const isPageScrollable = () => getComputedStyle(element).touchAction === "pan-y";

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pointerPositions.set(event.pointerId, getPosition(event));
    isDragging = pointerPositions.size > 1;
  });
  element.addEventListener("pointermove", (event) => {
    const [from, to] = [pointerPositions.get(event.pointerId), getPosition(event)];
    if (!from) return handlers.onHover(to);
    // The browser sends some moves of a swipe before it starts to scroll and cancels the pointer.
    const isVerticalSwipe = event.pointerType !== "mouse" && Math.abs(to.y - from.y) > Math.abs(to.x - from.x);
    if (!isDragging && isVerticalSwipe && isPageScrollable()) return;
    isDragging ||= getDistance(from, to) > DRAG_THRESHOLD_PX;
    if (!isDragging) return;
    const pinchAnchor = [...pointerPositions.values()].find((position) => position !== from);
    if (pinchAnchor) handlers.onZoom(getDistance(to, pinchAnchor) / Math.max(getDistance(from, pinchAnchor), 1));
    else handlers.onDrag(from, to);
    pointerPositions.set(event.pointerId, to);
  });
  /** @param {PointerEvent} event */
  const handlePointerEnd = (event) => {
    if (!pointerPositions.delete(event.pointerId)) return;
    if (isDragging) handlers.onDragEnd();
    else if (event.type === "pointerup") handlers.onTap(getPosition(event));
  };
  element.addEventListener("pointerup", handlePointerEnd);
  element.addEventListener("pointercancel", handlePointerEnd);
  element.addEventListener("pointerleave", () => handlers.onHover(null));
  element.addEventListener(
    "wheel",
    (event) => {
      if (isPageScrollable() && !event.ctrlKey) return; // A pinch on a trackpad sets `ctrlKey`.
      event.preventDefault();
      handlers.onZoom(Math.exp(-event.deltaY / 600));
    },
    { passive: false },
  );
}
