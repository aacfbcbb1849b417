// A table that can be searched and sorted. It draws one page of rows at a time, so its size does not matter.
"use strict";

// `key` gives a number or a text to sort by, or null if that is not known. A style of "number" sorts the largest first.
const column = (style, title, key, show) => ({ style, title, key, show });

// `views` are lists of columns by title, `details` gives what a click on a row opens, and `ids` names the controls.
function addTable(section, { rows, views, details, noun, placeholder, ids = {} }) {
  const PAGE = 25;
  const titles = Object.keys(views);
  let columns = views[titles[0]], matches = rows, sorted = null, direction = 1, start = 0;

  const named = (role) => (ids[role] ? { id: ids[role] } : {});
  const headings = el("tr"), body = el("tbody");
  const table = el("table", {}, el("thead", {}, headings), body);
  const frame = el("div", { class: "scroll" }, table);
  const count = el("span", { ...named("count"), role: "status" });
  const search = el("input", { ...named("search"), type: "search", "aria-label": `Search for a ${noun}`, placeholder, input: filter });
  const turn = (title, step) => el("button", { ...named(title.toLowerCase()), click: () => { start += step; draw(); } }, title);
  const previous = turn("Previous", -PAGE), next = turn("Next", PAGE);
  const tabs = titles.length > 1 ? titles.map((title) => el("button", { class: "view", click: () => show(title) }, title)) : [];

  function drawRow(row) {
    let opened = null;
    const toggle = () => {
      if (opened?.isConnected) return opened.remove();
      const place = el("div", { class: "ends" });
      tr.after(opened = el("tr", { class: "details" }, el("td", { colspan: columns.length }, place)));
      return details(row, place);
    };
    const cells = columns.map(({ style, title, show: text }) => keepNumbersWhole(el("td", { class: style, "data-title": title }, text(row))));
    const tr = el("tr", { click: toggle, keydown: (event) => event.key === "Enter" && toggle() }, cells);
    return tr;
  }

  function fit() {
    table.classList.remove("cards");
    table.classList.toggle("cards", table.scrollWidth > frame.clientWidth);
  }

  function draw() {
    const end = Math.min(start + PAGE, matches.length);
    const drawn = matches.slice(start, end).map(drawRow);
    body.replaceChildren(...drawn);
    walkByArrows(drawn.map((tr) => [tr]));
    count.textContent = end ? `${start + 1} to ${end} of ${matches.length}` : `No ${noun} matches`;
    previous.disabled = start === 0;
    next.disabled = end === matches.length;
    fit();
    if (matches.length === 1) drawn[0].click();
  }

  function filter() {
    matches = rows.filter(searchFor(search.value));
    start = 0;
    draw();
  }

  function markSorted() {
    const order = direction > 0 ? "ascending" : "descending";
    columns.forEach((one, i) => headings.children[i].setAttribute("aria-sort", one === sorted ? order : "none"));
  }

  // What is not known always comes last.
  function sort(chosen) {
    const firstDirection = chosen.style.includes("number") ? -1 : 1;
    direction = sorted === chosen ? -direction : firstDirection;
    sorted = chosen;
    const compare = (a, b) => (typeof a === "string" ? collate(a, b) : a - b);
    for (const row of rows) row.key = chosen.key(row);
    rows.sort((x, y) => (x.key === null) - (y.key === null) || direction * compare(x.key, y.key));
    markSorted();
    filter();
  }

  function show(title) {
    columns = views[title];
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", titles[i] === title));
    headings.replaceChildren(...columns.map((one) => (
      el("th", { class: one.style, scope: "col" }, el("button", { click: () => sort(one) }, one.title)))));
    markSorted();
    draw();
  }

  section.append(el("div", { class: "controls" }, tabs, search, count, previous, next), frame);
  show(titles[0]);
  sort(columns[0]);
  drawToFit(frame, fit);

  return {
    find(text) {
      search.value = text;
      filter();
      section.scrollIntoView();
      body.firstChild?.focus({ preventScroll: true });
    },
  };
}
