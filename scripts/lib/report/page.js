// What the other scripts share. Text reaches the page only as text nodes.
"use strict";

const dataOf = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const data = dataOf("data");
const known = (value) => (value === false ? null : value);
const collate = new Intl.Collator("en", { numeric: true }).compare;

// Gives some columns with one value for each port, or null if the page does not have them.
function columnsOf(id) {
  const packed = dataOf(id);
  const unpack = (runs) => {
    const values = [];
    for (const run of runs) {
      const [value, repeats] = Array.isArray(run) ? run : [run, 1];
      for (let i = 0; i < repeats; i++) values.push(value);
    }
    return values;
  };
  return packed && Object.fromEntries(Object.entries(packed).map(([name, runs]) => [name, unpack(runs)]));
}

// The larger of two values, either of which may be unknown.
const larger = (a, b) => (a === null ? b ?? null : Math.max(a, b ?? a));

function si(value, unit = "") {
  if (value === null) return "?";
  let step = 0;
  for (; value >= 999.5 && step < 6; step++) value /= 1000;
  return Number(value.toPrecision(3)) + (/^\w/.test(unit) ? " " : "") + " kMGTPE"[step].trim() + unit;
}

// A browser cannot hold every digit of a larger count.
const whole = (count) => (Number.isSafeInteger(count) ? count.toLocaleString("en") : count?.toExponential(3) ?? "?");

const errorRate = (value) => (value === null ? "?" : String(value && value.toExponential(1)));

function duration(seconds) {
  if (seconds === null) return "?";
  const [length, name] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([one]) => seconds >= 2 * one) ?? [1, "s"];
  return `${Math.round(seconds / length)} ${name}`;
}

const utc = (time) => new Date(time * 1000).toISOString().replace("T", " ");

function percent(share) {
  if (share === null) return "?";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child !== null) element.append(child);
  return element;
}

const el = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes = {}, ...children) => (
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children));

// A browser breaks a line after a hyphen or a slash, as in 2e-09, and a narrow one anywhere. This keeps each word with a
// digit whole, and each option of a command.
function keepNumbersWhole(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const words = text.data.split(/(?<=\s|,(?!\d{3}(?![\d\]-])))|(?=\s)/);
    const isFragile = (word) => /\d|^-|^<->$/.test(word) && /\W/.test(word);
    if (!words.some(isFragile)) continue;
    text.replaceWith(...words.map((word) => (isFragile(word) ? el("span", { class: "whole" }, word) : word)));
  }
  root.normalize();
  return root;
}

// Draws at the element's width, and again when that changes. Scaling a picture instead would shrink its text.
function drawToFit(element, draw) {
  let width = element.clientWidth;
  draw(width);
  window.addEventListener("resize", () => {
    if (element.isConnected && element.clientWidth !== width) draw(width = element.clientWidth);
  });
}

// Makes rows of elements one stop for Tab. The arrow keys, Home and End move inside them.
function walkByArrows(allRows) {
  const rows = allRows.filter((row) => row.length);
  let current = rows[0]?.[0];
  const within = (list, i) => list[Math.max(0, Math.min(i, list.length - 1))];
  rows.forEach((row, y) => row.forEach((element, x) => {
    element.setAttribute("tabindex", element === current ? 0 : -1);
    element.addEventListener("keydown", (event) => {
      const target = {
        ArrowLeft: within(row, x - 1),
        ArrowRight: within(row, x + 1),
        ArrowUp: within(within(rows, y - 1), x),
        ArrowDown: within(within(rows, y + 1), x),
        Home: row[0],
        End: row.at(-1),
      }[event.key];
      if (!target || event.altKey || event.metaKey) return; // with those, an arrow is Back or Forward
      event.preventDefault();
      current.setAttribute("tabindex", -1);
      current = target;
      current.setAttribute("tabindex", 0);
      current.focus();
    });
  }));
}
