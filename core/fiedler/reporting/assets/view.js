// Panning and zooming of an SVG by wheel, drag, pinch and keys.
const MAX_ZOOM = 200;
const WHEEL_ZOOM_FACTOR = 1.2;
const KEY_ZOOM_FACTOR = 1.6;
const KEY_PAN_FRACTION = 1 / 8;
const MIN_DRAG_PIXELS = 6;

const getPointerDistance = (first, second) =>
  Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);

// `bounds` is the box {x, y, width, height} of the full drawing. `onTap` gets each click that was not a drag.
function createViewport(svg, bounds, onTap) {
  let box;

  function setBox(requestedBox) {
    box = requestedBox.width >= bounds.width * 0.999 ? bounds : requestedBox;
    svg.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
    svg.classList.toggle("zoomed", box !== bounds);
  }

  // Scales the visible box by `factor` about the point `anchor`, so a factor below 1 zooms in.
  function zoomBy(factor, anchor = { x: box.x + box.width / 2, y: box.y + box.height / 2 }) {
    if (box.width * factor < bounds.width / MAX_ZOOM) return;
    setBox({
      x: anchor.x - (anchor.x - box.x) * factor,
      y: anchor.y - (anchor.y - box.y) * factor,
      width: box.width * factor,
      height: box.height * factor,
    });
  }

  const panBy = (offsetX, offsetY) => setBox({ ...box, x: box.x + offsetX, y: box.y + offsetY });
  const centerOn = ({ x, y }) => setBox({ ...box, x: x - box.width / 2, y: y - box.height / 2 });
  const toSvgPoint = (event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  setBox(bounds);

  svg.onwheel = (event) => {
    if (box === bounds && !event.ctrlKey) return; // Until the user zooms in, the wheel scrolls the page.
    event.preventDefault();
    zoomBy(event.deltaY > 0 ? WHEEL_ZOOM_FACTOR : 1 / WHEEL_ZOOM_FACTOR, toSvgPoint(event));
  };

  const lastEventByPointer = new Map();
  let downEvent;
  let hasDragged;
  svg.onpointerdown = (event) => {
    if (event.isPrimary) lastEventByPointer.clear();
    downEvent = event;
    lastEventByPointer.set(event.pointerId, event);
    hasDragged = lastEventByPointer.size > 1;
  };
  const releasePointer = (event) => lastEventByPointer.delete(event.pointerId);
  svg.onpointerup = releasePointer;
  svg.onpointercancel = releasePointer;
  svg.onpointerleave = releasePointer;
  svg.onpointermove = (event) => {
    const previousEvent = lastEventByPointer.get(event.pointerId);
    if (!previousEvent) return;
    const otherPointer = [...lastEventByPointer.values()].find((candidate) => candidate !== previousEvent);
    lastEventByPointer.set(event.pointerId, event);
    hasDragged ||= getPointerDistance(downEvent, event) > MIN_DRAG_PIXELS;
    if (otherPointer) {
      const previousDistance = getPointerDistance(previousEvent, otherPointer) || 1;
      const distance = getPointerDistance(event, otherPointer) || 1;
      zoomBy(previousDistance / distance, toSvgPoint(otherPointer));
    } else {
      const previousPoint = toSvgPoint(previousEvent);
      const point = toSvgPoint(event);
      panBy(previousPoint.x - point.x, previousPoint.y - point.y);
    }
  };
  svg.onclick = (event) => {
    if (!hasDragged) onTap(event);
  };

  const zoomIn = () => zoomBy(1 / KEY_ZOOM_FACTOR);
  function panByKey(directionX, directionY) {
    if (box === bounds) zoomIn();
    panBy(directionX * box.width * KEY_PAN_FRACTION, directionY * box.height * KEY_PAN_FRACTION);
  }
  const keyActions = {
    "+": zoomIn,
    "=": zoomIn,
    "-": () => zoomBy(KEY_ZOOM_FACTOR),
    0: () => setBox(bounds),
    ArrowLeft: () => panByKey(-1, 0),
    ArrowRight: () => panByKey(1, 0),
    ArrowUp: () => panByKey(0, -1),
    ArrowDown: () => panByKey(0, 1),
  };
  return { keyActions, zoomBy, centerOn };
}
