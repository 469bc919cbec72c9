// A table that can be sorted, extended, copied and downloaded. A column gets a value from each item, and its kind
// defines how that value is rendered and exported.
const INITIAL_ROW_COUNT = 20;
const MAX_ADDED_ROW_COUNT = 2000;
const MAX_BUTTONS_PER_CELL = 6;

function renderButtons(items, createItemButton) {
  const buttons = items.slice(0, MAX_BUTTONS_PER_CELL).map(createItemButton);
  const hiddenCount = items.length - MAX_BUTTONS_PER_CELL;
  return [...buttons, hiddenCount > 0 ? `and ${formatNumber(hiddenCount)} more` : ""];
}

// Returns the community's name, as a number if a spreadsheet can hold that exactly.
function exportCommunity(community) {
  const name = communityNames[community];
  return /^(0|[1-9]\d{0,14})$/.test(name) ? Number(name) : name;
}

function exportCommunities(communities) {
  if (communities.length === 1) return exportCommunity(communities[0]);
  return communities.map((community) => communityNames[community]).join(", ");
}

const COLUMN_KINDS = {
  text: { render: (value) => [String(value ?? "")] },
  number: { render: (value) => [formatNumber(value)], className: "number" },
  fraction: { render: (value) => [formatPercent(value)], className: "number" },
  node: { render: (node) => [createNodeButton(node)], exportValue: (node) => nodeIds[node] },
  nodes: {
    render: (nodes) => renderButtons(nodes, createNodeButton),
    exportValue: (nodes) => nodes.map((node) => nodeIds[node]).join(", "),
    className: "wide",
  },
  community: {
    render: (community) => [community === NO_COMMUNITY ? "none" : createCommunityButton(community)],
    exportValue: (community) => (community === NO_COMMUNITY ? null : exportCommunity(community)),
  },
  communities: {
    render: (communities) => (communities.length ? renderButtons(communities, createCommunityButton) : ["none"]),
    exportValue: exportCommunities,
  },
};

function defineColumn(heading, kind, getValue = identity) {
  return { heading, kind, getValue, exportValue: identity, className: "", ...COLUMN_KINDS[kind] };
}

function exportCell(column, item) {
  return column.exportValue(column.getValue(item)) ?? null;
}

const compareText = new Intl.Collator("en", { numeric: true }).compare;

function compareCells(first, second) {
  if (typeof first === "number" && typeof second === "number") return first - second;
  return compareText(first ?? "", second ?? "");
}

function sortItems(items, column, order) {
  const sign = order === "ascending" ? 1 : -1;
  const keys = items.map((item) => exportCell(column, item));
  const indices = makeRange(items.length).sort((first, second) => sign * compareCells(keys[first], keys[second]));
  return indices.map((index) => items[index]);
}

// A node attribute may have the heading of a built-in column.
function renameDuplicateColumns(columns) {
  const headings = columns.map((column) => column.heading);
  return columns.map((column, index) => {
    const isDuplicate = headings.indexOf(column.heading) < index;
    return isDuplicate ? { ...column, heading: `${column.heading} (attribute)` } : column;
  });
}

function createRow(columns, item) {
  const cells = columns.map((column) => {
    const cell = createElement("td", { className: column.className }, ...column.render(column.getValue(item)));
    cell.dataset.heading = column.heading;
    return cell;
  });
  return createElement("tr", {}, ...cells);
}

// Returns the bar with `status` and the export buttons. `getItems` returns all rows in their current order.
function createExportBar(name, columns, getItems, status) {
  const headings = columns.map((column) => column.heading);
  const exportRows = (selected) => getItems().map((item) => selected.map((column) => exportCell(column, item)));

  function copyAndReport(rows) {
    const hasCopied = copyRows(rows);
    const confirmation = `Copied ${formatCount(getItems().length, "row")}`;
    status.textContent = hasCopied ? confirmation : "The browser refused to copy; use the download";
  }
  const copyIds = () => copyAndReport(exportRows([columns[0]]));
  const copyTable = () => copyAndReport([headings, ...exportRows(columns)]);
  const downloadTable = () => downloadWorkbook(name, headings, exportRows(columns));

  const isNodeTable = columns[0].kind === "node" && columns[1]?.kind !== "node";
  return createElement(
    "div",
    { className: "bar" },
    status,
    isNodeTable ? createButton("Copy ids", copyIds, { className: "copy-ids" }) : "",
    createButton("Copy table", copyTable, { className: "copy" }),
    createButton("Download", downloadTable, { className: "download", title: "An Excel workbook" }),
  );
}

// `state` has the heading to `sort` by, its `order` and the number of rows `shown`. `onChange` gets each change to it.
// The returned element has a `getItems` method, which returns all rows in their current order.
function createTable(name, columnDefinitions, items, { state = {}, onChange } = {}) {
  const columns = renameDuplicateColumns(columnDefinitions);
  const body = createElement("tbody");
  const status = createElement("span", { className: "about", role: "status" });
  const headerCells = columns.map(createHeaderCell);
  const moreButton = createButton("Show more", showMoreRows, { className: "more" });
  let sortedItems = items;
  const getItems = () => sortedItems;

  function createHeaderCell({ heading, className }) {
    const button = createButton(heading, () => {
      const isAscending = state.sort === heading ? state.order !== "ascending" : className !== "number";
      updateState({ sort: heading, order: isAscending ? "ascending" : "descending" });
    });
    return createElement("th", { className, scope: "col" }, button);
  }

  function applySort() {
    const sortIndex = columns.findIndex((column) => column.heading === state.sort);
    headerCells.forEach((cell, index) => {
      cell.ariaSort = index === sortIndex ? state.order : null;
    });
    if (sortIndex >= 0) sortedItems = sortItems(items, columns[sortIndex], state.order);
  }

  function appendRows() {
    const visibleCount = Number(state.shown) || INITIAL_ROW_COUNT;
    for (const item of sortedItems.slice(body.rows.length, visibleCount)) {
      body.append(createRow(columns, item));
    }
    const total = formatCount(sortedItems.length, "row");
    const partialTotal = `${formatNumber(body.rows.length)} of ${total}; a copy or a download has them all`;
    moreButton.hidden = body.rows.length === sortedItems.length;
    status.textContent = moreButton.hidden ? total : partialTotal;
  }

  function updateState(changes) {
    state = { ...state, ...changes };
    onChange?.(changes);
    if (changes.sort) {
      applySort();
      body.replaceChildren();
    }
    appendRows();
  }

  function showMoreRows() {
    const rowCount = body.rows.length;
    updateState({ shown: rowCount + Math.min(3 * rowCount, MAX_ADDED_ROW_COUNT) });
    body.rows[rowCount].querySelector("button")?.focus();
  }

  if (!items.length) return Object.assign(createCaption("None."), { getItems });
  applySort();
  appendRows();
  const header = createElement("thead", {}, createElement("tr", {}, ...headerCells));
  const table = createElement("table", { ariaLabel: name }, header, body);
  const scrollArea = createElement("div", { className: "scroll" }, table);
  const exportBar = createExportBar(name, columns, getItems, status);
  return createElement("div", { getItems }, exportBar, scrollArea, moreButton);
}
