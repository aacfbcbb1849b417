// The switches in tiers, with the findings' cables marked.
"use strict";

(() => {
  const WIDTH = 1200, LEFT = 84, STEP = 120, MOST_MARKS = 30;
  const switches = nodes.filter((node) => node.isSwitch), section = document.getElementById("tiers");
  if (!switches.length) {
    section.append(el("p", {}, "There is no switch."));
    return;
  }
  for (const node of switches) {
    const peers = node.ports.filter((port) => port.peer).map((port) => port.peer.node);
    node.neighbours = [...new Set(peers.filter((peer) => peer.isSwitch))];
    // A SHARP aggregation node is part of its switch.
    node.hosts = peers.filter((peer) => !peer.isSwitch && !/Aggregation Node/i.test(peer.description)).length;
    node.isLeaf = node.hosts > 0 && node.hosts * 5 >= peers.length; // a spine may have a management host
  }

  function assignTiers() {
    for (const isStart of [(node) => node.isLeaf, (node) => node.hosts > 0, () => true]) {
      const queue = switches.filter((node) => node.tier === undefined && isStart(node));
      for (const node of queue) node.tier = 0;
      for (const node of queue) {
        for (const peer of node.neighbours.filter((other) => other.tier === undefined)) {
          peer.tier = node.tier + 1;
          queue.push(peer);
        }
      }
    }
    // A leaf whose hosts are off is cabled as the other leaves are.
    const wiring = (node) => node.neighbours.map((peer) => peer.order).sort().join();
    const leafWiring = new Set(switches.filter((node) => node.tier === 0).map(wiring));
    const tiers = [];
    for (const node of switches) (tiers[leafWiring.has(wiring(node)) ? node.tier = 0 : node.tier] ??= []).push(node);
    return tiers.filter(Boolean);
  }

  // Each switch goes above the middle of those below it, which keeps pods together.
  const tiers = assignTiers(), floor = 52 + (tiers.length - 1) * STEP;
  tiers.forEach((tier, level) => {
    for (const node of tier) {
      const below = node.neighbours.filter((peer) => peer.x !== undefined);
      node.pull = Math.round(below.reduce((sum, peer) => sum + peer.x, 0) / (below.length || 1) / (WIDTH / 8));
    }
    tier.sort((a, b) => a.pull - b.pull || a.order - b.order);
    const slot = (WIDTH - LEFT) / tier.length;
    tier.forEach((node, i) => Object.assign(node, { slot, x: LEFT + (i + 0.5) * slot, y: floor - level * STEP }));
  });

  const curve = (a, b) => (a.y === b.y ? `M${a.x} ${a.y}Q${(a.x + b.x) / 2} ${a.y - 60} ${b.x} ${b.y}` : `M${a.x} ${a.y}L${b.x} ${b.y}`);
  const pointOn = (a, b, t) => ({ x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t - (a.y === b.y ? 120 * t * (1 - t) : 0) });

  // Among thousands of switches, cables that run close together share a line.
  function cables() {
    const grain = switches.length > 300 ? 40 : 1, lines = new Set();
    const snap = ({ x, y }) => ({ x: Math.round(LEFT + (Math.floor((x - LEFT) / grain) + 0.5) * grain), y });
    for (const node of switches) {
      for (const peer of node.neighbours) if (node.order < peer.order) lines.add(curve(snap(node), snap(peer)));
    }
    const opacity = Math.max(0.12, Math.min(0.6, 8 / Math.sqrt(lines.size)));
    return svg("g", { class: "cables", "stroke-opacity": opacity }, [...lines].map((d) => svg("path", { d })));
  }

  const clip = (name, most) => (name.length > most ? `…${name.slice(1 - most)}` : name);

  function drawSwitch(node) {
    const isWide = node.slot >= 64, width = isWide ? Math.min(node.slot - 8, 110) : Math.max(node.slot * 0.75, 0.5);
    const hasHosts = node.hosts > 0 && node.y === floor, isMarked = node.findings.length || node.ports.some((port) => port.findings.length);
    return svg("g", { class: `switch${isWide ? " wide" : ""}${isMarked ? " marked" : ""}`, click: () => showLinks(node) },
      svg("title", {}, `${node.description}\n${node.guid}, ${node.hosts} adapters`),
      hasHosts ? svg("path", { class: "hosts", d: `M${node.x} ${node.y}v32`, "stroke-width": Math.min(width / 2, 1 + node.hosts / 2) }) : null,
      hasHosts && node.slot >= 22 ? svg("text", { class: "quiet", x: node.x, y: node.y + 46 }, node.hosts) : null,
      svg("rect", { x: node.x - width / 2, y: node.y - 12, width, height: 24, rx: isWide ? 5 : 1 }),
      isWide ? svg("text", { x: node.x, y: node.y + 4 }, clip(node.name, Math.floor(width / 7.5))) : null);
  }

  // An adapter is drawn only if it has a finding, on the first line that has room for its name.
  const taken = [];
  function placeHost(node, x) {
    if (node.x !== undefined) return null;
    const name = clip(node.name, 24), half = name.length * 3.8 + 6;
    node.x = Math.max(LEFT, Math.min(x, WIDTH - half));
    let line = 0;
    while (taken[line]?.some(([from, to]) => node.x + half > from && node.x - half < to)) line++;
    (taken[line] ??= []).push([node.x - half, node.x + half]);
    node.y = floor + 96 + line * 28;
    return svg("g", { class: "switch wide marked", click: () => showLinks(node) }, svg("title", {}, `${node.description}\n${node.guid}`),
      svg("rect", { x: node.x - half + 2, y: node.y - 11, width: 2 * half - 4, height: 22, rx: 11 }), svg("text", { x: node.x, y: node.y + 4 }, name));
  }

  // A switch too narrow for its name has it above, where it does not run into another.
  const named = [];
  function nameSwitch(node) {
    const name = clip(node.name, 24), half = name.length * 3.8;
    const x = Math.max(LEFT + half, Math.min(node.x, WIDTH - half));
    if (!node.isSwitch || node.slot >= 64 || named.some((other) => other.y === node.y && Math.abs(other.x - x) < other.half + half)) return null;
    named.push({ x, y: node.y, half });
    return svg("text", { class: "name", x, y: node.y - 17 }, name);
  }

  const names = [], lines = [], hosts = [], badges = [], spots = [];
  const marked = findings.filter((finding) => finding.node).slice(0, MOST_MARKS);
  for (const finding of marked) {
    const cable = finding.port ?? (finding.node.isSwitch ? null : finding.node.ports.find(Boolean));
    const [a, b] = [finding.node, cable?.peer?.node].filter(Boolean).sort((p, q) => q.isSwitch - p.isSwitch);
    if (!a.isSwitch) continue;
    if (b && !b.isSwitch) hosts.push(placeHost(b, a.x + 50));
    names.push(nameSwitch(a), b ? nameSwitch(b) : null);
    if (b) lines.push(svg("path", { class: `fault ${finding.severity}`, d: curve(a, b) }));
    const choices = b ? [0.6, 0.35, 0.8, 0.2].map((t) => pointOn(a, b, t)) : [0, 22, -22, 44].map((dx) => ({ x: a.x + dx, y: a.y - (a.slot >= 64 ? 23 : 40) }));
    const spot = choices.find((p) => spots.every((q) => Math.hypot(p.x - q.x, p.y - q.y) > 21)) ?? choices[0];
    spots.push(spot);
    badges.push(svg("g", { class: `mark ${finding.severity}`, click: () => showLinks(finding.node, finding.port) },
      svg("title", {}, `${finding.kind}: ${cable ? [cable, cable.peer].filter(Boolean).map(label).join(" to ") : a.name}`),
      svg("circle", { cx: spot.x, cy: spot.y, r: 10 }), svg("text", { x: spot.x, y: spot.y + 4 }, finding.number)));
  }

  const caption = (y, first, second) => svg("text", { class: "caption", y }, first, svg("tspan", { x: 0, dy: 15, class: "quiet" }, second));
  const captions = tiers.map((tier, level) => caption(tier[0].y - 2, `Tier ${level + 1}`, `${tier.length} switch${tier.length > 1 ? "es" : ""}`));
  const height = floor + (taken.length ? 86 + taken.length * 28 : 70);
  section.append(svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "The switches in tiers" },
    cables(), captions, caption(floor + 46, "Adapters", ""), lines, switches.map(drawSwitch), hosts, names, badges.reverse()));
  if (badges.length < findings.length) section.append(el("p", { class: "hint" }, `${badges.length} of the ${findings.length} findings are marked.`));
})();
