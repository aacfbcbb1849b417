// The table of the switches' own hardware.
"use strict";

if (data.switches.length) {
  // The columns are those that switches.lua writes. A switch that the page has no port of is left out.
  const rows = data.switches.flatMap(([guid, lid, ...values]) => {
    const node = findNode(guid, lid);
    if (!node) return [];
    const [part, serial, supplies, fans, celsius, lines] = values.map(known);
    const ends = allPorts(node);
    const uptime = ends.reduce((most, port) => larger(most, valueIn(totals, "node_uptime", port) || null), null);
    const text = () => [node.name, node.description, guid, part, serial, supplies, fans, ...lines ?? [], ...node.findings.map(wordsOfFinding)].join(" ");
    return { node, part, serial, supplies, fans, celsius, uptime, lines, ends, text, findings: node.findings };
  });

  const worded = (title, field) => column("wide", title, (row) => row[field], (row) => row[field] ?? "?");
  const columns = [
    column("", "Findings", (row) => row.findings[0]?.number ?? null, (row) => row.findings.map(findingTag)),
    column("wraps", "Switch", (row) => row.node.order, (row) => row.node.name),
    worded("Part", "part"),
    worded("Serial", "serial"),
    worded("Supplies", "supplies"),
    worded("Fans", "fans"),
    column("number", "Chip", (row) => row.celsius, (row) => (row.celsius === null ? "?" : `${Math.round(row.celsius)} °C`)),
    column("number", "Uptime", (row) => row.uptime, (row) => duration(row.uptime)),
  ];

  function describeParts(node, lines) {
    if (lines) return (lines.length ? lines : ["It reports none of its hardware."]).map((line) => el("p", {}, line));
    return el("p", {}, "For each supply and fan, run ", el("code", { class: "command" }, `ibtally inspect ${node.guid}`), ".");
  }

  function details({ node, lines }, holder) {
    holder.append(keepNumbersWhole(el("div", { class: "end" },
      el("b", {}, node.description), el("code", {}, ` node GUID ${node.guid}`),
      describeParts(node, lines),
      el("p", {}, el("a", { href: addressOf(node) }, "Its links")))));
  }

  rows.sort((x, y) => x.node.order - y.node.order);
  addTable(document.getElementById("switches"), {
    rows, views: { Hardware: columns }, details, noun: "switch", placeholder: "Name, part, serial number or finding",
  });
}
