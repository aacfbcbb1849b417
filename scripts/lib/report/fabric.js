// The nodes and ports, from the columns that ports.lua writes.
"use strict";

const nodes = [];
const nodesByGUID = new Map();

function addNode(fields) {
  const node = { description: fields.name, isGone: false, ports: [], unnumbered: [], findings: [], ...fields };
  nodes.push(node);
  nodesByGUID.set(node.guid, [...nodesByGUID.get(node.guid) ?? [], node]);
  return node;
}

// A port that no reading has is known only from a finding, and may have no number.
function addPort(node, fields) {
  const port = {
    node, index: null, number: null, guid: node.guid, lid: null, cage: null, state: "unknown", rate: "", gbps: null, peer: null,
    isLost: false, errors: null, record: null, sent: null, use: null, waits: null, ber: null, findings: [], ...fields,
  };
  if (port.number === null) node.unnumbered.push(port);
  else node.ports[port.number] = port;
  return port;
}

const ports = (() => {
  const column = columnsOf("cabling");
  const list = [];
  column.node.forEach((first, i) => {
    const node = first < i ? list[first].node : addNode({
      name: column["node.label"][i], description: column["node.name"][i] ?? "", guid: column["node.guid"][i],
      isSwitch: column["node.type"][i] === "switch", tier: column["node.tier"][i] ?? 1,
    });
    list.push(addPort(node, {
      index: i, number: column.number[i], guid: column.guid[i], lid: column.lid[i], cage: column.cage_label[i],
      state: column.state[i] ?? "unknown", gbps: column.gbps[i],
      rate: column.width[i] ? `${column.width[i]} ${column.speed[i]}` : "",
    }));
  });
  column.peer.forEach((peer, i) => { list[i].peer = list[peer] ?? null; });
  return list;
})();

const allPorts = (node) => [...node.ports.filter(Boolean), ...node.unnumbered];

// Of several nodes with one GUID, the LID tells which is meant.
function findNode(guid, lid) {
  const alike = nodesByGUID.get(guid) ?? [];
  return alike.find((node) => node.ports.some((port) => port.lid === lid)) ?? alike[0];
}

const label = (port) => (port.number === null ? port.node.name : `${port.node.name}/${port.number}`);
const keyOf = (port) => `${port.node.guid}/${port.number}`;

// The address of the table, narrowed to one node or one port. Being a real address, it gives Back something to undo.
const LINKS_OF = "#links/";
const addressOf = (node, port) => LINKS_OF + (port ? keyOf(port) : node.guid);

// A port with no cable has a row only if there is something to say of it.
const hasRow = (port) => Boolean(port.peer || port.findings.length || [port.errors, port.record].some((sum) => sum?.count || sum?.isBound));
