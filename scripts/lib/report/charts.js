// Step charts: those of the history, and those of a cable's past.
"use strict";

// Gives a figure for a chart, whose steps are [from, to, value, isBound], and a function that draws it once it has a width.
const chartOf = (() => {
  const LEFT = 72, TOP = 10;

  function roundUp(peak) {
    const power = 10 ** Math.floor(Math.log10(peak || 1));
    return [1, 2, 4, 6, 8, 10].map((n) => n * power).find((n) => n >= peak) ?? peak;
  }

  // An amount is drawn from 0. A level, such as a temperature, is drawn around its values.
  function scaleOf({ steps, unit = "", least_span: leastSpan, is_exponent: isExponent }) {
    const values = steps.map(([, , value]) => value).filter((value) => value !== false);
    const peak = Math.max(...values, leastSpan ? -Infinity : 0);
    if (!leastSpan) {
      const top = roundUp(peak);
      return { peak, ticks: top === 1 ? [0, top] : [0, top / 2, top], show: (value) => si(value, unit) };
    }
    const bottom = Math.floor(Math.min(...values));
    const half = Math.ceil(Math.max(peak - bottom, leastSpan) / 2);
    const show = isExponent ? (value) => errorRate(10 ** value).replace(".0e", "e") : (value) => String(Number(value.toFixed(1)));
    return { peak, ticks: [bottom, bottom + half, bottom + 2 * half], show };
  }

  // `say` is given the words for the step that has the keyboard or the pointer.
  function draw(chart, { start, finish, height }, width, say) {
    const { peak, ticks, show } = scaleOf(chart);
    const span = finish - start, floor = height - 22;
    const x = (time) => LEFT + ((time - start) / span) * (width - LEFT - 4);
    const y = (value) => floor - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (floor - TOP);
    // A short time shows seconds, and a long one dates.
    const stamp = (time) => (span < 600 ? utc(time).slice(11, 19) : utc(time).slice(5, 16));

    const bound = chart.least_span ? "at most " : "at least ";
    let line = "", bounds = "", reached = null;
    const steps = chart.steps.map(([since, until, value, isBound]) => {
      const isKnown = value !== false;
      const from = x(since), to = x(until), level = isKnown ? y(value) : TOP;
      const isJoined = reached !== null && since - reached < (until - since) / 2;
      reached = isKnown && !isBound ? until : null;
      if (isKnown && isBound) bounds += `M${from} ${level}H${to}`;
      else if (isKnown) line += `${isJoined ? "L" : "M"}${from} ${level}H${to}`;

      const amount = isKnown ? (isBound ? bound : "") + show(value) : "not known";
      const words = `${stamp(since)} to ${stamp(until)}: ${amount}`;
      const tell = () => say(words);
      const style = isKnown && !chart.least_span ? "step" : "gap";
      // The whole column answers, so that a step of 0 can be reached too.
      return svg("g", { class: "column", role: "img", "aria-label": words, focusin: tell, pointerenter: tell },
        svg("rect", { class: "reach", x: from, y: TOP, width: to - from, height: floor - TOP }),
        svg("rect", { class: style, x: from, y: level, width: to - from, height: floor - level }));
    });
    walkByArrows([steps]);

    const scale = ticks.flatMap((value) => [
      svg("path", { class: "rule", d: `M${LEFT} ${y(value)}H${width - 4}` }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, show(value)),
    ]);
    const anchors = width < 360 ? ["start", "end"] : ["start", "middle", "end"];
    const dates = anchors.map((anchor, i) => {
      const time = start + (span * i) / (anchors.length - 1);
      return svg("text", { x: x(time), y: height - 5, "text-anchor": anchor }, stamp(time));
    });
    return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `${chart.title}: up to ${show(peak)}` },
      scale, steps, dates,
      svg("path", { class: "line", d: line }),
      svg("path", { class: "line", d: bounds, "stroke-dasharray": "2 3" }));
  }

  return (chart, frame) => {
    const picture = el("div"), readout = el("p", { class: "hint" });
    const say = (words) => { readout.textContent = words; };
    return {
      figure: el("figure", {}, el("figcaption", {}, chart.title), picture, readout),
      draw: () => drawToFit(picture, (width) => picture.replaceChildren(draw(chart, frame, width, say))),
    };
  };
})();

if (data.charts) {
  const { times, series } = data.charts;
  const frame = { start: times[0], finish: times.at(-1), height: 150 };
  const charts = series.map(({ title, unit, values, bounds }) => (
    chartOf({ title, unit, steps: values.map((value, i) => [times[i], times[i + 1], value, bounds[i]]) }, frame)));
  // All are on the page before any is drawn, since their number decides their width.
  document.getElementById("history").append(el("div", { class: "charts" }, charts.map(({ figure }) => figure)));
  for (const chart of charts) chart.draw();
}
