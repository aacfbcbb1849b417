// Shortens a node's name by leaving out the parts that most others have too. A host keeps its number to the last.
"use strict";

const shorten = (() => {
  const partsOf = (node) => node.name.split(/(?=[-_ ;:/.])/);

  // How many switches have each part in their names, and how many other nodes.
  const counts = [new Map(), new Map()];
  const countsFor = (node) => counts[Number(node.isSwitch)];
  for (const node of nodes) {
    for (const part of partsOf(node)) countsFor(node).set(part, (countsFor(node).get(part) ?? 0) + 1);
  }

  // A host's name ends at its domain or its adapter. On a small fabric those can be rarer than its number.
  function numbersOfHost(node, parts) {
    const end = parts.findIndex((part) => /^[ .]/.test(part));
    return parts.map((part, i) => !node.isSwitch && (end < 0 || i < end) && /\d/.test(part));
  }

  // Keeps as much as fits, up to the end of the last number.
  function cutToNumber(part, most) {
    const head = part.replace(/(\d)\D+$/, "$1");
    const tail = head === part ? "" : "…";
    const room = most - tail.length;
    if (head.length <= room) return head + tail;
    const number = head.match(/\d*$/)[0];
    return `…${head.slice(1 - room).replace(/^\d+(?=\D)/, "").padStart(number.length, number)}${tail}`;
  }

  return (node, most) => {
    if (node.name.length <= most) return node.name;
    const parts = partsOf(node);
    const sharedBy = parts.map((part) => countsFor(node).get(part));
    const isNumber = numbersOfHost(node, parts);
    const leastTellingFirst = [...parts.keys()].sort((a, b) => isNumber[a] - isNumber[b] || sharedBy[b] - sharedBy[a]);
    const last = parts[leastTellingFirst.pop()].replace(/^[-_ ;:/.]/, "");
    for (const i of leastTellingFirst) {
      parts[i] = "…";
      const name = parts.join("").replace(/…+[-_ ;:/.]?/g, "…");
      if (name.length <= most) return name;
    }
    return last.length <= most ? last : cutToNumber(last, most);
  };
})();
