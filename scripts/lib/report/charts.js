// A step chart for each series of the history.
"use strict";

if (data.charts) {
  const HEIGHT = 150, LEFT = 72, TOP = 10, BOTTOM = HEIGHT - 22;
  const { times, series } = data.charts;
  const span = times.at(-1) - times[0];

  // A short history shows seconds, and a long one dates.
  function stamp(time) {
    const text = new Date(time * 1000).toISOString();
    return span < 600 ? text.slice(11, 19) : text.slice(5, 16).replace("T", " ");
  }

  function roundUp(peak) {
    const power = 10 ** Math.floor(Math.log10(peak || 1));
    return [1, 2, 4, 6, 8, 10].map((n) => n * power).find((n) => n >= peak) ?? peak;
  }

  // `say` is given the words for the step that has the keyboard or the pointer.
  function chart({ title, unit, values, bounds }, width, say) {
    const peak = Math.max(...values);
    const top = roundUp(peak);
    const x = (time) => LEFT + ((time - times[0]) / span) * (width - LEFT - 4);
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);

    let line = "", lowerBounds = "";
    const steps = values.map((value, i) => {
      const isKnown = value !== false;
      const from = x(times[i]), to = x(times[i + 1]), level = isKnown ? y(value) : TOP;
      const isJoined = i > 0 && values[i - 1] !== false && !bounds[i - 1];
      if (isKnown && bounds[i]) lowerBounds += `M${from} ${level}H${to}`;
      else if (isKnown) line += `${isJoined ? "L" : "M"}${from} ${level}H${to}`;

      const amount = isKnown ? (bounds[i] ? "at least " : "") + si(value, unit) : "not known";
      const words = `${stamp(times[i])} to ${stamp(times[i + 1])}: ${amount}`;
      const tell = () => say(words);
      // The whole column answers, so that a step of 0 can be reached too.
      return svg("g", { class: "column", role: "img", "aria-label": words, focusin: tell, pointerenter: tell },
        svg("rect", { class: "reach", x: from, y: TOP, width: to - from, height: BOTTOM - TOP }),
        svg("rect", { class: isKnown ? "step" : "gap", x: from, y: level, width: to - from, height: BOTTOM - level }));
    });
    walkByArrows([steps]);

    const scale = (top === 1 ? [0, top] : [0, top / 2, top]).flatMap((value) => [
      svg("path", { class: "rule", d: `M${LEFT} ${y(value)}H${width - 4}` }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, si(value, unit)),
    ]);
    const dates = ["start", "middle", "end"].map((anchor, i) => {
      const time = times[0] + (span * i) / 2;
      return svg("text", { x: x(time), y: HEIGHT - 5, "text-anchor": anchor }, stamp(time));
    });
    return svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": `${title}: up to ${si(peak, unit)}` },
      scale, steps, dates,
      svg("path", { class: "line", d: line }),
      svg("path", { class: "line", d: lowerBounds, "stroke-dasharray": "2 3" }));
  }

  // All are on the page before any is drawn, since their number decides their width.
  const figures = series.map(({ title }) => el("figure", {}, el("figcaption", {}, title), el("div"), el("p", { class: "hint" })));
  document.getElementById("history").append(el("div", { class: "charts" }, figures));
  figures.forEach((figure, i) => {
    const [, picture, readout] = figure.children;
    const say = (words) => { readout.textContent = words; };
    drawToFit(picture, (width) => picture.replaceChildren(chart(series[i], width, say)));
  });
}
