-- The page's verdict: its tiles, its findings and what was not checked. It is plain HTML, to be read without scripts.
local verdict = require "ibtally.show.verdict"

local summary = {}

local E = html.element
local OPEN_ITEMS = 8

---Sets what stands between backticks as code, unless it is part of a name: no node may pass its name off as a command.
---@param text string|nil
---@param names? string the text's names from the fabric
---@return (Markup|string)[]
function summary.prose(text, names)
  local pieces, rest = {}, text or ""
  while true do
    local first, last, command = rest:find("`([%a-][^`]*)`")
    if not first then
      table.insert(pieces, rest)
      return pieces
    end
    local is_inside_a_word = rest:sub(first - 1, first - 1):match("[^%s(]") ~= nil
    if is_inside_a_word or (names or ""):find("`" .. command:match("^%S+"), 1, true) then
      table.insert(pieces, rest:sub(1, first))
      rest = rest:sub(first + 1)
    else
      table.insert(pieces, rest:sub(1, first - 1))
      table.insert(pieces, E("code", { class = "command", command }))
      rest = rest:sub(last + 1)
    end
  end
end

---Lists the first few items, and folds the rest away. Those stand beside the fold, so that a style can print them.
---@param class string
---@param items Markup[]
---@return table
local function folded(class, items)
  local first, rest = { class = class }, { class = class }
  for i, item in ipairs(items) do
    table.insert(i <= OPEN_ITEMS and first or rest, item)
  end
  if #rest == 0 then
    return { E("ul", first) }
  end
  return { E("ul", first), E("details", { E("summary", { #rest .. " more" }) }), E("ul", rest) }
end

---@param ack table
---@return Markup
local function ack_line(ack)
  local said = ("Acknowledged by %s until %s"):format(ack.by or "the site", ack["until"])
  return E("p", { class = "ack", said, ack.note and ": " .. ack.note or "." })
end

---@param number integer
---@param finding ShownFinding
---@return Markup
local function finding_item(number, finding)
  local class = finding.severity .. (finding.ack and " acked" or "")
  local place = finding.subject.place
  local what = E("div", {
    class = "what",
    E("span", { class = "badge " .. class, number }),
    E("b", { finding.kind }),
    E("span", { class = "severity", finding.severity, finding.ack and ", acknowledged" or false }),
  })
  local details = E("div", {
    E("span", { class = "place", place }), -- links.js makes it a link if the table has its cable
    " ",
    E("code", { finding.subject.guids }),
    finding.ack and ack_line(finding.ack) or false,
    finding.life and E("p", { class = "life", finding.when }) or false,
    E("p", { finding.life and finding.evidence or verdict.evidence(finding) }),
    E("p", { class = "advice", summary.prose(finding.advice, place) }),
  })
  return E("li", { class = class, ["data-finding"] = number - 1, what, details })
end

---What could not be checked.
---@class UncheckedItems
---@field items Markup[]
---@field acknowledged integer of those

---@param shown Shown
---@return UncheckedItems
function summary.unchecked(shown)
  local unchecked, seen = { items = {}, acknowledged = 0 }, {}
  for _, record in ipairs(shown.unchecked) do
    local subject = record.port or record.node
    local name = subject and tostring(subject) .. ": " or ""
    if not seen[name .. record.message] then
      seen[name .. record.message] = true
      local names = { name }
      for _, port in ipairs(record.places or {}) do
        names[#names + 1] = #names <= OPEN_ITEMS and port.label or nil
      end
      local is_acknowledged = acks.covering(record) ~= nil
      local message = summary.prose(record.message, table.concat(names, " "))
      table.insert(unchecked.items, E("li", { name, message, is_acknowledged and E("b", { " (acknowledged)" }) }))
      unchecked.acknowledged = unchecked.acknowledged + (is_acknowledged and 1 or 0)
    end
  end
  return unchecked
end

---@param unchecked UncheckedItems
---@return table
function summary.unchecked_list(unchecked)
  return folded("unchecked", unchecked.items)
end

---@param count integer
---@param title string
---@param class? string for a count above 0
---@return Markup
local function tile(count, title, class)
  return E("div", { class = count > 0 and class or false, E("dt", { title }), E("dd", { count }) })
end

---@param shown Shown
---@param unchecked UncheckedItems
---@return Markup
function summary.tiles(shown, unchecked)
  local acknowledged = 0
  for _, finding in ipairs(shown.findings) do
    acknowledged = acknowledged + (finding.ack and 1 or 0)
  end
  local title = shown.is_watched and "Open faults" or "Findings"
  local doubts = unchecked.acknowledged > 0 and (" (%d acknowledged)"):format(unchecked.acknowledged) or ""
  local nodes, switches, cables = shown.after.fabric:count(shown.after.ports)
  return E("dl", {
    class = "tiles",
    tile(#shown.findings - acknowledged, acknowledged > 0 and "Not acknowledged" or title, "bad"),
    acknowledged > 0 and tile(acknowledged, "Acknowledged", "acked"),
    tile(#unchecked.items, "Not checked" .. doubts, #unchecked.items > unchecked.acknowledged and "doubt" or "acked"),
    tile(switches, "Switches"),
    tile(nodes - switches, "Adapters and routers"),
    tile(cables, "Cables"),
    tile(shown.ports_read, "Ports read, of " .. #shown.after.ports),
  })
end

---@param shown Shown
---@param unchecked UncheckedItems
---@return table
function summary.findings(shown, unchecked)
  local items = {}
  for i, finding in ipairs(shown.findings) do
    items[i] = finding_item(i, finding)
  end
  local content = { E("p", { "No findings." }) } ---@type table
  if #items > 0 then
    content = folded("findings", items)
  elseif #unchecked.items > 0 then
    content = { E("p", { "No findings in what could be checked." }) }
  end
  if #shown.notes > 0 then
    table.insert(content, E("p", { class = "hint", summary.prose(table.concat(shown.notes, " ")) }))
  end
  return content
end

return summary
