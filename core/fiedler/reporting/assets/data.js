// The graph and its communities. A node, an edge and a community are each an index into their arrays.

// Returns a Response with the decompressed content of the page's data block `name`.
function decodeBlock(name) {
  const binaryText = atob(getElement(`data-${name}`).textContent);
  const bytes = new Uint8Array(binaryText.length);
  for (let index = 0; index < bytes.length; index++) {
    bytes[index] = binaryText.charCodeAt(index);
  }
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream);
}

async function loadArray(name, ArrayType) {
  return new ArrayType(await decodeBlock(name).arrayBuffer());
}

const data = await decodeBlock("document").json();
const { ids: nodeIds, names: communityNames, summary } = data;
const sources = await loadArray("sources", Uint32Array);
const targets = await loadArray("targets", Uint32Array);
const weights = await loadArray("weights", Float64Array);
// The node of each membership, grouped by community.
const memberNodes = await loadArray("members", Uint32Array);

// Returns a function from a node to the indices at which any of `arrays` holds it. This is a counting sort.
function buildNodeIndex(...arrays) {
  const offsets = new Uint32Array(nodeIds.length + 2);
  const entries = new Uint32Array(sumBy(arrays, (array) => array.length));
  for (const array of arrays) {
    for (let index = 0; index < array.length; index++) {
      offsets[array[index] + 2]++;
    }
  }
  for (let index = 2; index < offsets.length; index++) {
    offsets[index] += offsets[index - 1];
  }
  for (const array of arrays) {
    for (let index = 0; index < array.length; index++) {
      const cursor = array[index] + 1;
      entries[offsets[cursor]] = index;
      offsets[cursor]++;
    }
  }
  return (node) => entries.subarray(offsets[node], offsets[node + 1]);
}

// A self-loop occurs twice among a node's incidences.
const getIncidences = buildNodeIndex(sources, targets);
const getMemberships = buildNodeIndex(memberNodes);

const memberCommunities = new Uint32Array(memberNodes.length);
const memberOffsets = [0];
summary.size.forEach((size, community) => {
  memberOffsets.push(memberOffsets[community] + size);
  memberCommunities.fill(community, memberOffsets[community], memberOffsets[community + 1]);
});

const NO_COMMUNITY = -1;
const isWeighted = weights.length > 0;
const isSigned = weights.some((weight) => weight < 0);
const UNSIGNED_WEIGHT_LABEL = isWeighted ? "weight" : "links";
const WEIGHT_LABEL = isSigned ? "positive weight" : UNSIGNED_WEIGHT_LABEL;
const NET_WEIGHT_LABEL = isSigned ? "net weight" : UNSIGNED_WEIGHT_LABEL;
const communityByName = new Map(communityNames.map((name, community) => [name, community]));

const getWeight = (edge) => (isWeighted ? weights[edge] : 1);
const getEdges = (node) => [...new Set(getIncidences(node))];
const getOtherEndpoint = (edge, node) => (sources[edge] === node ? targets[edge] : sources[edge]);
const isLoop = (edge) => sources[edge] === targets[edge];
const getStrength = (node) => sumBy(getIncidences(node), getWeight);
const getMembers = (community) => [...memberNodes.subarray(memberOffsets[community], memberOffsets[community + 1])];
const getColor = (community = NO_COMMUNITY) => data.colours[community + 1];
const findOverlappingNodes = () => makeRange(nodeIds.length).filter((node) => getMemberships(node).length > 1);
const findUnassignedNodes = () => makeRange(nodeIds.length).filter((node) => !getMemberships(node).length);

// Returns the communities of `node`, smallest first.
function getCommunities(node) {
  const communities = Array.from(getMemberships(node), (membership) => memberCommunities[membership]);
  return communities.sort((first, second) => summary.size[first] - summary.size[second]);
}

// Returns the text that lists the layers in which `node` belongs to `community`.
function getLayerText(node, community) {
  const membership = getMemberships(node).find((candidate) => memberCommunities[candidate] === community);
  return data.layers[membership];
}

function sortDescending(items, getKey) {
  const keys = items.map(getKey);
  const order = makeRange(items.length).sort((first, second) => keys[second] - keys[first]);
  return order.map((index) => items[index]);
}

// Returns the internal and the boundary edges of `nodes`, each by descending magnitude of weight.
function splitIncidentEdges(nodes) {
  const nodeSet = new Set(nodes);
  const internalEdges = [];
  const boundaryEdges = [];
  for (const node of nodes) {
    for (const edge of getEdges(node)) {
      if (!nodeSet.has(getOtherEndpoint(edge, node))) {
        boundaryEdges.push(edge);
      } else if (sources[edge] === node) {
        internalEdges.push(edge);
      }
    }
  }
  const getMagnitude = (edge) => Math.abs(getWeight(edge));
  return {
    internalEdges: sortDescending(internalEdges, getMagnitude),
    boundaryEdges: sortDescending(boundaryEdges, getMagnitude),
  };
}
