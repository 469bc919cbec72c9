// The overview's table of communities, with its filters.

// For each column of the summary: its heading, its kind and an optional definition.
const MEASURES = {
  size: ["nodes", "number"],
  internal_share: ["kept inside", "fraction", `the part of its ${WEIGHT_LABEL} that is between its own members`],
  internal_weight: [`${WEIGHT_LABEL} inside`, "number"],
  boundary_weight: [`${WEIGHT_LABEL} across`, "number", "between its members and the rest"],
  negative_internal_weight: ["negative inside", "number"],
  negative_boundary_weight: ["negative across", "number"],
  density: ["density", "fraction", "the part of its pairs of members that are linked"],
  conductance: ["conductance", "number", "low where it is well apart from the rest"],
  mean_signal: ["mean signal", "number"],
  disagreement: ["disagreement", "number", "how far linked members differ in the signal"],
  level: ["level", "number", "0 at the top"],
  parent: ["part of", "text"],
  around: ["grown round", "text"],
  layers: ["layers", "text"],
};
const availableMeasures = Object.entries(MEASURES).filter(([name]) => name in summary);
const filterInputs = getElement("filters").elements;

let communityTable;
let renderedFragment; // The list state that `communityTable` shows.

function defineCommunityColumns() {
  const measureColumns = availableMeasures.map(([name, [heading, kind]]) =>
    defineColumn(heading, kind, (community) => summary[name][community]),
  );
  const getStrongestMembers = (community) => sortDescending(getMembers(community), getStrength).slice(0, 3);
  return [
    defineColumn("community", "community"),
    ...measureColumns,
    defineColumn("best connected", "nodes", getStrongestMembers),
  ];
}

// A long list hides singletons and pairs by default.
function restoreFilters(state) {
  const hidesPairs = communityNames.length > INITIAL_ROW_COUNT && summary.size.some((size) => size > 2);
  const defaults = hidesPairs ? { least: "3" } : {};
  for (const input of filterInputs) {
    const value = state[input.name] ?? defaults[input.name] ?? "";
    if (input.value !== value) input.value = value;
  }
}

function filterCommunities() {
  const minSize = filterInputs.least.value;
  const maxSize = filterInputs.most.value || Infinity;
  const minInternalPercent = filterInputs.share.value - 1e-9;
  return makeRange(communityNames.length).filter((community) => {
    const size = summary.size[community];
    const isSizeInRange = size >= minSize && size <= maxSize;
    return isSizeInRange && 100 * summary.internal_share[community] >= minInternalPercent;
  });
}

// Renders the table for the list state in the URL, unless it already shows that.
function renderCommunityList() {
  const fragment = formatFragment(getListState());
  if (renderedFragment === fragment) return;
  renderedFragment = fragment;
  const state = { sort: "nodes", order: "descending", ...getListState() };
  restoreFilters(state);
  const communities = filterCommunities();

  function onChange(changes) {
    updateRoute(changes);
    renderedFragment = formatFragment(getListState());
  }
  communityTable = createTable("communities", defineCommunityColumns(), communities, { state, onChange });
  let filterNote = "";
  if (communities.length < communityNames.length) {
    filterNote = `The filters leave ${formatNumber(communities.length)} of ${formatNumber(communityNames.length)}.`;
  }
  getElement("list").replaceChildren(createCaption(filterNote), communityTable);
}

function initializeCommunityList() {
  const definitions = [];
  for (const [, [heading, , definition]] of availableMeasures) {
    if (definition) definitions.push(`\u201c${heading}\u201d is ${definition}`);
  }
  const instructions = "Click a heading to sort, or a community to see inside it.";
  getElement("terms").textContent = `${instructions} Here ${definitions.join("; ")}.`;
  getElement("filters").oninput = ({ target }) => {
    updateRoute({ [target.name]: target.value });
    renderCommunityList();
  };
}
