// The content of the drawings: the overview of the full graph, and the close-up of some nodes.
const MAX_DRAWN_NODES = 300;
const MAX_DRAWN_EDGES = 3000;
const MAX_LABEL_LENGTH = 20;
const CLOSE_UP_SCALE = 72;
const EDGE_COLOR = "#222";
const NEGATIVE_EDGE_COLOR = "#c00";

// A target is a circle's tooltip and the view that a click on it opens.
function makeNodeTarget(node) {
  function getTooltip() {
    const labels = getCommunities(node).map((community) => `#${communityNames[community]}`);
    return `${nodeIds[node]}\ncommunity ${labels.join(", ") || "none"}`;
  }
  return { getTooltip, view: { node } };
}

function makeCommunityTarget(community) {
  if (community === NO_COMMUNITY) return { getTooltip: () => "outside any community", view: { nodes: "none" } };
  const name = communityNames[community];
  return { getTooltip: () => `#${name}, ${formatCount(summary.size[community], "node")}`, view: { community: name } };
}

function getOverviewLineStyle(scene, source, target, strength) {
  if (scene.isMap) return { stroke: EDGE_COLOR, opacity: 0.3, "stroke-width": 0.4 + 4 * strength };
  const community = scene.communities[source];
  if (community === scene.communities[target]) return { stroke: getColor(community), opacity: scene.innerOpacity };
  return { stroke: EDGE_COLOR, opacity: scene.bridgeOpacity, "stroke-dasharray": "4 3" };
}

// Returns a label inside each community's circle, sized to fit it.
function listMapLabels(scene, circles) {
  return circles.flatMap(({ x, y, radius }, index) => {
    const community = scene.communities[index];
    if (community === NO_COMMUNITY) return [];
    const name = communityNames[community];
    const fontSize = radius * Math.min(0.8, 2.8 / name.length);
    return [[name, { x, y, fill: scene.inks[index], "font-size": fontSize }]];
  });
}

// Returns a label beside each group of nodes.
function listGroupLabels(scene, circles, scale) {
  const fontSize = Math.max(14, ...circles.map(({ x }) => Math.abs(x) / 28));
  return scene.tags.map(([community, x, y]) => [
    `#${communityNames[community]}`,
    { x: x * scale, y: y * scale, "font-size": fontSize, "font-weight": 600 },
  ]);
}

// A circle of `scene` is a community if `scene.isMap`, and otherwise a node.
function drawOverview(scene) {
  const scale = scene.isMap ? 100 : 30; // Browsers render tiny fonts badly.
  const circles = scene.circles.map(([x, y, radius], index) => {
    const community = scene.communities[index];
    const target = scene.isMap ? makeCommunityTarget(community) : makeNodeTarget(index);
    return { x: x * scale, y: y * scale, radius: radius * scale, fill: getColor(community), ...target };
  });
  const lines = scene.lines.map(([source, target, strength]) => [
    source,
    target,
    getOverviewLineStyle(scene, source, target, strength),
  ]);
  const labels = scene.isMap ? listMapLabels(scene, circles) : listGroupLabels(scene, circles, scale);
  let caption = scene.caption;
  if (data.kind) caption += " A node in several communities is drawn in its largest, and one in none is grey.";
  return drawGraph({ circles, lines, labels, caption, margin: scene.isMap ? 20 : 40 });
}

// Widths are rounded to half a pixel, so that many edges share one path.
function getCloseUpLineStyle(weight, heaviestWeight, opacity) {
  const relativeWeight = Math.abs(weight / heaviestWeight) || 0;
  const width = isWeighted ? 0.6 + Math.round(6 * Math.sqrt(relativeWeight)) / 2 : 1;
  return { stroke: weight < 0 ? NEGATIVE_EDGE_COLOR : EDGE_COLOR, opacity, "stroke-width": width };
}

function truncateLabel(text) {
  const characters = [...text];
  if (characters.length <= MAX_LABEL_LENGTH) return text;
  return `${characters.slice(0, MAX_LABEL_LENGTH - 1).join("")}\u2026`;
}

// Draws the first MAX_DRAWN_NODES of `rankedNodes`. `subject` names them in the caption, and `selectedNode` is marked.
function drawCloseUp(rankedNodes, subject, selectedNode) {
  const nodes = rankedNodes.slice(0, MAX_DRAWN_NODES);
  const indexByNode = new Map(nodes.map((node, index) => [node, index]));
  const allEdges = splitIncidentEdges(nodes).internalEdges.filter((edge) => !isLoop(edge));
  const edges = allEdges.slice(0, MAX_DRAWN_EDGES);
  const edgePairs = edges.map((edge) => [indexByNode.get(sources[edge]), indexByNode.get(targets[edge])]);

  const circles = computeLayout(nodes.length, edgePairs).map(([x, y], index) => ({
    x: x * CLOSE_UP_SCALE,
    y: y * CLOSE_UP_SCALE,
    radius: 10,
    fill: getColor(getCommunities(nodes[index])[0]),
    ...makeNodeTarget(nodes[index]),
  }));
  const opacity = Math.max(0.12, Math.min(0.6, 5 / Math.sqrt(edges.length)));
  const lines = edges.map((edge, index) => [
    ...edgePairs[index],
    getCloseUpLineStyle(getWeight(edge), getWeight(edges[0]), opacity),
  ]);
  const labels = circles.map(({ x, y }, index) => [
    truncateLabel(nodeIds[nodes[index]]),
    { x, y: y + 20, "font-size": 13, class: "name" },
  ]);

  let caption = `All of ${subject}.`;
  if (nodes.length < rankedNodes.length) {
    caption = `The ${nodes.length} best connected of ${subject}; the tables below have them all.`;
  }
  if (edges.length < allEdges.length) {
    caption += ` Only ${formatNumber(edges.length)} of the links between them are drawn.`;
  }
  if (isWeighted) caption += " A thicker line is a heavier link.";
  if (edges.some((edge) => getWeight(edge) < 0)) caption += " A red one is negative.";

  return drawGraph({
    circles,
    lines,
    labels,
    caption,
    margin: nodes.length < 6 ? 110 : 45,
    hasArrows: data.directed,
    selectedIndex: indexByNode.get(selectedNode),
    selectionZoom: Math.max(1, Math.sqrt(nodes.length / 30)),
  });
}
