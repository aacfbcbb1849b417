// Shortens a node's name by leaving out the parts that most others have too.
"use strict";

const shorten = (() => {
  const partsOf = (node) => node.name.split(/(?=[-_ ;:/.])/);

  // How many switches have each part in their names, and how many other nodes.
  const counts = [new Map(), new Map()];
  const countsFor = (node) => counts[Number(node.isSwitch)];
  for (const node of nodes) {
    for (const part of partsOf(node)) countsFor(node).set(part, (countsFor(node).get(part) ?? 0) + 1);
  }

  return (node, most) => {
    if (node.name.length <= most) return node.name;
    const parts = partsOf(node);
    const sharedBy = parts.map((part) => countsFor(node).get(part));
    const commonestFirst = [...parts.keys()].sort((a, b) => sharedBy[b] - sharedBy[a]);
    let name = node.name;
    for (const i of commonestFirst.slice(0, -1)) {
      parts[i] = "…";
      name = parts.join("").replace(/…+[-_ ;:/.]?/g, "…");
      if (name.length <= most) return name;
    }
    // One part is left, and its number is usually at its end.
    name = name.replaceAll("…", "");
    return name.length <= most ? name : `…${name.slice(1 - most)}`;
  };
})();
