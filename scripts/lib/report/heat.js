// The heat map of switches by ports. A cell has its value, or if it is too narrow a mark, as well as a shade.
"use strict";

(() => {
  const FIRST_ROWS = 24, MORE_ROWS = 200, MARKS = ["", "·", "•", "●", "■"];
  const switches = nodes.filter((node) => node.isSwitch), section = document.getElementById("ports");
  const ends = (port) => (port.peer && !port.peer.node.isSwitch ? [port, port.peer] : [port]);

  // A value is null if it is not known. That one end shows nothing is no proof for an end that cannot be seen.
  const most = (list, field) => (list.some((port) => port[field] === null) && !list.some((port) => port[field]) ? null : Math.max(...list.map((port) => port[field])));
  function brief(value) {
    if (value < 0.95) return value.toFixed(1).slice(1);
    const step = Math.floor(Math.log10(Math.round(value)) / 3);
    return Math.floor(Math.round(value) / 1000 ** step) + " kMGTPE"[step].trim();
  }
  const measures = [
    { title: data.rates ? "Errors" : "Error totals", steps: [1, 10, 100, 1000], show: si, brief,
      value: (port) => ends(port).reduce((sum, end) => sum + end.errors, 0) || (ends(port).some((end) => end.more || end.errors === null) ? null : 0) },
    { title: "Use", steps: [0.1, 0.3, 0.6, 0.9], show: percent, brief: (share) => Math.round(share * 100), value: (port) => most(ends(port), "use"), unit: "of capacity" },
    { title: "Congestion", steps: [0.1, 1, 10, 100], show: si, brief, value: (port) => most(ends(port), "waits"), unit: "waits for each packet" },
  ];

  let measure = measures[0], rows = FIRST_ROWS, isNarrow = false;
  const grid = el("div", { class: "heat" }), legend = el("div", { class: "legend" });
  const more = el("button", { id: "more", click: () => { rows += MORE_ROWS; draw(); } });
  const order = el("select", { "aria-label": "Order of the switches", change: draw }, el("option", {}, "Worst first"), el("option", {}, "By name"));
  const tabs = measures.map((one) => el("button", { click: () => { measure = one; draw(); } }, one.title));
  for (const tab of data.rates ? [] : tabs.slice(1)) Object.assign(tab, { disabled: true, title: "Rates need --since" });

  const swatch = (style, text, attributes = {}) => el("i", { class: style, ...attributes }, text);

  function cell(port) {
    if (!port) return swatch("absent", "");
    const value = measure.value(port), level = measure.steps.filter((step) => value >= step).length;
    const isDown = port.state === "Down" && !level && (value !== null || measure !== measures[0]);
    const [style, text] = isDown ? ["down", "–"] : value === null ? ["unknown", "?"] : [`level${level}`, level && !isNarrow ? measure.brief(value) : MARKS[level]];
    const title = `${label(port)}${port.peer ? ` to ${label(port.peer)}` : ""}\n${port.state} ${port.rate}\n${measure.title}: ${measure.show(value)} ${measure.unit ?? ""}`;
    return swatch(style + (port.findings.length ? " found" : ""), text, { title, click: () => showLinks(port.node, port) });
  }

  function draw() {
    for (const node of switches) {
      // A switch that cannot be seen ranks above one that is quiet.
      node.heat = node.ports.reduce((worst, port) => (port.number ? Math.max(worst, measure.value(port) ?? (port.peer ? measure.steps[0] / 2 : 0)) : worst), 0);
      node.hasFinding = node.ports.some((port) => port.findings.length);
    }
    const shown = switches.sort((a, b) => (order.selectedIndex ? 0 : b.heat - a.heat || b.hasFinding - a.hasFinding) || a.order - b.order).slice(0, rows);
    const numbers = Array.from({ length: Math.max(1, ...shown.map((node) => node.ports.length)) - 1 }, (_, i) => i + 1);
    const width = Math.max(10, Math.min(40, Math.floor(1026 / numbers.length) - 2));
    grid.style.setProperty("--cell", `${width}px`);
    isNarrow = width < 22;
    const isNumbered = (n) => !isNarrow || n % 5 === 0;
    grid.replaceChildren(el("div", {}, el("span", { class: "hint" }, "port"), numbers.map((n) => swatch("heading", isNumbered(n) ? n : ""))),
      ...shown.map((node) => el("div", {}, el("span", { title: `${node.description}\n${node.guid}` }, node.name), numbers.map((n) => cell(node.ports[n])))));
    const [first] = measure.steps;
    legend.replaceChildren(...[["level0", "", first === 1 ? "none" : `below ${measure.show(first)}`], ...measure.steps.map((step, i) => [`level${i + 1}`, isNarrow ? MARKS[i + 1] : "", `from ${measure.show(step)}`]),
      ["unknown", "?", "not known"], ["down", "–", "down"], ["level0 found", "", "finding"]].map(([style, text, meaning]) => el("span", {}, swatch(style, text), meaning)));
    if (measure.unit) legend.children[4].append(` ${measure.unit}`);
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", measures[i] === measure));
    more.hidden = shown.length === switches.length;
    more.textContent = `${shown.length} of ${switches.length} switches: show more`;
  }

  section.append(el("div", { class: "controls" }, tabs, order, legend), el("div", { class: "scroll" }, grid), more);
  draw();
})();
