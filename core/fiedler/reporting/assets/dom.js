// DOM builders and formatters. Users' text enters the page only through text nodes.
const getElement = (id) => document.getElementById(id);
const makeRange = (count) => Array.from({ length: count }, (_, index) => index);
const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const identity = (value) => value;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createButton(text, onclick, properties) {
  return createElement("button", { type: "button", onclick, ...properties }, text);
}

function createCaption(...children) {
  return createElement("p", { className: "about" }, ...children);
}

function formatNumber(value) {
  const precision = Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return value?.toLocaleString("en", precision) ?? "";
}

// A fraction below 1 never rounds up to 100%.
function formatPercent(fraction) {
  const percent = fraction < 1 ? Math.min(99, Math.round(100 * fraction)) : 100;
  return `${percent}%`;
}

function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}
