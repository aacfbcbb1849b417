// The table of links, with both ends' counters and past under each row.
"use strict";

(() => {
  const STATES = ["unknown", "Down", "Initialize", "Armed", "Active"];
  const DAMAGE = ["SymbolErrorCounter", "PortRcvErrors"];
  const place = (port) => port.node.order * 256 + (port.number ?? 0);
  const rank = (port) => (port.node.isSwitch ? 0 : 2e9) + (port.node.isGone ? 1e9 : 0) + place(port);

  // Joins the sums of a link's ends. One that was not read may have had more.
  function ofEnds(ends, sumAt, join = (a, b) => a + b) {
    const sums = ends.map(sumAt);
    if (!sums.some(Boolean)) return null;
    return { count: sums.map((sum) => sum?.count ?? 0).reduce((a, b) => join(a, b)), isBound: sums.some((sum) => !sum || sum.isBound) };
  }

  function linkOf(a) {
    const b = a.peer;
    const ends = b ? [a, b] : [a];
    const own = ends.flatMap((port) => port.findings);
    const link = {
      a, b, ends,
      errors: ofEnds(ends, (port) => port.errors),
      damage: ofEnds(ends, (port) => sumOf(totals, DAMAGE, port)),
      hasOwnFinding: own.length > 0,
      findings: [...new Set([...own, ...ends.flatMap((port) => port.node.findings)])],
      state: b && b.index !== null && (a.state === "Active" || a.index === null) ? b.state : a.state,
      text: () => textOf(link),
    };
    return link;
  }

  function textOf(link) {
    const ends = link.ends.flatMap((port) => [
      label(port), port.node.description, keyOf(port), `${port.guid}/${port.number}`, port.node.isGone ? "gone" : "",
      data.modules[keyOf(port)], countersText(totals, data.errors, port),
    ]);
    return [link.state, ...ends, ...link.findings.map(wordsOfFinding)].join(" ");
  }

  // A cable is listed once, from its switch.
  const isListed = (port) => (port.peer ? rank(port) <= rank(port.peer) : hasRow(port));
  const links = nodes.flatMap(allPorts).filter(isListed).map(linkOf);

  function endName(port) {
    const notes = [port.cage && `cage ${port.cage}`, port.node.isGone && "gone"].filter(Boolean);
    return [label(port), ...notes.map((note) => el("small", {}, ` (${note})`))];
  }

  // A node's finding is on all its links, which would bury the other findings.
  function findingOrder(link) {
    if (!link.findings.length) return null;
    const first = link.findings.reduce((a, b) => (a.number < b.number ? a : b));
    const isOneOfMany = !link.hasOwnFinding || (first.cables.length > 1 && !link.ends.includes(first.cables[0]));
    return first.number + (isOneOfMany ? findings.length : 0);
  }

  const number = (title, key, show) => column("number", title, key, show);
  const counted = (title, sumAt) => number(title, (link) => sumAt(link)?.count ?? null, (link) => {
    const sum = sumAt(link);
    return sum ? (sum.isBound ? "≥\u00a0" : "") + whole(sum.count) : "?";
  });
  const total = (title, counter, join) => counted(title, (link) => ofEnds(link.ends, (port) => sumOf(totals, [counter], port), join));

  // The larger of the two ends' values.
  function measured(title, valueAt, show, mayBeBound) {
    const key = (link) => larger(valueAt(link.a), link.b && valueAt(link.b));
    const isBound = (link) => mayBeBound && key(link) !== null && link.ends.some((port) => valueAt(port) === null);
    return number(title, key, (link) => (isBound(link) ? "≥\u00a0" : "") + show(key(link)));
  }

  const bytes = (port) => (port ? si(port.sent, rises ? "B/s" : "B") : "");
  const sinceOf = (link) => (link.findings.length ? Math.min(...link.findings.map(({ life }) => life.opened)) : null);
  const strikesOf = (link) => link.findings.reduce((most, { life }) => larger(most, life.strikes), null);

  const naming = [
    column("", "Findings", findingOrder, (l) => l.findings.map(findingTag)),
    column("wraps", "From", (l) => place(l.a), (l) => endName(l.a)),
    column("wraps", "To", (l) => l.b && place(l.b), (l) => (l.b ? endName(l.b) : "none")),
  ];
  const state = column("", "State", (l) => STATES.indexOf(l.state), (l) => l.state);
  const errors = counted("Errors", (l) => l.errors);
  const damage = counted("Record", (l) => l.damage);
  const latest = [
    ...naming, state, column("", "Rate", (l) => l.a.gbps, (l) => l.a.rate), errors, damage,
    number("Sent →", (l) => l.a.sent, (l) => bytes(l.a)),
    number("← Sent", (l) => l.b?.sent ?? null, (l) => bytes(l.b)),
  ];
  if (ports.some((port) => port.ber)) {
    latest.push(measured("Raw BER", (port) => port.ber?.[0] ?? null, errorRate));
    latest.push(measured("After FEC", (port) => port.ber?.[1] ?? null, errorRate));
  }
  if (rises) {
    latest.push(measured("Use", (port) => port.use, percent, true));
    latest.push(measured("Waits/packet", (port) => port.waits, si, true));
  }

  // Both ends count the same link-downs.
  const record = [
    ...naming,
    total("Symbol errors", "SymbolErrorCounter"),
    total("Damaged packets", "PortRcvErrors"),
    total("Link-downs", "LinkDownedCounter", Math.max),
    total("Discards", "PortXmitDiscards"),
    counted("All errors", (l) => ofEnds(l.ends, (port) => port.record)),
    measured("Uptime", (port) => valueIn(totals, "node_uptime", port) || null, duration),
  ];
  const views = {};
  if (findings.some((finding) => finding.life)) {
    views.Faults = [
      ...naming, state,
      column("wide", "Open since (UTC)", sinceOf, (l) => (sinceOf(l) ? utc(sinceOf(l)).slice(0, 16) : "")),
      number("Times struck", strikesOf, (l) => (l.findings.length ? whole(strikesOf(l)) : "")),
      errors, damage,
    ];
  }
  Object.assign(views, { Latest: latest, Totals: record });

  const ratesText = (rates) => ["raw", "after FEC", "symbol"].map((stage, i) => `${stage} ${errorRate(rates[i])}`).join(", ");

  function counterLines(port) {
    const errorsIn = (sweep) => (isRead(sweep, port) ? countersText(sweep, data.errors, port) || "none" : "not read");
    const uptime = valueIn(totals, "node_uptime", port);
    const waited = countersText(rises ?? totals, ["PortXmitWait"], port, rises ? "+" : "");
    const inWindow = ["raw_ber", "effective_ber", "symbol_ber"].map((name) => rises && valueIn(rises, name, port));
    const ended = data.ended[keyOf(port)], module = data.modules[keyOf(port)];
    return [
      rises && `Errors that rose: ${errorsIn(rises)}`,
      `Error totals${uptime ? `, in ${duration(uptime)} of uptime` : ""}: ${errorsIn(totals)}`,
      ended && `Of those, only what it has counted in ${ended.era} is judged.`,
      waited && `Waits: ${waited}${port.waits === null ? "" : `, ${si(port.waits)} for each packet sent`}`,
      port.ber && `Bit error rates: ${ratesText(port.ber)}`,
      inWindow.some((rate) => rate !== null) && `In the window alone: ${ratesText(inWindow)}`,
      module && `Module: ${module}`,
    ].filter(Boolean);
  }

  function describeEnd(port) {
    const { node } = port;
    const name = [node.description, port.number !== null && `port ${port.number}`, port.cage && `cage ${port.cage}`];
    const title = el("b", {}, name.filter(Boolean).join(", "));
    if (port.index === null) {
      const guid = node.guid.startsWith("0x") ? el("code", {}, ` node GUID ${node.guid}`) : null;
      return [title, guid, el("p", {}, node.isGone ? "It is not on the fabric." : "It was not read.")];
    }
    return [title, el("code", {}, ` port GUID ${port.guid}, LID ${port.lid}`), ...counterLines(port).map((line) => el("p", {}, line))];
  }

  function describePast(port, charts) {
    const past = data.pasts[keyOf(port)];
    if (!past) {
      return port.index === null ? [] : [el("p", { class: "hint" }, "The page has the past of only some cables. For this one, run ",
        el("code", { class: "command" }, `ibtally inspect ${keyOf(port)}`), ".")];
    }
    const lines = past.sentences.length || charts.length ? past.sentences : ["Nothing yet: the memory gets each hour once it is over."];
    return [el("h3", {}, "Its past ", el("span", { class: "hint" }, "Times are UTC. A dotted step is only a bound.")), ...lines.map((line) => el("p", {}, line)),
      el("div", { class: "charts" }, charts.map(({ figure }) => figure))];
  }

  // The charts of both ends cover the same time.
  function details(link, holder) {
    const pastCharts = link.ends.map((port) => data.pasts?.[keyOf(port)]?.charts ?? []);
    const steps = pastCharts.flat().flatMap((chart) => chart.steps);
    const frame = { start: Math.min(...steps.map(([from]) => from)), finish: Math.max(...steps.map(([, to]) => to)), height: 100 };
    const charts = pastCharts.map((own) => own.map((chart) => chartOf(chart, frame)));
    holder.append(...link.ends.map((port, i) => (
      keepNumbersWhole(el("div", { class: "end" }, describeEnd(port), data.pasts ? describePast(port, charts[i]) : [])))));
    for (const chart of charts.flat()) chart.draw();
  }

  const countOf = (sum) => sum?.count ?? 0;
  links.sort((x, y) => countOf(y.errors) - countOf(x.errors) || countOf(y.damage) - countOf(x.damage) || rank(x.a) - rank(y.a));
  const table = addTable(document.getElementById("links"), {
    rows: links, views, details, noun: "link", placeholder: "Name, cable, hostlist, rate, finding, symbol>100",
    ids: { search: "search", count: "count", previous: "previous", next: "next" },
  });

  // The table follows the page's address. After Back, the keyboard is where it was.
  let followed = null;
  function followAddress() {
    if (location.hash.startsWith(LINKS_OF)) {
      table.find(location.hash.slice(LINKS_OF.length));
    } else {
      followed?.focus({ preventScroll: true });
      followed = null;
    }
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
    name.replaceChildren(el("a", { href: finding.address }, [...name.childNodes]));
  }
})();
