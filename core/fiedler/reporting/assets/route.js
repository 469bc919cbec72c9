// The URL fragment holds the selection and the list's state, so that back, reload and bookmarks all keep them.
const VIEW_KEYS = ["community", "node", "nodes"];

const getRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const formatFragment = (state) => `#${new URLSearchParams(state)}`;

function getListState() {
  const entries = Object.entries(getRoute()).filter(([key]) => !VIEW_KEYS.includes(key));
  return Object.fromEntries(entries);
}

// Stores `changes` in the URL without adding a history entry.
function updateRoute(changes) {
  history.replaceState(null, "", formatFragment({ ...getRoute(), ...changes }));
}

// Opens `view`, an object with one of VIEW_KEYS, or without one the overview.
function openView(view = {}) {
  location.hash = formatFragment({ ...getListState(), ...view });
}

function createSwatchButton(className, community, text, view) {
  const button = createButton(text, () => openView(view), { className });
  button.prepend(createElement("span", { className: "swatch", style: `background: ${getColor(community)}` }));
  return button;
}

function createNodeButton(node) {
  return createSwatchButton("node", getCommunities(node)[0], nodeIds[node], { node });
}

function createCommunityButton(community) {
  const name = communityNames[community];
  return createSwatchButton("community", community, `#${name}`, { community: name });
}
