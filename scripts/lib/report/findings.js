// Puts the findings on their nodes and ports, and adds those that have gone, as places.lua describes them.
"use strict";

const findings = (() => {
  function nodeAt(end) {
    // What only a plan names goes by that name, here and in the page's address.
    const guid = end.guid ?? `planned:${encodeURIComponent(end.name).toLowerCase()}`;
    return findNode(guid, end.lid) ?? addNode({
      guid, name: end.name ?? guid, isSwitch: Boolean(end.is_switch), isGone: Boolean(end.is_gone), tier: end.tier,
    });
  }

  function portAt(end) {
    const node = nodeAt(end);
    return node.ports[end.port] ?? addPort(node, { number: end.port ?? null, cage: end.cage ?? null });
  }

  // Joins two ports that no cable joins now, unless one of them has got another.
  function addCable(ends) {
    const [near, far] = ends.map(portAt);
    if (far && !near.peer && !far.peer) {
      Object.assign(near, { peer: far, isLost: true });
      Object.assign(far, { peer: near, isLost: true });
    }
    return [near, far].filter(Boolean);
  }

  function locate(finding, places) {
    finding.nodes = places.nodes.map(nodeAt);
    for (const node of finding.nodes) {
      node.findings.push(finding);
      if (!allPorts(node).length && !places.cables.length) addPort(node, {}).findings.push(finding);
    }
    const marked = new Set();
    for (const ends of places.cables.map(addCable)) {
      if (!marked.has(ends[0])) finding.cables.push(ends[0]);
      for (const port of ends) marked.add(port);
    }
    for (const port of marked) port.findings.push(finding);

    const [node] = finding.nodes, [port] = finding.cables;
    const isOneCable = finding.cables.length === 1 && port.number !== null && !node;
    finding.address = isOneCable ? addressOf(port.node, port) : `${LINKS_OF}finding:${finding.number}`;
  }

  const items = document.querySelectorAll("[data-finding]");
  return data.findings.map(({ kind, severity, is_acknowledged: isAcknowledged, life, places }, i) => {
    const item = items[i];
    const place = item.querySelector(".place").textContent;
    const finding = { kind, severity, isAcknowledged, life, item, place, number: i + 1, cables: [] };
    locate(finding, places);
    return finding;
  });
})();

const switches = nodes.filter((node) => node.isSwitch);
[...nodes].sort((a, b) => collate(a.name, b.name)).forEach((node, i) => { node.order = i; });

// Where nobody remembers the tier of a switch that has gone, its hosts or its neighbours may show it.
const UNKNOWN_TIER = 99;
for (const node of switches.filter((one) => !one.tier)) {
  const peers = allPorts(node).map((port) => port.peer?.node).filter(Boolean);
  const above = peers.filter((peer) => peer.isSwitch && !peer.isGone).map((peer) => peer.tier + 1);
  node.tier = peers.some((peer) => !peer.isSwitch) ? 1 : Math.min(UNKNOWN_TIER, ...above);
}

const styleOf = (finding) => finding.severity + (finding.isAcknowledged ? " acked" : "");
const findingText = (finding) => finding.kind + (finding.isAcknowledged ? ", acknowledged" : "");

// A finding in a table's cell.
const findingTag = (finding) => el("span", { class: "finding" },
  el("span", { class: `badge ${styleOf(finding)}` }, finding.number), `${finding.kind} `,
  finding.isAcknowledged ? el("small", {}, "acknowledged") : null);

// What a search can find of a finding.
const wordsOfFinding = (finding) => [
  finding.kind, finding.severity, ...[...finding.item.querySelectorAll("p")].map((p) => p.textContent),
].join(" ");

for (const part of document.querySelectorAll("header p, #findings :is(p, .place, li div > code), #unchecked li, #managers li")) {
  keepNumbersWhole(part);
}
