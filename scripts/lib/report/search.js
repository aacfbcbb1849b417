// Turns what is typed into a test for a link.
"use strict";

const searchFor = (() => {
  // The words of a node's names. A host's full name also counts without its domain.
  function wordsOf(node) {
    node.words ??= `${node.name} ${node.description}`.toLowerCase().split(/[^\w.-]+/)
      .flatMap((word) => [word, word.split(".")[0]]);
    return node.words;
  }

  function textOf(link) {
    const ends = link.ends.flatMap((port) => (
      [label(port), port.node.description, port.module, `${port.node.guid}/${port.number}`, `${port.guid}/${port.number}`]));
    const said = link.findings.flatMap((finding) => (
      [finding.kind, finding.severity, ...[...finding.item.querySelectorAll("p")].map((p) => p.textContent)]));
    return [link.a.rate, link.a.rate.replace(" ", ""), link.state, ...ends, ...said, ""].join(" ").toLowerCase();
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
    return (word) => pattern.exec(word)?.slice(1).every((digits, i) => isInRanges(digits, ranges[i])) ?? false;
  }

  // A word that names nodes matches only those, so that node1 is not node10. Any other may be part of any text.
  function wordTest(word) {
    const tests = word.split(/,(?![^[]*\])/).filter(Boolean).map(hostTest);
    const named = new Set(nodes.filter((node) => wordsOf(node).some((name) => tests.some((test) => test(name)))));
    if (named.size) return (link) => link.ends.some((port) => named.has(port.node));
    const endsInPort = /\/\d+$/.test(word);
    const wanted = endsInPort ? `${word} ` : word;
    return (link) => (link.text ??= textOf(link)).includes(wanted);
  }

  return (typed) => {
    const tests = typed.toLowerCase().split(/\s+/).filter(Boolean).map(wordTest);
    return (link) => tests.every((test) => test(link));
  };
})();
