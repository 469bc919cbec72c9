// Export of rows to a file or to the clipboard.
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

function downloadWorkbook(name, headings, rows) {
  const href = URL.createObjectURL(buildWorkbook(headings, rows));
  createElement("a", { href, download: `${name}.xlsx` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MS);
}

// As in fiedler's CSV, an apostrophe precedes text that a spreadsheet would run as a formula.
function formatTextCell(value) {
  const isFormula = typeof value === "string" && /^\s*(=|[-+@].*[(|])/s.test(value);
  const text = isFormula ? `'${value}` : String(value ?? "");
  const needsQuotes = /[\t\n\r]|^"/.test(text);
  return needsQuotes ? `"${text.replaceAll('"', '""')}"` : text;
}

// Spreadsheets paste the HTML form, in which Excel and LibreOffice each have an attribute that marks a text cell.
function formatHtmlCell(value) {
  const attributes = typeof value === "string" ? ` style='mso-number-format:"\\@"' sdnum="1033;0;@"` : "";
  return `<td${attributes}>${escapeMarkup(String(value ?? ""))}</td>`;
}

// Returns whether the copy succeeded. navigator.clipboard is missing from a page that is served over plain HTTP.
function copyRows(rows) {
  function fillClipboard(event) {
    const textRows = rows.map((row) => row.map(formatTextCell).join("\t"));
    const htmlRows = rows.map((row) => `<tr>${row.map(formatHtmlCell).join("")}</tr>`);
    event.clipboardData.setData("text/plain", textRows.join("\n"));
    event.clipboardData.setData("text/html", `<table>${htmlRows.join("")}</table>`);
    event.preventDefault();
  }
  document.addEventListener("copy", fillClipboard);
  const hasCopied = document.execCommand("copy");
  document.removeEventListener("copy", fillClipboard);
  return hasCopied;
}
