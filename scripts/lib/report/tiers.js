// The switches in tiers, with the findings' cables marked.
"use strict";

(() => {
  const LEFT = 84, STEP = 120, MOST_MARKS = 30, MOST_CABLES = 64, MOST_ADAPTERS = 8;
  const WIDE = 64; // the room in which a switch can hold its name
  const LETTER = 7.5, LONGEST_NAME = 24, RADIUS = 10;
  const section = document.getElementById("tiers");
  if (!switches.length) {
    section.append(el("p", {}, "There is no switch."));
    return;
  }

  function groupByTier() {
    const found = [];
    for (const node of switches) {
      const peers = node.ports.filter((port) => port.peer && !port.isLost).map((port) => port.peer.node);
      node.neighbours = [...new Set(peers.filter((peer) => peer.isSwitch))];
      // A SHARP aggregation node is part of its switch.
      node.hosts = peers.filter((peer) => !peer.isSwitch && !/Aggregation Node/i.test(peer.description)).length;
      (found[node.tier] ??= []).push(node);
    }
    return found.filter(Boolean);
  }

  // Each switch goes above the middle of those below it, which keeps pods together.
  function orderTiers() {
    for (const tier of tiers) {
      for (const node of tier) {
        const around = node.isGone ? allPorts(node).map((port) => port.peer?.node).filter(Boolean) : node.neighbours;
        const below = around.filter((peer) => peer.across !== undefined);
        node.pull = Math.round((8 * below.reduce((sum, peer) => sum + peer.across, 0)) / (below.length || 1));
      }
      tier.sort((a, b) => a.pull - b.pull || a.order - b.order);
      tier.forEach((node, i) => { node.across = (i + 0.5) / tier.length; });
    }
  }

  const tiers = groupByTier();
  const floor = 70 + (tiers.length - 1) * STEP;
  orderTiers();

  // Of the picture that is being drawn: its width, and the boxes that hold text.
  let width, boxes;

  const overlap = (a, b) => Math.abs(a.x - b.x) < (a.w + b.w) / 2 && Math.abs(a.y - b.y) < (a.h + b.h) / 2;
  const isFree = (box) => !boxes.some((other) => overlap(box, other));
  const keepInside = (box) => ({ ...box, x: Math.max(LEFT + box.w / 2, Math.min(box.x, width - box.w / 2)) });

  // Shifts to try, the smallest first.
  const aside = (step) => [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5].map((steps) => steps * step);

  // Takes the first of some boxes that covers no text.
  function claim(choices) {
    const box = choices.map(keepInside).find(isFree);
    if (box) boxes.push(box);
    return box;
  }

  // A cable ends on the side that faces its other end, or a flat one would seem to end at a neighbour.
  const edge = (node, other) => node.y + 11 * Math.sign(other.y - node.y);

  function curve(a, b) {
    if (a.y === b.y) return `M${a.x} ${a.y}Q${(a.x + b.x) / 2} ${a.y - 60} ${b.x} ${b.y}`;
    return `M${a.x} ${edge(a, b)}L${b.x} ${edge(b, a)}`;
  }

  function pointOn(a, b, t) {
    const arch = a.y === b.y ? 120 * t * (1 - t) : 0;
    return { x: a.x + (b.x - a.x) * t, y: edge(a, b) + (edge(b, a) - edge(a, b)) * t - arch };
  }

  // Among thousands of switches, cables that run close together share a line.
  function drawCables() {
    const grain = switches.length > 300 ? (width - LEFT) / 28 : 1;
    const snap = ({ x, y }) => ({ x: Math.round(LEFT + (Math.floor((x - LEFT) / grain) + 0.5) * grain), y });
    const lines = new Set();
    for (const node of switches) {
      for (const peer of node.neighbours) if (node.order < peer.order) lines.add(curve(snap(node), snap(peer)));
    }
    const opacity = Math.max(0.12, Math.min(0.6, 8 / Math.sqrt(lines.size)));
    return svg("g", { class: "cables", "stroke-opacity": opacity }, [...lines].map((d) => svg("path", { d })));
  }

  const nameOf = (node, most) => (node.isGone && node.name.length + 2 <= most ? "× " : "") + shorten(node, most);

  function drawSwitch(node) {
    const { x, y, slot } = node;
    const isWide = slot >= WIDE;
    const w = isWide ? Math.min(slot - 8, 170) : Math.max(slot * 0.75, 0.5);
    const isMarked = node.findings.length || node.ports.some((port) => port.findings.length);
    const link = svg("a", { class: "switch", href: addressOf(node) },
      svg("title", {}, `${node.description}\n${node.guid}, ${node.isGone ? "gone" : `${node.hosts} adapters`}`));
    link.classList.toggle("gone", node.isGone);
    link.classList.toggle("wide", isWide);
    link.classList.toggle("marked", isMarked);
    if (node.hosts > 0 && y === floor) {
      link.append(svg("path", { class: "hosts", d: `M${x} ${y}v32`, "stroke-width": Math.min(w / 2, 1 + node.hosts / 2) }));
      if (slot >= 22) {
        link.append(svg("text", { class: "quiet", x, y: y + 46 }, node.hosts));
        boxes.push({ x, y: y + 42, w: 16, h: 12 });
      }
    }
    link.append(svg("rect", { x: x - w / 2, y: y - 12, width: w, height: 24, rx: isWide ? 5 : 1 }));
    if (isWide) link.append(svg("text", { x, y: y + 4 }, nameOf(node, Math.floor(w / LETTER))));
    return link;
  }

  // An adapter is drawn only if it has a finding, on the first line that has room. Its cable ends at a badge before
  // its name, since on the way it may pass behind other names.
  function drawHost(node, x) {
    const name = nameOf(node, LONGEST_NAME);
    const nameWidth = name.length * LETTER + 8;
    const w = nameWidth + 2 * RADIUS + 8;
    const lines = Array.from({ length: MOST_MARKS * MOST_ADAPTERS }, (_, line) => floor + 90 + line * 28);
    const box = claim(lines.flatMap((y) => aside(w / 8).map((shift) => ({ x: x + nameWidth / 2 + shift, y, w, h: 24 }))));
    Object.assign(node, { x: box.x - w / 2 + RADIUS, y: box.y, hasBadge: false });
    const left = node.x + RADIUS + 2;
    return svg("a", { class: `switch wide marked host${node.isGone ? " gone" : ""}`, href: addressOf(node) },
      svg("title", {}, `${node.description}\n${node.guid}${node.isGone ? ", gone" : ""}`),
      svg("rect", { x: left, y: box.y - 11, width: nameWidth, height: 22, rx: 11 }),
      svg("text", { x: left + nameWidth / 2, y: box.y + 4 }, name));
  }

  // A switch too narrow for its name has it above. The name spans its neighbours too, so a line points to the switch.
  function drawName(node) {
    const name = nameOf(node, LONGEST_NAME);
    const w = name.length * LETTER + 6;
    const box = claim([40, 56].flatMap((up) => aside(w / 4).map((shift) => ({ x: node.x + shift, y: node.y - up, w, h: 14 }))));
    if (!box) return null;
    return svg("g", { class: "label" },
      svg("path", { class: "pointer", d: `M${node.x} ${node.y - 12}L${box.x} ${box.y + 7}` }),
      svg("text", { class: "name", x: box.x, y: box.y + 4 }, name));
  }

  // What a finding marks: its cables from switches, and for its badge the first of those, or a switch alone.
  function markOf(finding) {
    const [node] = finding.nodes;
    const cabled = node && !node.isSwitch ? allPorts(node) : finding.cables;
    const cables = cabled.map((port) => [port.node, port.peer?.node].filter(Boolean).sort((a, b) => b.isSwitch - a.isSwitch))
      .filter(([from, to]) => from.isSwitch && !(from.isGone && !to?.isSwitch));
    const [from, to] = node?.isSwitch ? [node] : cables[0] ?? [];
    const lines = cables.filter(([, far]) => far && (far.isSwitch || !node?.isSwitch));
    return { finding, from, to, cables: lines.slice(0, to && !to.isSwitch ? MOST_ADAPTERS : MOST_CABLES) };
  }

  // A badge goes before its adapter, on its cable or above its switch, and moves aside where that would cover a name.
  function placeBadge(from, to) {
    if (to?.hasBadge === false) {
      to.hasBadge = true;
      return to;
    }
    const best = to ? [0.6, 0.7, 0.35, 0.8, 0.5, 0.2].map((t) => pointOn(from, to, t)) : [{ x: from.x, y: from.y - 23 }];
    const size = 2 * RADIUS;
    return claim(aside(size + 2).flatMap((shift) => best.map(({ x, y }) => ({ x: x + shift, y, w: size, h: size }))));
  }

  function drawBadge({ finding, from, to }) {
    const box = placeBadge(from, to);
    if (!box) return null;
    return svg("a", { class: `mark ${styleOf(finding)}`, href: finding.address },
      svg("title", {}, `${findingText(finding)}: ${finding.place}`),
      svg("circle", { cx: box.x, cy: box.y, r: RADIUS }),
      svg("text", { x: box.x, y: box.y + 4 }, finding.number),
      finding.isAcknowledged ? svg("text", { class: "tick", x: box.x + RADIUS + 4, y: box.y - 4 }, "✓") : null);
  }

  function tierCaption(tier) {
    if (tier[0].tier === UNKNOWN_TIER) return caption(tier[0].y - 2, "Gone", "tier unknown");
    const count = tier.filter((node) => !node.isGone).length;
    return caption(tier[0].y - 2, `Tier ${tier[0].tier}`, `${count} switch${count === 1 ? "" : "es"}`);
  }

  function caption(y, first, second) {
    return svg("text", { class: "caption", y }, first, svg("tspan", { x: 0, dy: 15, class: "quiet" }, second));
  }

  const marks = findings.map(markOf).filter((mark) => mark.from);
  marks.splice(MOST_MARKS);
  const picture = el("div"), note = el("p", { class: "hint" });
  section.append(picture, note);

  drawToFit(picture, (available) => {
    width = available;
    boxes = [];
    tiers.forEach((tier, level) => {
      const y = floor - level * STEP;
      for (const node of tier) {
        Object.assign(node, { y, x: LEFT + node.across * (width - LEFT), slot: (width - LEFT) / tier.length });
      }
      boxes.push({ x: width / 2, y, w: width, h: 24 });
    });
    const rows = tiers.map((tier) => tier.map(drawSwitch)).reverse();

    // Placed from left to right, their lines seldom cross.
    const toHosts = marks.flatMap(({ cables }) => cables).filter(([, to]) => !to.isSwitch);
    const switchOf = new Map(toHosts.reverse().map(([from, to]) => [to, from]));
    const hosts = [...switchOf].sort(([, a], [, b]) => a.x - b.x).map(([host, from]) => drawHost(host, from.x + 16));
    const narrow = new Set(marks.flatMap(({ from, to }) => [from, to]).filter((node) => node?.slot < WIDE));
    const names = [...narrow].sort((a, b) => a.x - b.x).map(drawName);
    const lines = marks.flatMap(({ finding, cables }) => cables.map(([from, to]) => (
      svg("path", { class: `fault ${styleOf(finding)}`, d: curve(from, to) })))).reverse();
    const badges = marks.map(drawBadge).filter(Boolean);
    const captions = tiers.map(tierCaption);

    const height = Math.max(floor + 70, ...boxes.map((box) => box.y + box.h));
    picture.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The switches in tiers" },
      drawCables(), captions, caption(floor + 46, "Adapters", ""), lines, rows.flat(), hosts, names, badges));
    walkByArrows([...rows, hosts]);
    walkByArrows([badges]);
    note.textContent = [
      badges.length < findings.length && `${badges.length} of the ${findings.length} findings are marked.`,
      findings.some((finding) => finding.isAcknowledged) && "A thin dotted line and a hollow number with ✓ are acknowledged.",
      picture.querySelector(".gone") && "What is in a dashed box has gone.",
    ].filter(Boolean).join(" ");
  });
})();
