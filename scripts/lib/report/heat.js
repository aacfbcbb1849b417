// The heat map of switches by ports. A cell has its value, or if it is too narrow a mark, as well as a shade.
"use strict";

(() => {
  const FIRST_ROWS = 24, MORE_ROWS = 200, MARKS = ["", "·", "•", "●", "■"];
  const LETTER = 7.2, DIGIT = 7, FITS_VALUE = 23;
  const section = document.getElementById("ports");
  const ends = (port) => (port.peer && !port.peer.node.isSwitch && !port.isLost ? [port, port.peer] : [port]);

  function brief(value) {
    if (value < 0.95) return value.toFixed(1).slice(1);
    const step = Math.floor(Math.log10(Math.round(value)) / 3);
    return Math.floor(Math.round(value) / 1000 ** step) + " kMGTPE"[step].trim();
  }

  // A measure's `least` is what the ends show, and `isBound` says that one of them may hide more.
  const largestOf = (field) => ({
    least: (port) => Math.max(...ends(port).map((end) => end[field] ?? 0)),
    isBound: (port) => ends(port).some((end) => end[field] === null),
  });
  const errorsOf = (title, field) => ({
    title, steps: [1, 10, 100, 1000], show: si, brief, countsErrors: true,
    least: (port) => ends(port).reduce((sum, end) => sum + (end[field]?.count ?? 0), 0),
    isBound: (port) => ends(port).some((end) => !end[field] || end[field].isBound),
  });
  const errors = errorsOf(rises ? "Errors" : "Error totals", "errors");
  const use = {
    title: "Use", unit: "of capacity", steps: [0.1, 0.3, 0.6, 0.9], show: percent, ...largestOf("use"),
    brief: (share) => Math.round(share * 100),
  };
  const congestion = {
    title: "Congestion", unit: "waits for each packet", steps: [0.1, 1, 10, 100], show: si, brief, ...largestOf("waits"),
  };
  const measures = [errors, use, congestion, ...(rises ? [errorsOf("Error totals", "record")] : [])];

  let measure = errors, rows = FIRST_ROWS, cellWidth;

  // That one end shows nothing is no proof for an end that cannot be seen, so that is null.
  const valueOf = (port) => measure.least(port) || (measure.isBound(port) ? null : 0);

  const grid = el("div", { class: "heat" });
  const scroller = el("div", { class: "scroll" }, grid);
  const frame = el("div", {}, scroller);
  const legend = el("div", { class: "legend" });
  const more = el("button", { id: "more", click: () => { rows += MORE_ROWS; draw(); } });
  const order = el("select", { "aria-label": "Order of the switches", change: draw },
    el("option", {}, "Worst first"), el("option", {}, "By name"));
  const tabs = measures.map((one) => el("button", { click: () => { measure = one; draw(); } }, one.title));
  for (const tab of rises ? [] : tabs.slice(1)) Object.assign(tab, { disabled: true, title: "Rates need --since" });

  const swatch = (style, text) => el("i", { class: `cell ${style}` }, text);

  const outlineOf = (found) => (found.every((finding) => finding.isAcknowledged) ? "found acked" : "found");

  // A finding about a whole switch outlines its name.
  function nameOf(node, letters) {
    const title = [node.description, node.guid, ...node.findings.map(findingText)].join("\n");
    const name = shorten(node, letters);
    return el("span", { title }, node.findings.length ? el("b", { class: outlineOf(node.findings) }, name) : name);
  }

  // Gives a cell's style and text.
  function look(port, value) {
    const level = measure.steps.filter((step) => value >= step).length;
    const hidesErrors = value === null && measure.countsErrors;
    if (port.node.isGone) return ["down", "×"];
    if (port.state === "Down" && !level && !hidesErrors) return ["down", "–"];
    if (value === null) return ["unknown", "?"];
    const style = `level${level}`;
    const fits = (text) => cellWidth >= Math.max(FITS_VALUE, text.length * DIGIT + 2);
    const text = String(measure.brief(value));
    if (measure.isBound(port)) return [style, fits(`≥${text}`) ? `≥${text}` : "≥"];
    return [style, level && fits(text) ? text : MARKS[level]];
  }

  function cell(port) {
    if (!port) return swatch("absent", "");
    const value = valueOf(port);
    const [style, text] = look(port, value);
    const atLeast = value !== null && measure.isBound(port) ? "at least " : "";
    const title = [
      port.peer ? `${label(port)} to ${label(port.peer)}` : label(port),
      port.node.isGone ? "Gone" : `${port.state} ${port.rate}`,
      `${measure.title}: ${atLeast}${measure.show(value)} ${measure.unit ?? ""}`.trim(),
      ...port.findings.map(findingText),
    ].join("\n");
    const found = port.findings.length ? ` ${outlineOf(port.findings)}` : "";
    const attributes = { class: `cell ${style}${found}`, title, "aria-label": title };
    return hasRow(port) ? el("a", { ...attributes, href: addressOf(port.node, port) }, text) : el("i", attributes, text);
  }

  // A switch that cannot be seen ranks above one that is quiet.
  function worstOf(node) {
    const heatOf = (port) => valueOf(port) ?? (port.peer ? measure.steps[0] / 2 : 0);
    return Math.max(0, ...node.ports.filter((port) => port.number).map(heatOf));
  }

  // Each finding's first switches come before the many neighbours of one that has gone, and the acknowledged last.
  function urgencyOf(node) {
    const isFirst = ({ nodes: own, cables: [port] }) => own.includes(node) || port?.node === node || port?.peer?.node === node;
    const found = [...node.findings, ...node.ports.flatMap((port) => port.findings)];
    return Math.max(0, ...found.map((finding) => (finding.isAcknowledged ? 1 : 2 + isFirst(finding))));
  }

  function chooseSwitches() {
    const ranked = switches.map((node) => ({ node, worst: worstOf(node), urgency: urgencyOf(node) }));
    ranked.sort((a, b) => a.node.order - b.node.order);
    if (order.selectedIndex === 0) ranked.sort((a, b) => b.urgency - a.urgency || b.worst - a.worst);
    return ranked.slice(0, rows).map(({ node }) => node);
  }

  function drawLegend() {
    const [first] = measure.steps;
    const shades = measure.steps.map((step, i) => (
      [`level${i + 1}`, cellWidth < FITS_VALUE ? MARKS[i + 1] : "", `from ${measure.show(step)}`]));
    if (measure.unit) shades.at(-1)[2] += ` ${measure.unit}`;
    const entries = [
      ["level0", "", first === 1 ? "none" : `below ${measure.show(first)}`],
      ...shades,
      ["level0", "≥", "may be more"],
      ["unknown", "?", "not known"],
      ["down", "–", "down"],
      ["level0 found", "", "finding"],
    ];
    if (findings.some((finding) => finding.isAcknowledged)) entries.push(["level0 found acked", "", "acknowledged"]);
    if (switches.some((node) => node.isGone)) entries.push(["down", "×", "gone"]);
    legend.replaceChildren(...entries.map(([style, text, meaning]) => el("span", {}, swatch(style, text), meaning)));
  }

  function draw() {
    const shown = chooseSwitches();
    const portCount = Math.max(1, ...shown.map((node) => node.ports.length)) - 1;
    const numbers = Array.from({ length: portCount }, (_, i) => i + 1);
    const longestName = Math.max(4, ...shown.map((node) => node.name.length));
    const letters = Math.min(longestName, Math.floor(frame.clientWidth / 5 / LETTER), 24);
    const nameWidth = Math.ceil(letters * LETTER) + 10;
    cellWidth = Math.max(10, Math.min(40, Math.floor((frame.clientWidth - nameWidth - 4) / portCount) - 2));
    grid.style.setProperty("--name", `${nameWidth}px`);
    grid.style.setProperty("--cell", `${cellWidth}px`);
    // Only whole cells are in view, so that the edge cuts no port's number.
    const inView = Math.floor((frame.clientWidth - nameWidth - 4) / (cellWidth + 2));
    scroller.style.width = inView < portCount ? `${nameWidth + 3 + inView * (cellWidth + 2)}px` : "";

    const isNumbered = (n) => cellWidth >= FITS_VALUE || n % 5 === 0;
    const heading = el("div", {}, el("span", { class: "hint" }, "port"), numbers.map((n) => swatch("heading", isNumbered(n) ? n : "")));
    const lines = shown.map((node) => el("div", {},
      nameOf(node, letters), numbers.map((n) => (node.isGone && !node.ports[n] ? swatch("down", "×") : cell(node.ports[n])))));
    grid.replaceChildren(heading, ...lines);
    walkByArrows(lines.map((line) => [...line.querySelectorAll("[title].cell")]));

    drawLegend();
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", measures[i] === measure));
    more.hidden = shown.length === switches.length;
    more.textContent = `${shown.length} of ${switches.length} switches: show more`;
  }

  section.append(el("div", { class: "controls" }, tabs, order, legend), frame, more);
  drawToFit(frame, draw);
})();
