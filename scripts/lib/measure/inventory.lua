-- What a fabric is made of: each node's firmware and each module, and what changed of them between two sweeps.
local reading = require "ibtally.read.reading"

local inventory = {}

---@class NodeItem
---@field node Node
---@field port Port one of its ports
---@field label string
---@field model string
---@field psid? string
---@field firmware string

---@class ModuleItem
---@field port Port the first of its ports
---@field label string
---@field vendor? string
---@field part? string
---@field serial? string
---@field medium? string
---@field form? string
---@field metres? number
---@field firmware? string

---@class ItemGroup
---@field key string
---@field items (NodeItem|ModuleItem)[]
---@field odd? boolean

-- By the device IDs of NVIDIA's chips.
local MODELS = {
  [4099] = "ConnectX-3", [4103] = "ConnectX-3 Pro", [4113] = "Connect-IB", [4115] = "ConnectX-4",
  [4119] = "ConnectX-5", [4121] = "ConnectX-5 Ex", [4123] = "ConnectX-6", [4129] = "ConnectX-7",
  [4131] = "ConnectX-8", [41686] = "BlueField-2", [41692] = "BlueField-3", [51000] = "SwitchX",
  [52000] = "Switch-IB", [53000] = "Switch-IB 2", [54000] = "Quantum", [54002] = "Quantum-2", [54004] = "Quantum-3",
}

local NODE_FIELDS = { "node_firmware", "node_psid" }
local MODULE_FIELDS = {
  "module_medium", "module_form", "module_number", "module_vendor", "module_part", "module_serial", "module_firmware",
  "module_length",
}

---Names the chip of one of NVIDIA's nodes.
---@param node Node
---@return string
function inventory.model(node)
  return MODELS[node.device_id] or ("device %d"):format(node.device_id)
end

---Tells whether a sweep holds firmware or modules.
---@param sweep Sweep|nil
---@return boolean
function inventory.is_in(sweep)
  return sweep ~= nil and sweep:having("phy_node") + sweep:having("phy_module") > 0
end

---Lists the nodes that gave their firmware.
---@param sweep Sweep
---@return NodeItem[]
---@return integer without how many did not
function inventory.nodes(sweep)
  local items, seen, listed, nodes = {}, {}, {}, 0
  for port, sample in sweep:each() do
    local node = port.node
    nodes = nodes + (seen[node] and 0 or 1)
    seen[node] = true
    local values = not listed[node] and reading.values(sample, NODE_FIELDS)
    if values and values.node_firmware then
      listed[node] = true
      table.insert(items, {
        node = node,
        port = port,
        label = node.label,
        model = inventory.model(node),
        psid = values.node_psid,
        firmware = values.node_firmware,
      })
    end
  end
  return items, nodes - #items
end

---Lists the modules. One that several ports share is listed once.
---@param sweep Sweep
---@return ModuleItem[]
function inventory.modules(sweep)
  local items, listed = {}, {}
  for port, sample in sweep:each() do
    local values = reading.values(sample, MODULE_FIELDS)
    local cage = port.node.type == "switch" and (values.module_number or values.module_serial) or "port " .. port.number
    local key = port.node.guid .. " " .. cage
    if (values.module_part or values.module_serial) and not listed[key] then
      listed[key] = true
      table.insert(items, {
        port = port,
        label = port.label,
        vendor = values.module_vendor,
        part = values.module_part,
        serial = values.module_serial,
        medium = values.module_medium,
        form = values.module_form,
        metres = values.module_length,
        firmware = values.module_firmware,
      })
    end
  end
  return items
end

---@param item table
---@param fields string[]
---@return string
local function key_of(item, fields)
  local parts = {}
  for i, field in ipairs(fields) do
    parts[i] = item[field] or ""
  end
  return table.concat(parts, "\t")
end

---Groups the items that agree in some fields, in the order of those.
---@param items table[]
---@param fields string[]
---@return ItemGroup[]
local function group_by(items, fields)
  local groups, group_of = {}, {}
  for _, item in ipairs(items) do
    local key = key_of(item, fields)
    if not group_of[key] then
      group_of[key] = { key = key, items = {} }
      table.insert(groups, group_of[key])
    end
    table.insert(group_of[key].items, item)
  end
  table.sort(groups, function(a, b)
    return a.key < b.key
  end)
  return groups
end

---Groups nodes by model, PSID and firmware. A group is odd if a larger one has the same model and PSID.
---@param nodes NodeItem[]
---@return ItemGroup[]
function inventory.by_firmware(nodes)
  local groups = group_by(nodes, { "model", "psid", "firmware" })
  local largest = {}
  for _, group in ipairs(groups) do
    local board = key_of(group.items[1], { "model", "psid" })
    largest[board] = math.max(largest[board] or 0, #group.items)
  end
  for _, group in ipairs(groups) do
    group.odd = #group.items < largest[key_of(group.items[1], { "model", "psid" })]
  end
  return groups
end

---@param modules ModuleItem[]
---@return ItemGroup[]
function inventory.by_part(modules)
  return group_by(modules, { "vendor", "part", "firmware" })
end

---@class HardwareChange
---@field kind "replaced-module"|"changed-firmware"
---@field port? Port
---@field node? Node
---@field old string
---@field new string
---@field message string

---Lists the modules that were replaced, and the nodes and modules whose firmware changed. What only one sweep knows
---is no change.
---@param old Sweep
---@param new Sweep
---@return HardwareChange[]
function inventory.compare(old, new)
  local changes = {}
  local function add(change, words)
    if change.old and change.new and change.old ~= change.new then
      change.message = ("%s was %s, and is now %s"):format(words, change.old, change.new)
      table.insert(changes, change)
    end
  end

  for _, item in ipairs((inventory.nodes(new))) do
    local was = reading.values(old:get(item.port), NODE_FIELDS)
    add({ kind = "changed-firmware", node = item.node, old = was.node_firmware, new = item.firmware }, "its firmware")
  end
  for _, item in ipairs(inventory.modules(new)) do
    local was = reading.values(old:get(item.port), MODULE_FIELDS)
    local words = "the module in " .. item.label
    add({ kind = "replaced-module", port = item.port, old = was.module_serial, new = item.serial }, words)
    if was.module_serial == item.serial then
      local change = { kind = "changed-firmware", port = item.port, old = was.module_firmware, new = item.firmware }
      add(change, "the firmware of " .. words)
    end
  end
  return changes
end

return inventory
