// The table of links. It draws one page of rows at a time, so its size does not matter.
"use strict";

const showLinks = (() => {
  const PAGE = 25;
  const rank = (port) => (port.node.isSwitch ? 0 : 1e9) + port.node.order * 256 + port.number;
  const isListed = (port) => (port.peer ? rank(port) <= rank(port.peer) : port.findings.length || port.errors || port.more);
  const links = ports.filter(isListed).map((a) => {
    const ends = a.peer ? [a, a.peer] : [a], b = a.peer;
    const isRead = ends.some((port) => port.errors !== null);
    return {
      a, b, ends, use: larger(a.use, b?.use), waits: larger(a.waits, b?.waits),
      ber: [0, 1].map((stage) => larger(a.ber?.[stage] ?? null, b?.ber?.[stage])),
      errors: isRead ? (a.errors ?? 0) + (b?.errors ?? 0) : null,
      more: ends.some((port) => port.more || port.errors === null),
      findings: [...a.findings, ...ends.flatMap((port) => port.node.findings)],
      state: b && a.state === "Active" ? b.state : a.state,
    };
  });

  const text = (link) => link.text ??= [link.a.rate, link.state, ...link.findings.map((f) => f.kind),
    ...link.ends.flatMap((p) => [label(p), p.node.description, p.module, `${p.node.guid}/${p.number}`, `${p.guid}/${p.number}`])].join(" ").toLowerCase() + " ";
  const bytes = (port) => (port ? si(port.sent, data.rates ? "B/s" : "B") : "");
  const atLeast = (link, field, show) => (link[field] !== null && link.ends.some((port) => port[field] === null) ? "≥ " : "") + show(link[field]);
  // A node's finding is on all its links, which would bury the other findings.
  const findingOrder = (link) => (link.findings.length ? link.findings[0].number + (link.a.findings.length ? 0 : findings.length) : null);
  const number = (title, key, show) => ({ title, key, show, isNumber: true });
  const columns = [
    { title: "Findings", key: findingOrder, show: (l) => l.findings.flatMap((f) => [badge(f), `${f.kind} `]) },
    { title: "From", key: (l) => l.a.node.order * 256 + l.a.number, show: (l) => label(l.a) },
    { title: "To", key: (l) => l.b && l.b.node.order * 256 + l.b.number, show: (l) => (l.b ? label(l.b) : "none") },
    { title: "State", key: (l) => ["unknown", "Down", "Initialize", "Armed", "Active"].indexOf(l.state), show: (l) => l.state },
    { title: "Rate", key: (l) => l.a.gbps, show: (l) => l.a.rate },
    number("Errors", (l) => l.errors, (l) => (l.more && l.errors !== null ? "≥ " : "") + (l.errors?.toLocaleString("en") ?? "?")),
    number("Sent →", (l) => l.a.sent, (l) => bytes(l.a)),
    number("← Sent", (l) => l.b?.sent ?? null, (l) => bytes(l.b)),
  ];
  const rate = (value) => (value === null ? "?" : value && value.toExponential(1));
  if (ports.some((port) => port.ber)) {
    columns.push(...["Raw BER", "After FEC"].map((title, stage) => number(title, (l) => l.ber[stage], (l) => String(rate(l.ber[stage])))));
  }
  if (data.rates) {
    columns.push(number("Use", (l) => l.use, (l) => atLeast(l, "use", percent)), number("Waits/packet", (l) => l.waits, (l) => atLeast(l, "waits", si)));
  }

  let matches = links, sorted = null, direction = 1, start = 0;
  const body = el("tbody"), count = el("span", { id: "count", role: "status" });
  const search = el("input", { id: "search", type: "search", "aria-label": "Search the links", placeholder: "Name, GUID, rate, state or finding", input: filter });
  const turn = (title, step) => el("button", { id: title.toLowerCase(), click: () => { start += step; draw(); } }, title);
  const previous = turn("Previous", -PAGE), next = turn("Next", PAGE);
  const headings = columns.map((column, i) => el("th", { class: column.isNumber ? "number" : "", scope: "col" }, el("button", { click: () => sort(i) }, column.title)));

  function details(link) {
    const end = (port) => el("div", {},
      el("b", {}, `${port.node.description}, port ${port.number}`), el("code", {}, ` port GUID ${port.guid}, LID ${port.lid}`),
      data.rates ? el("p", {}, `Errors that rose: ${port.errors === null ? "not read" : port.rose || "none"}`) : null,
      el("p", {}, `Error totals: ${port.totals === null ? "not read" : port.totals || "none"}`),
      port.ber && el("p", {}, `Bit error rates: raw ${rate(port.ber[0])}, after FEC ${rate(port.ber[1])}, symbol ${rate(port.ber[2])}`),
      port.module && el("p", {}, `Module: ${port.module}`));
    return el("tr", { class: "details" }, el("td", { colspan: columns.length }, link.ends.map(end)));
  }

  function row(link) {
    let opened = null;
    const toggle = () => {
      if (opened?.isConnected) opened.remove();
      else tr.after(opened = details(link));
    };
    const tr = el("tr", { tabindex: 0, click: toggle, keydown: (event) => event.key === "Enter" && toggle() },
      columns.map((column) => el("td", { class: column.isNumber ? "number" : "" }, column.show(link))));
    return tr;
  }

  function draw() {
    const end = Math.min(start + PAGE, matches.length);
    body.replaceChildren(...matches.slice(start, end).map(row));
    count.textContent = end ? `${start + 1} to ${end} of ${matches.length}` : "No link matches";
    previous.disabled = start === 0;
    next.disabled = end === matches.length;
    if (matches.length === 1) body.firstChild.click();
  }

  // Every word must match, and one that ends in a port's number matches only that port.
  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).map((word) => (/\/\d+$/.test(word) ? `${word} ` : word));
    matches = search.value ? links.filter((link) => words.every((word) => text(link).includes(word))) : links;
    start = 0;
    draw();
  }

  // Numbers start with the largest, and what is not known always comes last.
  function sort(i) {
    const { key, isNumber } = columns[i];
    direction = sorted === i ? -direction : isNumber ? -1 : 1;
    sorted = i;
    links.sort((x, y) => (key(x) === null) - (key(y) === null) || direction * (key(x) - key(y)));
    headings.forEach((th, j) => th.setAttribute("aria-sort", j !== i ? "none" : direction > 0 ? "ascending" : "descending"));
    filter();
  }

  const section = document.getElementById("links");
  section.append(el("div", { class: "controls" }, search, count, previous, next),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, headings)), body)));
  links.sort((x, y) => y.errors - x.errors || rank(x.a) - rank(y.a));
  sort(0);

  // Narrows the table to one node, or to one of its ports.
  return (node, port) => {
    search.value = port ? `${node.guid}/${port.number}` : node.guid;
    filter();
    section.scrollIntoView();
  };
})();

for (const item of document.querySelectorAll("[data-finding]")) {
  const { node, port } = findings[item.dataset.finding], place = item.querySelector("a");
  if (node) place.addEventListener("click", () => showLinks(node, port));
  else place.removeAttribute("href");
}
