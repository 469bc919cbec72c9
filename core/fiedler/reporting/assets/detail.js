// The views of one community, one node, and a list of nodes. Each is an object with a `title` and its `content`.

function defineAttributeColumns(getNode = identity) {
  return data.attributes.map(([name, values]) => defineColumn(name, "text", (item) => values[getNode(item)]));
}

function defineEdgeColumns() {
  const [sourceHeading, targetHeading] = data.directed ? ["from", "to"] : ["node", "linked to"];
  const columns = [
    defineColumn(sourceHeading, "node", (edge) => sources[edge]),
    defineColumn(targetHeading, "node", (edge) => targets[edge]),
  ];
  if (isWeighted) columns.push(defineColumn("weight", "number", getWeight));
  return columns;
}

// Returns the columns for the rows of `sumFlows`.
function defineFlowColumns() {
  if (!data.directed) return [defineColumn(NET_WEIGHT_LABEL, "number", (flow) => flow.outWeight)];
  return [
    defineColumn(`${NET_WEIGHT_LABEL} to it`, "number", (flow) => flow.outWeight),
    defineColumn(`${NET_WEIGHT_LABEL} from it`, "number", (flow) => flow.inWeight),
  ];
}

function createSection(id, heading, ...children) {
  return createElement("section", { id }, createElement("h2", {}, heading), ...children);
}

// Sums `edges` into {key, outWeight, inWeight} by `getKeys` of the endpoint that fails `isInside`, heaviest first.
// An undirected edge counts as outgoing.
function sumFlows(edges, isInside, getKeys) {
  const flowByKey = new Map();
  for (const edge of edges) {
    const isOutgoing = isInside(sources[edge]);
    const outsideNode = isOutgoing ? targets[edge] : sources[edge];
    const field = isOutgoing || !data.directed ? "outWeight" : "inWeight";
    for (const key of getKeys(outsideNode)) {
      if (!flowByKey.has(key)) flowByKey.set(key, { key, outWeight: 0, inWeight: 0 });
      flowByKey.get(key)[field] += getWeight(edge);
    }
  }
  return sortDescending([...flowByKey.values()], (flow) => flow.outWeight + flow.inWeight);
}

// Formats the entry `row` of `values`: a mean for a numeric attribute, and otherwise a percentage.
function formatTraitValue(values, row) {
  const value = data.traits.value[row];
  const attributeValues = new Map(data.attributes).get(data.traits.attribute[row]);
  const isMean = ["higher", "lower"].includes(value) && !attributeValues.includes(value);
  if (isMean) return `mean ${formatNumber(values[row])}`;
  return `${formatNumber(Math.round(1000 * values[row]) / 10)}%`;
}

function createTraitSection(community) {
  const { traits } = data;
  if (!traits) return "";
  const name = communityNames[community];
  const rows = makeRange(traits.attribute.length).filter((row) => traits.community[row] === name);
  if (!rows.length) return "";
  const columns = [
    defineColumn("attribute", "text", (row) => traits.attribute[row]),
    defineColumn("value", "text", (row) => traits.value[row]),
    defineColumn("members", "number", (row) => traits.count[row]),
    defineColumn("here", "text", (row) => formatTraitValue(traits.inside, row)),
    defineColumn("elsewhere", "text", (row) => formatTraitValue(traits.rest, row)),
  ];
  return createSection("traits", "What sets it apart", createTable(`community ${name} traits`, columns, rows));
}

// Returns a map from each of `nodes` to the total weight of its `edges`.
function sumWeightsByNode(nodes, edges) {
  const weightByNode = new Map(nodes.map((node) => [node, 0]));
  for (const edge of edges) {
    for (const node of [sources[edge], targets[edge]]) {
      if (weightByNode.has(node)) weightByNode.set(node, weightByNode.get(node) + getWeight(edge));
    }
  }
  return weightByNode;
}

function defineMemberColumns(community, internalWeights, boundaryWeights) {
  const columns = [
    defineColumn("node", "node"),
    defineColumn(`${NET_WEIGHT_LABEL} inside`, "number", (node) => internalWeights.get(node)),
    defineColumn(`${NET_WEIGHT_LABEL} across`, "number", (node) => boundaryWeights.get(node)),
  ];
  const getOtherCommunities = (node) => getCommunities(node).filter((other) => other !== community);
  if (data.layers) columns.push(defineColumn("layers", "text", (node) => getLayerText(node, community)));
  if (data.kind) columns.push(defineColumn("also in", "communities", getOtherCommunities));
  return [...columns, ...defineAttributeColumns()];
}

