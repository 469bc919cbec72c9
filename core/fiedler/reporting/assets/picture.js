// An interactive SVG drawing of circles, lines and labels.
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const ARROWHEAD_LENGTH = 11;
const ARROWHEAD_RADIANS = 0.17;
const KEYBOARD_HELP =
  "With the keyboard: the arrows move, + and \u2212 zoom, " +
  "n and p name the next and the previous circle, and Enter opens it.";

function appendShape(svg, tag, attributes, text = "") {
  const shape = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) {
    shape.setAttribute(name, value);
  }
  shape.textContent = text;
  return svg.appendChild(shape);
}

// Returns the SVG path commands of a line between two circles.
function formatSegment(source, target, hasArrow) {
  if (!hasArrow) return `M${source.x} ${source.y}L${target.x} ${target.y}`;
  const angle = Math.atan2(source.y - target.y, source.x - target.x);
  function formatPoint(distance, angleOffset) {
    const x = target.x + distance * Math.cos(angle + angleOffset);
    const y = target.y + distance * Math.sin(angle + angleOffset);
    return `${x} ${y}`;
  }
  const tip = formatPoint(target.radius, 0);
  const leftCorner = formatPoint(target.radius + ARROWHEAD_LENGTH, ARROWHEAD_RADIANS);
  const rightCorner = formatPoint(target.radius + ARROWHEAD_LENGTH, -ARROWHEAD_RADIANS);
  return `M${source.x} ${source.y}L${tip}M${leftCorner}L${tip}L${rightCorner}`;
}

// Lines of one style share a path, since thousands of elements are slow.
function appendLines(svg, circles, lines, hasArrows) {
  const commandsByStyle = new Map();
  for (const [source, target, attributes] of lines) {
    const style = JSON.stringify(attributes);
    const segment = formatSegment(circles[source], circles[target], hasArrows);
    commandsByStyle.set(style, (commandsByStyle.get(style) ?? "") + segment);
  }
  for (const [style, commands] of commandsByStyle) {
    appendShape(svg, "path", { d: commands, ...JSON.parse(style) });
  }
}

function computeBounds(circles, margin) {
  const getMin = (axis) => Math.min(...circles.map((circle) => circle[axis] - circle.radius - margin));
  const getMax = (axis) => Math.max(...circles.map((circle) => circle[axis] + circle.radius + margin));
  return { x: getMin("x"), y: getMin("y"), width: getMax("x") - getMin("x"), height: getMax("y") - getMin("y") };
}

function createZoomControls(keyActions) {
  return createElement(
    "div",
    { className: "controls" },
    createButton("+", keyActions["+"], { ariaLabel: "Zoom in" }),
    createButton("\u2212", keyActions["-"], { ariaLabel: "Zoom out" }),
    createButton("Reset", keyActions[0]),
  );
}

// Draws `circles` {x, y, radius, fill, getTooltip, view}, `lines` [source, target, attributes] and `labels`
// [text, attributes]. The circle at `selectedIndex` is marked, and centred at the magnification `selectionZoom`.
function drawGraph({ circles, lines, labels, margin, caption, hasArrows, selectedIndex = -1, selectionZoom = 1 }) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  const tooltip = createElement("div", { className: "tip", role: "status" });
  appendLines(svg, circles, lines, hasArrows);
  const shapes = circles.map(({ x, y, radius, fill }, index) => {
    const className = index === selectedIndex ? "chosen" : "";
    return appendShape(svg, "circle", { cx: x, cy: y, r: radius, fill, class: className });
  });
  for (const [text, attributes] of labels) {
    appendShape(svg, "text", attributes, text);
  }

  function openCircle(index) {
    if (circles[index]) openView(circles[index].view);
  }
  const bounds = computeBounds(circles, margin);
  const viewport = createViewport(svg, bounds, (event) => openCircle(shapes.indexOf(event.target)));
  if (selectedIndex >= 0) {
    viewport.zoomBy(1 / selectionZoom);
    viewport.centerOn(circles[selectedIndex]);
  }

  let highlightedIndex = -1;
  function highlightCircle(index) {
    shapes[highlightedIndex]?.classList.remove("named");
    shapes[index]?.classList.add("named");
    highlightedIndex = index;
    tooltip.textContent = circles[index]?.getTooltip() ?? "";
  }
  function highlightAndCenter(index) {
    highlightCircle((index + circles.length) % circles.length);
    viewport.centerOn(circles[highlightedIndex]);
  }
  const keyActions = {
    ...viewport.keyActions,
    n: () => highlightAndCenter(highlightedIndex + 1),
    p: () => highlightAndCenter(Math.max(highlightedIndex, 0) - 1),
    Enter: () => openCircle(highlightedIndex),
  };
  svg.onpointerover = (event) => highlightCircle(shapes.indexOf(event.target));
  svg.onkeydown = (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (hasModifier || !keyActions[event.key]) return;
    event.preventDefault();
    keyActions[event.key]();
  };

  Object.assign(svg, { tabIndex: 0, role: "application", ariaLabel: `${caption} ${KEYBOARD_HELP}` });
  const frame = createElement("div", { className: "frame" }, svg, createZoomControls(keyActions), tooltip);
  return createElement("div", {}, frame, createCaption(`${caption} Click a circle to open it. ${KEYBOARD_HELP}`));
}
