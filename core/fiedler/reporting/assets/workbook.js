// Rows as an .xlsx file. CSV would lose an id's leading zeros, whereas a workbook marks the cells that are text.
const MAX_ROWS_PER_SHEET = 2 ** 20 - 1; // Excel's limit, less the header.
const CRC32_POLYNOMIAL = 0xedb88320;
const ZIP_LOCAL_HEADER_SIGNATURE = 0x04034b50;
const ZIP_DIRECTORY_SIGNATURE = 0x02014b50;
const ZIP_END_SIGNATURE = 0x06054b50;
const ZIP_LOCAL_HEADER_BYTES = 30;
const ZIP_VERSION = 20;
const ZIP_EPOCH_DATE = 33; // 1980-01-01 in the MS-DOS format.

const SCHEMAS = "http://schemas.openxmlformats.org";
const OFFICE_RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
const SPREADSHEET_XMLNS = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const SPREADSHEET_MIME_PREFIX = "application/vnd.openxmlformats-officedocument.spreadsheetml";

// Cell style 1 has the number format 49, which is text.
const STYLES_XML = [
  `<styleSheet ${SPREADSHEET_XMLNS}>`,
  '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>',
  '<fills><fill><patternFill patternType="none"/></fill></fills>',
  "<borders><border/></borders>",
  "<cellStyleXfs><xf/></cellStyleXfs>",
  '<cellXfs><xf xfId="0"/><xf xfId="0" numFmtId="49" applyNumberFormat="1"/></cellXfs>',
  '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>',
  "</styleSheet>",
].join("");

const CRC32_TABLE = makeRange(256).map((byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) {
    crc = (crc & 1 ? CRC32_POLYNOMIAL : 0) ^ (crc >>> 1);
  }
  return crc;
});

const computeCrc32 = (bytes) => ~bytes.reduce((crc, byte) => CRC32_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), -1);
const packUint16 = (...values) => new Uint16Array(values);
const packUint32 = (...values) => new Uint32Array(values);

// Returns the chunks of an uncompressed ZIP archive of `textByPath`.
function buildZip(textByPath) {
  const encoder = new TextEncoder();
  const entries = [];
  const directory = [];
  let offset = 0;
  for (const [path, text] of Object.entries(textByPath)) {
    const name = encoder.encode(path);
    const bytes = encoder.encode(text);
    const commonFields = [
      packUint16(ZIP_VERSION, 0, 0, 0, ZIP_EPOCH_DATE),
      packUint32(computeCrc32(bytes), bytes.length, bytes.length),
      packUint16(name.length, 0),
    ];
    entries.push(packUint32(ZIP_LOCAL_HEADER_SIGNATURE), ...commonFields, name, bytes);
    directory.push(packUint32(ZIP_DIRECTORY_SIGNATURE), packUint16(ZIP_VERSION), ...commonFields);
    directory.push(packUint16(0, 0, 0), packUint32(0, offset), name);
    offset += ZIP_LOCAL_HEADER_BYTES + name.length + bytes.length;
  }
  const fileCount = Object.keys(textByPath).length;
  const directoryBytes = sumBy(directory, (chunk) => chunk.byteLength);
  const endRecord = [
    packUint32(ZIP_END_SIGNATURE),
    packUint16(0, 0, fileCount, fileCount),
    packUint32(directoryBytes, offset),
    packUint16(0),
  ];
  return [...entries, ...directory, ...endRecord];
}

const escapeMarkup = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

// Applies Excel's _xHHHH_ escape to the characters that XML forbids, and to text that looks like that escape.
function escapeControlCharacters(text) {
  const escapeCharacter = (character) => `_x${character.charCodeAt(0).toString(16).padStart(4, "0")}_`;
  return text.replace(/[\0-\x08\v-\x1f\ufffe\uffff]|_(?=x[\da-f]{4}_)/gi, escapeCharacter);
}

function formatSheetCell(value) {
  if (value === null) return "<c/>";
  if (typeof value === "number") return `<c><v>${value}</v></c>`;
  const text = escapeMarkup(escapeControlCharacters(String(value)));
  return `<c s="1" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

function formatSheet(headings, rows) {
  const columnWidths = `<cols><col min="1" max="${headings.length}" width="18" customWidth="1"/></cols>`;
  const rowElements = [headings, ...rows].map((row) => `<row>${row.map(formatSheetCell).join("")}</row>`);
  return `<worksheet ${SPREADSHEET_XMLNS}>${columnWidths}<sheetData>${rowElements.join("")}</sheetData></worksheet>`;
}

// Each of `parts` is a pair of a type and a path.
function formatRelationships(parts) {
  const elements = parts.map(
    ([type, path], index) => `<Relationship Id="r${index}" Type="${OFFICE_RELATIONSHIPS}/${type}" Target="${path}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${elements.join("")}</Relationships>`;
}

function formatContentTypes(parts) {
  const defaults = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>';
  const overrides = parts.map(
    ([type, path]) => `<Override PartName="/xl/${path}" ContentType="${SPREADSHEET_MIME_PREFIX}.${type}+xml"/>`,
  );
  return `<Types xmlns="${SCHEMAS}/package/2006/content-types">${defaults}${overrides.join("")}</Types>`;
}

function formatSheetList(sheetIndices) {
  const elements = sheetIndices.map(
    (index) => `<sheet name="Sheet${index + 1}" sheetId="${index + 1}" r:id="r${index}"/>`,
  );
  const sheets = `<sheets>${elements.join("")}</sheets>`;
  return `<workbook ${SPREADSHEET_XMLNS} xmlns:r="${OFFICE_RELATIONSHIPS}">${sheets}</workbook>`;
}

// Returns an .xlsx file as a Blob. Rows beyond one sheet's limit continue on further sheets.
function buildWorkbook(headings, rows) {
  const sheetIndices = makeRange(Math.ceil(rows.length / MAX_ROWS_PER_SHEET) || 1);
  const sheetParts = sheetIndices.map((index) => ["worksheet", `sheet${index + 1}.xml`]);
  const parts = [...sheetParts, ["styles", "styles.xml"]];
  const textByPath = {
    "[Content_Types].xml": formatContentTypes([["sheet.main", "workbook.xml"], ...parts]),
    "_rels/.rels": formatRelationships([["officeDocument", "xl/workbook.xml"]]),
    "xl/_rels/workbook.xml.rels": formatRelationships(parts),
    "xl/workbook.xml": formatSheetList(sheetIndices),
    "xl/styles.xml": STYLES_XML,
  };
  for (const index of sheetIndices) {
    const sheetRows = rows.slice(index * MAX_ROWS_PER_SHEET, (index + 1) * MAX_ROWS_PER_SHEET);
    textByPath[`xl/sheet${index + 1}.xml`] = formatSheet(headings, sheetRows);
  }
  return new Blob(buildZip(textByPath), { type: `${SPREADSHEET_MIME_PREFIX}.sheet` });
}
