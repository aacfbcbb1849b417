// The data, and what the other scripts share. Text reaches the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const known = (value) => (value === false ? null : value);
const collate = new Intl.Collator("en", { numeric: true }).compare;

const nodes = data.nodes.map(([name, guid, type, description]) => (
  { name: name.trim() || guid, guid, description, isSwitch: type === "switch", ports: [], findings: [] }));
[...nodes].sort((a, b) => collate(a.name, b.name)).forEach((node, i) => { node.order = i; });

const ports = data.ports.map(([node, number, guid, lid, state, rate, gbps, peer, errors, more, sent, use, waits, rose, totals, ber, module]) => (
  { node: nodes[node], number, guid: guid || nodes[node].guid, lid, state, rate, gbps: known(gbps), peer, errors: known(errors), more, sent: known(sent),
    use: known(use), waits: known(waits), rose, totals: known(totals), ber: ber ? ber.map(known) : null, module: known(module), findings: [] }));
for (const port of ports) {
  port.peer = port.peer === false ? null : ports[port.peer];
  port.node.ports[port.number] = port;
}

const findings = data.findings.map(({ kind, severity, node, port }, i) => (
  { kind, severity, number: i + 1, node: nodes[node], port: nodes[node]?.ports[port] }));
for (const finding of findings) {
  for (const subject of finding.port ? [finding.port, finding.port.peer] : [finding.node]) subject?.findings.push(finding);
}

const label = (port) => `${port.node.name}/${port.number}`;

// The larger of two values, either of which may be unknown.
const larger = (a, b) => (a === null ? b ?? null : Math.max(a, b ?? a));

function si(value, unit = "") {
  if (value === null) return "?";
  let step = 0;
  for (; value >= 999.5 && step < 6; step++) value /= 1000;
  return Number(value.toPrecision(3)) + (/^\w/.test(unit) ? " " : "") + " kMGTPE"[step].trim() + unit;
}

const percent = (share) => (share === null ? "?" : share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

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
