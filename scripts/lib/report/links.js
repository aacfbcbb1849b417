// The table of links. It draws one page of rows at a time, so its size does not matter.
"use strict";

(() => {
  const PAGE = 25;
  const STATES = ["unknown", "Down", "Initialize", "Armed", "Active"];
  const place = (port) => port.node.order * 256 + port.number;
  const rank = (port) => (port.node.isSwitch ? 0 : 1e9) + place(port);

  // A cable is listed once, from its switch. A port without one is listed if there is something to say of it.
  const isListed = (port) => (
    port.peer ? rank(port) <= rank(port.peer) : port.findings.length || port.errors || port.more);

  const links = ports.filter(isListed).map((a) => {
    const b = a.peer;
    const ends = b ? [a, b] : [a];
    const isRead = ends.some((port) => port.errors !== null);
    return {
      a, b, ends,
      use: larger(a.use, b?.use),
      waits: larger(a.waits, b?.waits),
      ber: [0, 1].map((stage) => larger(a.ber?.[stage] ?? null, b?.ber?.[stage])),
      errors: isRead ? (a.errors ?? 0) + (b?.errors ?? 0) : null,
      damage: ends.some((port) => port.damage !== null) ? (a.damage ?? 0) + (b?.damage ?? 0) : null,
      more: ends.some((port) => port.more || port.errors === null),
      findings: [...a.findings, ...ends.flatMap((port) => port.node.findings)],
      state: b && a.state === "Active" ? b.state : a.state,
    };
  });

  const bytes = (port) => (port ? si(port.sent, data.rates ? "B/s" : "B") : "");
  const errorRate = (value) => (value === null ? "?" : String(value && value.toExponential(1)));
  const errorCount = (link) => (link.errors === null ? "?" : (link.more ? "≥ " : "") + link.errors.toLocaleString("en"));

  function atLeast(link, field, show) {
    const isBound = link[field] !== null && link.ends.some((port) => port[field] === null);
    return (isBound ? "≥ " : "") + show(link[field]);
  }

  // A node's finding is on all its links, which would bury the other findings.
  function findingOrder(link) {
    if (!link.findings.length) return null;
    return link.findings[0].number + (link.a.findings.length ? 0 : findings.length);
  }

  const column = (style) => (title, key, show) => ({ title, key, show, style });
  const [wrapping, plain, number] = ["wraps", "", "number"].map(column);
  const columns = [
    wrapping("Findings", findingOrder, (l) => l.findings.flatMap((finding) => [badge(finding), `${finding.kind} `])),
    wrapping("From", (l) => place(l.a), (l) => label(l.a)),
    wrapping("To", (l) => l.b && place(l.b), (l) => (l.b ? label(l.b) : "none")),
    plain("State", (l) => STATES.indexOf(l.state), (l) => l.state),
    plain("Rate", (l) => l.a.gbps, (l) => l.a.rate),
    number("Errors", (l) => l.errors, errorCount),
    number("Record", (l) => l.damage, (l) => atLeast(l, "damage", (count) => count?.toLocaleString("en") ?? "?")),
    number("Sent →", (l) => l.a.sent, (l) => bytes(l.a)),
    number("← Sent", (l) => l.b?.sent ?? null, (l) => bytes(l.b)),
  ];
  if (ports.some((port) => port.ber)) {
    columns.push(number("Raw BER", (l) => l.ber[0], (l) => errorRate(l.ber[0])));
    columns.push(number("After FEC", (l) => l.ber[1], (l) => errorRate(l.ber[1])));
  }
  if (data.rates) {
    columns.push(number("Use", (l) => l.use, (l) => atLeast(l, "use", percent)));
    columns.push(number("Waits/packet", (l) => l.waits, (l) => atLeast(l, "waits", si)));
  }

  let matches = links, sorted = null, direction = 1, start = 0;
  const body = el("tbody");
  const count = el("span", { id: "count", role: "status" });
  const search = el("input", {
    id: "search", type: "search", "aria-label": "Search the links", input: filter,
    placeholder: "Name, hostlist, GUID, rate, state or finding",
  });
  const turn = (title, step) => el("button", { id: title.toLowerCase(), click: () => { start += step; draw(); } }, title);
  const previous = turn("Previous", -PAGE), next = turn("Next", PAGE);
  const headings = columns.map(({ title, style }, i) => (
    el("th", { class: style, scope: "col" }, el("button", { click: () => sort(i) }, title))));

  function describeEnd(port) {
    const lines = [];
    if (data.rates) lines.push(`Errors that rose: ${port.errors === null ? "not read" : port.rose || "none"}`);
    lines.push(`Error totals: ${port.totals === null ? "not read" : port.totals || "none"}`);
    if (port.waited) {
      const perPacket = port.waits === null ? "" : `, ${si(port.waits)} for each packet sent`;
      lines.push(`Waits: ${port.waited}${perPacket}`);
    }
    if (port.ber) {
      const [raw, effective, symbol] = port.ber.map(errorRate);
      lines.push(`Bit error rates: raw ${raw}, after FEC ${effective}, symbol ${symbol}`);
    }
    if (port.module) lines.push(`Module: ${port.module}`);
    return el("div", { class: "end" },
      el("b", {}, `${port.node.description}, port ${port.number}`),
      el("code", {}, ` port GUID ${port.guid}, LID ${port.lid}`),
      lines.map((line) => el("p", {}, line)));
  }

  function details(link) {
    const ends = el("div", { class: "ends" }, link.ends.map(describeEnd));
    return el("tr", { class: "details" }, el("td", { colspan: columns.length }, ends));
  }

  function row(link) {
    let opened = null;
    const toggle = () => {
      if (opened?.isConnected) opened.remove();
      else tr.after(opened = details(link));
    };
    const cells = columns.map(({ style, show }) => el("td", { class: style }, show(link)));
    const tr = el("tr", { click: toggle, keydown: (event) => event.key === "Enter" && toggle() }, cells);
    return tr;
  }

  function draw() {
    const end = Math.min(start + PAGE, matches.length);
    const rows = matches.slice(start, end).map(row);
    body.replaceChildren(...rows);
    walkByArrows(rows.map((tr) => [tr]));
    count.textContent = end ? `${start + 1} to ${end} of ${matches.length}` : "No link matches";
    previous.disabled = start === 0;
    next.disabled = end === matches.length;
    if (matches.length === 1) rows[0].click();
  }

  function filter() {
    matches = links.filter(searchFor(search.value));
    start = 0;
    draw();
  }

  // Numbers start with the largest, and what is not known always comes last.
  function sort(i) {
    const { key, style } = columns[i];
    const firstDirection = style === "number" ? -1 : 1;
    direction = sorted === i ? -direction : firstDirection;
    sorted = i;
    links.sort((x, y) => (key(x) === null) - (key(y) === null) || direction * (key(x) - key(y)));
    for (const heading of headings) heading.setAttribute("aria-sort", "none");
    headings[i].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    filter();
  }

  const section = document.getElementById("links");
  const table = el("table", {}, el("thead", {}, el("tr", {}, headings)), body);
  section.append(el("div", { class: "controls" }, search, count, previous, next), el("div", { class: "scroll" }, table));
  links.sort((x, y) => y.errors - x.errors || y.damage - x.damage || rank(x.a) - rank(y.a));
  sort(0);

  // The table follows the page's address. After Back, the keyboard is where it was.
  let followed = null;
  function followAddress() {
    if (!location.hash.startsWith(LINKS_OF)) {
      followed?.focus({ preventScroll: true });
      followed = null;
      return;
    }
    search.value = location.hash.slice(LINKS_OF.length);
    filter();
    section.scrollIntoView();
    body.firstChild?.focus({ preventScroll: true });
  }
  window.addEventListener("hashchange", followAddress);
  window.addEventListener("load", followAddress);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link) return;
    const address = link.getAttribute("href");
    followed = address.startsWith(LINKS_OF) ? link : null;
    if (followed && address === location.hash) followAddress(); // the browser sees no change
  });

  // A finding's place is a link only if the table has something to show for it.
  for (const finding of new Set(links.flatMap((link) => link.findings))) {
    const name = finding.item.querySelector(".place");
    name.replaceChildren(el("a", { href: addressOf(finding.node, finding.port) }, name.textContent));
  }
})();
