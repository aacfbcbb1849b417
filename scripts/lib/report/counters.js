// What the ports have counted. A cell of a column is a number, null if there is none, or { state, least } if it is in doubt.
"use strict";

const totals = columnsOf("totals");
const rises = columnsOf("rises"); // null if there is only one reading

const isRead = (sweep, port) => port.index !== null && sweep.seconds[port.index] !== null;
const cellOf = (sweep, name, port) => (port.index === null ? null : sweep[name][port.index]);

// Gives a value that can be believed, or null.
function valueIn(sweep, name, port) {
  const cell = cellOf(sweep, name, port);
  return typeof cell === "number" ? cell : null;
}

// Adds up some counters of a port. `isBound` says that there may have been more.
function sumOf(sweep, names, port) {
  if (!isRead(sweep, port)) return null;
  let count = 0, isBound = false, hasAny = false;
  for (const name of names) {
    const cell = sweep[name][port.index];
    if (cell === null) continue;
    hasAny = true;
    count += cell.state ? cell.least : cell;
    isBound ||= Boolean(cell.state);
  }
  return hasAny ? { count, isBound } : null;
}

// Names those of some counters that are above 0 or in doubt.
function countersText(sweep, names, port, sign = "") {
  return names.flatMap((name) => {
    const cell = cellOf(sweep, name, port);
    if (cell?.state) return `${name} ${cell.state}${cell.least ? ` (at least ${cell.least})` : ""}`;
    return cell ? `${name} ${sign}${Number.isSafeInteger(cell) ? cell : whole(cell)}` : [];
  }).join(", ");
}

(() => {
  const BYTES_OF_A_WORD = 4;
  const STAGES = [
    ["raw_ber", "phy_corrected_bits"], ["effective_ber", "phy_effective_errors"], ["symbol_ber", "phy_symbol_errors"],
  ];
  const earlier = columnsOf("earlier");

  // The device's own mean has one digit, and stays right when the count of bits wraps.
  function meanOf(port, [gauge, counter]) {
    const rough = valueIn(totals, gauge, port), errors = valueIn(totals, counter, port);
    const bits = valueIn(totals, "phy_received_bits", port);
    const exact = errors !== null && bits ? errors / bits : null;
    return exact !== null && (rough === null || (exact < 2 * rough && rough < 2 * exact)) ? exact : rough;
  }

  // The means of the record, or the window's rates where those are higher and rest on more than a few bursts.
  // That is the choice of ber.shown, which a test compares with this.
  function bitErrorRates(port) {
    const hasMeans = !cellOf(totals, "phy_received_bits", port)?.state;
    const sinceMark = data.ended[keyOf(port)]?.means;
    const rates = STAGES.map(([gauge, counter], i) => {
      const mean = sinceMark ? known(sinceMark[i]) : hasMeans ? meanOf(port, STAGES[i]) : null;
      const errors = rises && valueIn(rises, counter, port);
      const now = errors === null ? null : valueIn(rises, gauge, port);
      const isTelling = now !== null && errors >= data.telling[i] && now > mean;
      return isTelling || mean === null ? now : mean;
    });
    return rates.some((rate) => rate !== null) ? rates : null;
  }

  function measureTraffic(port) {
    const words = valueIn(rises ?? totals, "PortXmitData", port);
    const seconds = rises ? cellOf(rises, "seconds", port) : 1;
    if (words !== null) port.sent = (words * BYTES_OF_A_WORD) / seconds;
    if (!rises) return;

    const hasSteadyRate = port.gbps && (earlier?.gbps[port.index] ?? port.gbps) === port.gbps;
    if (port.sent !== null && hasSteadyRate) port.use = port.sent / ((port.gbps * 1e9) / 8);
    const packets = valueIn(rises, "PortXmitPkts", port), waits = valueIn(rises, "PortXmitWait", port);
    if (packets !== null && waits !== null) port.waits = waits / Math.max(packets, seconds);
  }

  for (const port of ports) {
    port.record = sumOf(totals, data.errors, port);
    port.errors = rises ? sumOf(rises, data.errors, port) : port.record;
    port.ber = bitErrorRates(port);
    measureTraffic(port);
  }
})();
