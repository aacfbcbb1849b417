// The data, and what the other scripts share. Text reaches the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const known = (value) => (value === false ? null : value);
const collate = new Intl.Collator("en", { numeric: true }).compare;

const nodes = data.nodes.map(([name, guid, type, description, tier]) => (
  { name: name.trim() || guid, guid, description, tier, isSwitch: type === "switch", ports: [], findings: [] }));
const switches = nodes.filter((node) => node.isSwitch);
[...nodes].sort((a, b) => collate(a.name, b.name)).forEach((node, i) => { node.order = i; });

// The columns are those that ports.lua writes.
const ports = data.ports.map((columns) => {
  const [node, number, guid, lid, state, rate, gbps, peer, errors, more, sent, use, waits, ...texts] = columns;
  const [rose, totals, ber, module, waited, damage] = texts;
  return {
    node: nodes[node], guid: guid || nodes[node].guid, number, lid, state, rate, peer, more, rose, waited,
    gbps: known(gbps), errors: known(errors), sent: known(sent), use: known(use), waits: known(waits),
    totals: known(totals), ber: ber ? ber.map(known) : null, module: known(module), findings: [],
    damage: known(damage),
  };
});
for (const port of ports) {
  port.peer = port.peer === false ? null : ports[port.peer];
  port.node.ports[port.number] = port;
}

const findings = data.findings.map(({ kind, severity, node, port }, i) => {
  const item = document.querySelector(`[data-finding="${i}"]`);
  return { kind, severity, item, number: i + 1, node: nodes[node], port: nodes[node]?.ports[port] };
});
for (const finding of findings) {
  const subjects = finding.port ? [finding.port, finding.port.peer] : [finding.node];
  for (const subject of subjects) subject?.findings.push(finding);
}

const label = (port) => `${port.node.name}/${port.number}`;

// The address of the table, narrowed to one node or one port. Being a real address, it gives Back something to undo.
const LINKS_OF = "#links/";
const addressOf = (node, port) => LINKS_OF + (port ? `${node.guid}/${port.number}` : node.guid);

// The larger of two values, either of which may be unknown.
const larger = (a, b) => (a === null ? b ?? null : Math.max(a, b ?? a));

function si(value, unit = "") {
  if (value === null) return "?";
  let step = 0;
  for (; value >= 999.5 && step < 6; step++) value /= 1000;
  return Number(value.toPrecision(3)) + (/^\w/.test(unit) ? " " : "") + " kMGTPE"[step].trim() + unit;
}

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

const badge = (finding) => el("span", { class: `badge ${finding.severity}` }, finding.number);

// Draws at the element's width, and again when that changes. Scaling a picture instead would shrink its text.
function drawToFit(element, draw) {
  let width = element.clientWidth;
  draw(width);
  window.addEventListener("resize", () => {
    if (element.clientWidth !== width) draw(width = element.clientWidth);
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
