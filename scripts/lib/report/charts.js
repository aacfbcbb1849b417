// A step chart for each series of the history.
"use strict";

if (data.charts) {
  const WIDTH = 580, HEIGHT = 150, LEFT = 72, TOP = 10, BOTTOM = HEIGHT - 22;
  const { times, series } = data.charts, span = times.at(-1) - times[0];
  const x = (time) => LEFT + ((time - times[0]) / span) * (WIDTH - LEFT - 4);
  const stamp = (time) => new Date(time * 1000).toISOString().slice(span < 600 ? 11 : 5, span < 600 ? 19 : 16).replace("T", " ");

  const chart = ({ title, unit, values, bounds }) => {
    const peak = Math.max(...values), power = 10 ** Math.floor(Math.log10(peak || 1));
    const top = [1, 2, 4, 6, 8, 10].map((n) => n * power).find((n) => n >= peak) ?? peak;
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
    let line = "", lowerBounds = "";
    const steps = values.map((value, i) => {
      const from = x(times[i]), to = x(times[i + 1]), level = value === false ? TOP : y(value);
      const joined = i > 0 && values[i - 1] !== false && !bounds[i - 1];
      if (value !== false && bounds[i]) lowerBounds += `M${from} ${level}H${to}`;
      else if (value !== false) line += `${joined ? "L" : "M"}${from} ${level}H${to}`;
      const atLeast = value !== false && bounds[i] ? "at least " : "";
      return svg("rect", { class: value === false ? "gap" : "step", x: from, y: level, width: to - from, height: BOTTOM - level },
        svg("title", {}, `${stamp(times[i])} to ${stamp(times[i + 1])}: ${atLeast}${si(known(value), unit)}`));
    });
    const scale = (top === 1 ? [0, top] : [0, top / 2, top]).flatMap((value) => [svg("path", { class: "rule", d: `M${LEFT} ${y(value)}H${WIDTH - 4}` }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, si(value, unit))]);
    const dates = ["start", "middle", "end"].map((anchor, i) => {
      const time = times[0] + (span * i) / 2;
      return svg("text", { x: x(time), y: HEIGHT - 5, "text-anchor": anchor }, stamp(time));
    });
    return el("figure", {}, el("figcaption", {}, title),
      svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}: up to ${si(peak, unit)}` }, scale, steps, svg("path", { class: "line", d: line }),
        svg("path", { class: "line", d: lowerBounds, "stroke-dasharray": "2 3" }), dates));
  };
  document.getElementById("history").append(el("div", { class: "charts" }, series.map(chart)));
}
