// Assembles the page, and renders the view that the URL names.
let overviewPosition = null; // The scroll offset and focused element when the user left the overview.
let lastOpenedCommunity;

// Returns a button that opens the community at `index` of the list's current order.
function createStepButton(text, index) {
  const community = communityTable.getItems()[index];
  function openCommunity() {
    if (index >= (getRoute().shown ?? INITIAL_ROW_COUNT)) updateRoute({ shown: index + 1 });
    overviewPosition = null;
    openView({ community: communityNames[community] });
  }
  return createButton(text, openCommunity, { id: text.toLowerCase(), disabled: community === undefined });
}

function createNavigation(community) {
  const backButton = createButton("All communities", () => openView(), { id: "back" });
  const navigation = createElement("nav", { className: "bar" }, backButton);
  const communities = communityTable.getItems();
  const index = communities.indexOf(community);
  if (index >= 0) {
    const position = `${formatNumber(index + 1)} of ${formatNumber(communities.length)}`;
    navigation.append(
      createStepButton("Previous", index - 1),
      createStepButton("Next", index + 1),
      createElement("span", { className: "about" }, position),
    );
  }
  return navigation;
}

function restoreOverviewFocus() {
  if (overviewPosition?.focusedElement.isConnected) {
    overviewPosition.focusedElement.focus({ preventScroll: true });
    scrollTo(0, overviewPosition.scrollY);
    return;
  }
  const rowIndex = communityTable.getItems().indexOf(lastOpenedCommunity);
  const row = getElement("list").querySelector("tbody")?.rows[rowIndex];
  if (row) {
    row.querySelector("button").focus();
    row.scrollIntoView({ block: "center" });
  }
}

// Returns the detail view that `route` names, or null for the overview.
function buildView(route) {
  if (communityByName.has(route.community)) return buildCommunityView(communityByName.get(route.community));
  if (nodeIds[route.node] !== undefined) return buildNodeView(Number(route.node));
  if (route.nodes) return buildNodeListView(route.nodes);
  return null;
}

function renderRoute() {
  renderCommunityList();
  const route = getRoute();
  const focusedElement = document.activeElement;
  const view = buildView(route);
  const wasOverviewShown = !getElement("overview").hidden && document.body.dataset.ready;
  if (view && wasOverviewShown) overviewPosition = { scrollY, focusedElement };
  getElement("overview").hidden = view !== null;
  getElement("detail").hidden = view === null;
  getElement("matches").replaceChildren();
  if (!view) {
    getElement("detail").replaceChildren();
    restoreOverviewFocus();
    return;
  }

  const community = communityByName.get(route.community);
  lastOpenedCommunity = community ?? lastOpenedCommunity;
  const heading = createElement("h1", { tabIndex: -1 }, createElement("bdi", {}, view.title));
  getElement("detail").replaceChildren(createNavigation(community), heading, ...view.content);
  // The focus stays on Next or Previous, so that repeated presses step through the list.
  const stepButton = ["next", "previous"].includes(focusedElement.id) ? getElement(focusedElement.id) : null;
  const focusTarget = stepButton && !stepButton.disabled ? stepButton : heading;
  focusTarget.focus();
  scrollTo(0, 0);
}

// Each of `rows` is a list of formatted cells, which are reworded for a lay reader.
function createTextTable(name, rows) {
  const rewordCell = (text) => text.replace("+/-", "\u00b1").replace("modularity", "separation");
  const [headings, ...bodyRows] = rows.map((row) => row.map(rewordCell));
  const columns = headings.map((heading, index) => defineColumn(heading, "text", (row) => row[index]));
  return createTable(name, columns, bodyRows);
}

function createAnomalyTable(anomalies) {
  const columns = [
    defineColumn("node", "node", (row) => anomalies.node[row]),
    defineColumn("its value", "number", (row) => anomalies.value[row]),
    defineColumn("neighbours' mean", "number", (row) => anomalies.neighborMean[row]),
    defineColumn("score", "number", (row) => anomalies.score[row]),
  ];
  return createTable("nodes that differ", columns, makeRange(anomalies.node.length));
}

function createNodeListButton(selector, description) {
  const count = selectNodes(selector).nodes.length;
  const text = `${formatCount(count, "node is", "nodes are")} ${description}`;
  return createButton(text, () => openView({ nodes: selector }));
}

function renderOverview() {
  if (data.scene) getElement("whole").append(drawOverview(data.scene));
  if (data.statistics) {
    getElement("statistics")?.append(createTextTable("statistics", [["statistic", "value"], ...data.statistics]));
  }
  if (data.models) getElement("models").append(createTextTable("models", data.models));
  if (data.anomalies) getElement("anomalies").append(createAnomalyTable(data.anomalies));
  if (data.kind) {
    const overlappingButton = createNodeListButton("several", "in several communities");
    const unassignedButton = createNodeListButton("none", "in none");
    getElement("overlap").append(overlappingButton, " ", unassignedButton);
  }
}

history.scrollRestoration = "manual";
renderOverview();
initializeSearch();
initializeCommunityList();
addEventListener("hashchange", renderRoute);
renderRoute();
document.body.dataset.ready = "yes";
