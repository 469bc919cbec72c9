// Search for a node by its id or a text attribute, ignoring case, accents and spaces; and for a community by its name.
const MAX_LISTED_MATCHES = 12;
// Letters that Unicode normalization doesn't decompose.
const LETTER_REPLACEMENTS = { ø: "o", ł: "l", đ: "d", ß: "ss", æ: "ae", œ: "oe", ı: "i" };
let cachedSearchColumns;

function normalizeText(text) {
  const decomposed = text.normalize("NFKD").toLowerCase();
  const letters = decomposed.replace(/[\p{Mn}\p{P}\s]/gu, "");
  return letters.replace(/[øłđßæœı]/g, (letter) => LETTER_REPLACEMENTS[letter]);
}

// Returns the normalized ids, followed by each normalized attribute.
function getSearchColumns() {
  const columns = [nodeIds, ...data.attributes.map(([, values]) => values)];
  const normalizeCell = (value) => (typeof value === "string" ? normalizeText(value) : "");
  cachedSearchColumns ??= columns.map((values) => values.map(normalizeCell));
  return cachedSearchColumns;
}

// Returns the nodes that match `query`, best first.
function findNodes(query) {
  const columns = getSearchColumns();
  const key = normalizeText(query);
  const exactMatches = [];
  const idMatches = [];
  const attributeMatches = [];
  const partialMatches = [];
  nodeIds.forEach((id, node) => {
    if (id === query || id === query.trim()) exactMatches.push(node);
    else if (!key) return;
    else if (columns[0][node] === key) idMatches.push(node);
    else if (columns.some((column) => column[node] === key)) attributeMatches.push(node);
    else if (columns.some((column) => column[node].includes(key))) partialMatches.push(node);
  });
  return [exactMatches, idMatches, attributeMatches, partialMatches].flat();
}

function showMatches(query) {
  const trimmedQuery = query.trim();
  if (!trimmedQuery) {
    getElement("matches").replaceChildren();
    return;
  }
  const communityName = trimmedQuery.replace(/^(#|community\b)\s*#?/i, "");
  const hasCommunityPrefix = communityName !== trimmedQuery;
  const community = communityByName.get(communityName);
  let nodes = findNodes(query);
  if (community !== undefined && hasCommunityPrefix) {
    nodes = nodes.filter((node) => nodeIds[node] === query);
  }

  const buttons = nodes.slice(0, MAX_LISTED_MATCHES).map(createNodeButton);
  if (community !== undefined) {
    const isNodeFirst = !hasCommunityPrefix && nodeIds[nodes[0]] === trimmedQuery;
    buttons.splice(isNodeFirst ? 1 : 0, 0, createCommunityButton(community));
  }
  if (nodes.length > MAX_LISTED_MATCHES) {
    buttons.push(createButton(`List all ${formatNumber(nodes.length)}`, () => openView({ nodes: `like ${query}` })));
  }
  getElement("matches").replaceChildren(buttons.length ? "Enter opens the first: " : "Nothing matches.", ...buttons);
}

function initializeSearch() {
  getElement("search").oninput = (event) => showMatches(event.target.value);
  getElement("finder").onsubmit = (event) => {
    event.preventDefault();
    showMatches(getElement("search").value);
    getElement("matches").querySelector("button")?.click();
  };
}