function buildCommunityView(community) {
  const members = getMembers(community);
  const memberSet = new Set(members);
  const isMember = (node) => memberSet.has(node);
  const { internalEdges, boundaryEdges } = splitIncidentEdges(members);
  const internalWeights = sumWeightsByNode(members, internalEdges);
  const boundaryWeights = sumWeightsByNode(members, boundaryEdges);
  const rankedMembers = sortDescending(members, (node) => internalWeights.get(node));
  const memberColumns = defineMemberColumns(community, internalWeights, boundaryWeights);

  const getFlowKeys = (node) => (getMemberships(node).length ? getCommunities(node) : [NO_COMMUNITY]);
  const flows = sumFlows(boundaryEdges, isMember, getFlowKeys);
  const flowColumns = [defineColumn("community", "community", (flow) => flow.key), ...defineFlowColumns()];
  const flowNote = data.kind ? "A link to a node that is in several communities counts for each of them." : "";

  const getOutsideCommunities = (edge) => getCommunities(isMember(sources[edge]) ? targets[edge] : sources[edge]);
  const boundaryColumns = [
    ...defineEdgeColumns(),
    defineColumn("other community", "communities", getOutsideCommunities),
  ];

  const description =
    `${formatCount(members.length, "node")}, with ${formatCount(internalEdges.length, "link")} among them ` +
    `and ${formatNumber(boundaryEdges.length)} to the rest. ` +
    `It keeps ${formatPercent(summary.internal_share[community])} of its ${WEIGHT_LABEL} inside.`;
  const name = `community ${communityNames[community]}`;
  const flowTable = createTable(`${name} flows`, flowColumns, flows);
  const content = [
    createElement("p", {}, description),
    drawCloseUp(rankedMembers, "its members"),
    createTraitSection(community),
    createSection("members", "Members", createTable(`${name} members`, memberColumns, rankedMembers)),
    createSection(
      "inside",
      "Links among them",
      createTable(`${name} links inside`, defineEdgeColumns(), internalEdges),
    ),
    createSection("flows", "The communities that it is linked to", createCaption(flowNote), flowTable),
    createSection("across", "Links to the rest", createTable(`${name} links across`, boundaryColumns, boundaryEdges)),
  ];
  return { title: `Community #${communityNames[community]}`, content };
}

// `loop` is the node's self-loop, or undefined.
function createNodeDescription(node, neighborCount, loop) {
  const communities = getCommunities(node);
  let introduction = "In no community, ";
  if (communities.length === 1) introduction = "In community ";
  if (communities.length > 1) introduction = "In communities ";
  const memberships = communities.flatMap((community) => [
    createCommunityButton(community),
    data.layers ? `(${getLayerText(node, community)}) ` : "",
  ]);
  let edgeSummary = `with ${formatCount(neighborCount, "neighbour")}`;
  if (loop !== undefined) {
    edgeSummary += " and a link to itself";
    if (isWeighted) edgeSummary += ` of weight ${formatNumber(getWeight(loop))}`;
  }
  return createElement("p", { id: "place" }, introduction, ...memberships, `${edgeSummary}.`);
}

function createAttributeList(node) {
  const entries = data.attributes.flatMap(([name, values]) => [
    createElement("dt", {}, name),
    createElement("dd", {}, String(values[node] ?? "")),
  ]);
  return createElement("dl", {}, ...entries);
}

// Draws `node` and `neighbors`, with the node's smallest community if that fits.
function drawNeighborhood(node, neighbors) {
  const [community] = getCommunities(node);
  const nodes = new Set([node, ...neighbors]);
  let subject = "its neighbours";
  if (community !== undefined && summary.size[community] <= MAX_DRAWN_NODES) {
    sortDescending(getMembers(community), getStrength).forEach((member) => nodes.add(member));
    subject += ` and community #${communityNames[community]}`;
  }
  return drawCloseUp([...nodes], subject, node);
}

function buildNodeView(node) {
  const communities = getCommunities(node);
  const edges = getEdges(node);
  const neighborEdges = edges.filter((edge) => !isLoop(edge));
  const flows = sumFlows(
    neighborEdges,
    (endpoint) => endpoint === node,
    (neighbor) => [neighbor],
  );
  const getNeighbor = (flow) => flow.key;
  const isInternal = (flow) => getCommunities(flow.key).some((community) => communities.includes(community));
  const internalFlows = flows.filter(isInternal);
  const boundaryFlows = flows.filter((flow) => !isInternal(flow));
  const columns = [
    defineColumn("node", "node", getNeighbor),
    defineColumn("community", "communities", (flow) => getCommunities(flow.key)),
    ...defineFlowColumns(),
    ...defineAttributeColumns(getNeighbor),
  ];
  const internalTable = createTable(`${nodeIds[node]} neighbours inside`, columns, internalFlows);
  const boundaryTable = createTable(`${nodeIds[node]} neighbours outside`, columns, boundaryFlows);
  const content = [
    createNodeDescription(node, flows.length, edges.find(isLoop)),
    createAttributeList(node),
    drawNeighborhood(node, flows.map(getNeighbor)),
    createSection("inside", "Neighbours inside its community", internalTable),
    createSection("across", "Neighbours outside", boundaryTable),
  ];
  return { title: nodeIds[node], content };
}

// `selector` is "several", "none", or "like " and a search query.
function selectNodes(selector) {
  if (selector === "several") return { title: "Nodes in several communities", nodes: findOverlappingNodes() };
  if (selector === "none") return { title: "Nodes in no community", nodes: findUnassignedNodes() };
  const query = selector.replace(/^like /, "");
  return { title: `Nodes like ${query}`, nodes: findNodes(query) };
}

function buildNodeListView(selector) {
  const { title, nodes } = selectNodes(selector);
  const columns = [
    defineColumn("node", "node"),
    defineColumn("community", "communities", getCommunities),
    ...defineAttributeColumns(),
  ];
  return { title, content: [createTable(title.toLowerCase(), columns, nodes)] };
}
