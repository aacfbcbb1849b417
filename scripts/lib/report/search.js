// Turns what is typed into a test for a row, which has `ends`, `findings` and `text()`.
// A space means "and", a comma "or", and <-> joins the two ends of a cable.
"use strict";

const searchFor = (() => {
  const SPEED = "(?:[sdqfehnx]dr|fdr10)";
  const RATE = new RegExp(`^(\\d+x)?(${SPEED})?$`);
  const MOST_WORDS_OF_A_NAME = 12;

  // What has spaces or commas in it, and is one word all the same. A cage after its port says nothing new.
  const REWRITES = [
    [/(\/\d+)\s*\(cage [\d/]+\)/g, "$1"],
    [/\(?cage (\d+(?:\/\d+)+)\)?/g, "$1"],
    [/\s*\(gone\)/g, ""],
    [/(\/\d+)\s+to\s+(?=.*\/\d)/g, "$1 <-> "],
    [/\s*(<->|↔)\s*/g, " <-> "],
    [new RegExp(`\\b(\\d+x)\\s+(${SPEED})\\b`, "g"), "$1$2"],
    [/(\d)\s*gb\/s\b/g, "$1gb/s"],
    [/([a-z])\s*(>=?|=)\s*(?=\d)/g, "$1$2"],
    [/(?<=^|[\s>=])\d{1,3}(,\d{3})+(?=$|\s)/g, (number) => number.replaceAll(",", "")],
  ];

  // A node's whole names, its GUIDs, and the words of its names. A host's full name also counts without its domain.
  function namesOf(node) {
    if (!node.names) {
      const whole = [node.name, node.description].map((name) => name.toLowerCase().trim().replace(/\s+/g, " "));
      const words = whole.join(" ").split(/[^\w.-]+/).flatMap((word) => [word, word.split(".")[0]]);
      node.names = [...new Set([...whole, ...words, node.guid, ...allPorts(node).map((port) => port.guid)])];
    }
    return node.names;
  }

  let allNames = null;
  function isName(text) {
    allNames ??= new Set(nodes.flatMap(namesOf));
    return allNames.has(text);
  }

  // Says whether digits such as 07 are in ranges such as 01-08,12.
  const isInRanges = (digits, ranges) => ranges.split(",").some((range) => {
    const [first, last = first] = range.split("-");
    const number = Number(digits);
    return number >= Number(first) && number <= Number(last) && digits === String(number).padStart(first.length, "0");
  });

  // A test for the names in one item of a hostlist, such as gpu[01-08]. No list is made, so no range is too long.
  function hostTest(item) {
    const pieces = item.split(/[[\]]/);
    const ranges = pieces.filter((_, i) => i % 2 === 1);
    const literals = pieces.filter((_, i) => i % 2 === 0).map((text) => text.replace(/\W/g, "\\$&"));
    const pattern = new RegExp(`^${literals.join("(\\d+)")}$`);
    return (name) => name === item || (pattern.exec(name)?.slice(1).every((digits, i) => isInRanges(digits, ranges[i])) ?? false);
  }

  function nodesNamed(item) {
    const test = hostTest(item);
    return new Set(nodes.filter((node) => namesOf(node).some(test)));
  }

  // A cage label may be given without its chip, as 17/2 for 1/17/2.
  const hasCage = (port, cage) => port.cage === cage || port.cage === `1/${cage}`;

  // A word that names nodes matches only those, so that node1 is not node10. It may go on with a port or a cage.
  function endTest(word) {
    if (/^\d+(\/\d+)+$/.test(word)) return (port) => hasCage(port, word);
    const [, name, place] = word.match(/^(.+?)[/ ](\d+(?:\/\d+)*)$/) ?? [];
    const whole = nodesNamed(word);
    if (whole.size) return (port) => whole.has(port.node);
    const named = name ? nodesNamed(name) : whole;
    if (!named.size) return null;
    return (port) => named.has(port.node) && (String(port.number) === place || hasCage(port, place));
  }

  // A rate matches the link's own, and not what a finding says that it should be.
  function rateTest(word) {
    if (/^[\d.]+gb\/s$/.test(word)) return (port) => port.gbps !== null && Math.round(port.gbps) === Math.round(parseFloat(word));
    const [isRate, width, speed] = word.match(RATE) ?? [];
    if (!isRate) return null;
    return (port) => {
      const [ownWidth, ownSpeed] = port.rate.toLowerCase().split(" ");
      return (!width || width === ownWidth) && (!speed || speed === ownSpeed);
    };
  }

  // Compares an end's totals, as in symbol>1000. Any part of a counter's name will do.
  function totalTest(word) {
    const [, part, sign, limit] = word.match(/^([a-z]+)(>=?|=)(\d+(?:\.\d+)?(?:e\d+)?)$/) ?? [];
    const counters = part ? data.errors.filter((name) => name.toLowerCase().includes(part)) : [];
    if (!counters.length) return null;
    const passes = (count) => (sign.includes(">") && count > Number(limit)) || (sign.includes("=") && count === Number(limit));
    return (port) => counters.some((name) => passes(sumOf(totals, [name], port)?.count));
  }

  function wordTest(word) {
    const numbered = word.match(/^finding:(\d+)$/);
    if (numbered) return (row) => row.findings.includes(findings[numbered[1] - 1]);
    const test = rateTest(word) ?? totalTest(word) ?? endTest(word) ?? (word.endsWith(".") ? endTest(word.slice(0, -1)) : null);
    if (test) return (row) => row.ends.some(test);
    const wanted = /\/\d+$/.test(word) ? `${word} ` : word;
    return (row) => (row.searched ??= `${row.text()} `.toLowerCase()).includes(wanted);
  }

  // Takes the longest name, with its port if it has one, that some words start with. Otherwise it takes one word.
  function takeWord(words) {
    for (let count = Math.min(words.length, MOST_WORDS_OF_A_NAME); count > 1; count--) {
      const text = words.slice(0, count).join(" ").replaceAll(" ,", ",");
      if (isName(text) || isName(text.replace(/(\/\d+)+\.?$| \d+(\/\d+)+$/, ""))) {
        words.splice(0, count);
        return text;
      }
    }
    return words.shift();
  }

  // Gives the terms that must all hold. Each is a list of choices, and each choice has one or two ends.
  function parse(typed) {
    const text = REWRITES.reduce((sofar, [pattern, better]) => sofar.replace(pattern, better), typed.toLowerCase());
    const words = text.match(/,|(?:\[[\d,-]*\]|[^\s,])+/g) ?? [];
    const terms = [];
    let joint = null;
    while (words.length) {
      const word = takeWord(words);
      if (word === "," || word === "<->") {
        joint = terms.length ? word : null;
        continue;
      }
      if (joint === "<->") terms.at(-1).at(-1).push(word);
      else if (joint) terms.at(-1).push([word]);
      else terms.push([[word]]);
      joint = null;
    }
    return terms;
  }

  return (typed) => {
    const terms = parse(typed).map((choices) => choices.map((words) => words.map(wordTest)));
    return (row) => terms.every((choices) => choices.some((tests) => tests.every((test) => test(row))));
  };
})();
