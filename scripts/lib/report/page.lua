-- The page. Its verdict is plain HTML, so it can be read where scripts are off; they draw the rest.
local cabling = require "ibtally.common.cabling"
local managers = require "ibtally.measure.managers"
local ports = require "ibtally.report.ports"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"
local verdict = require "ibtally.show.verdict"

local page = {}

local E = html.element
local OPEN_ITEMS = 8
local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
local SCRIPTS = { "page", "names", "search", "links", "tiers", "heat", "charts" }

local HINTS = {
  tiers = "Each finding's cable is a thick dashed line with its number. "
    .. "Tier 1 has the leaves.",
  ports = "A cell also covers the adapter at the end of its cable. "
    .. "Choose one for its counters. The arrow keys move between them.",
  history = "Each step is the mean between two snapshots. A dotted step is a lower bound, and a gap is not known. "
    .. "Times are UTC.",
  links = "Click a heading to sort, and a row for both ends' counters. ? is not known, and ≥ is a lower bound. "
    .. "Record is the total of symbol errors and lost packets at both ends.",
}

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

---@param number integer
---@param finding Finding
---@return Markup
local function finding_item(number, finding)
  local what = E("div", {
    class = "what",
    E("span", { class = "badge " .. finding.severity, number }),
    E("b", { finding.kind }),
    E("span", { class = "severity", finding.severity }),
  })
  local details = E("div", {
    E("span", { class = "place", finding.subject.place }), -- links.js makes it a link if the table has its cable
    " ",
    E("code", { finding.subject.guids }),
    E("p", { verdict.evidence(finding) }),
    E("p", { class = "advice", finding.advice }),
    finding.ack and E("p", { class = "hint", "Acknowledged until ", finding.ack["until"], ". ", finding.ack.note }),
  })
  return E("li", { class = finding.severity, ["data-finding"] = number - 1, what, details })
end

---Lists what could not be checked.
---@param case Case
---@return Markup[]
local function unchecked_items(case)
  local items, seen = {}, {}
  for _, record in ipairs(verdict.unchecked() or case.unsure) do
    local subject = record.port or record.node
    local text = subject and tostring(subject) .. ": " .. record.message or record.message
    if not seen[text] then
      seen[text] = true
      table.insert(items, E("li", { text }))
    end
  end
  return items
end

---@param count integer
---@param title string
---@param class? string for a count above 0
---@return Markup
local function tile(count, title, class)
  return E("div", { class = count > 0 and class or false, E("dt", { title }), E("dd", { count }) })
end

---@param case Case
---@param data table
---@param unchecked integer
---@return Markup
local function tiles(case, data, unchecked)
  local switches = 0
  for _, node in ipairs(data.nodes) do
    if node[3] == "switch" then
      switches = switches + 1
    end
  end
  return E("dl", {
    class = "tiles",
    tile(#case.findings, "Findings", "bad"),
    tile(unchecked, "Not checked", "doubt"),
    tile(switches, "Switches"),
    tile(#data.nodes - switches, "Adapters and routers"),
    tile(#cabling.links(case.after.ports), "Cables"),
    tile((case.delta or case.after.sweep).count, "Ports read, of " .. #data.ports),
  })
end

---@param id string
---@param title string
---@param content? table
---@return Markup
local function section(id, title, content)
  local hint = HINTS[id] and E("p", { class = "hint", HINTS[id] })
  return E("section", { id = id, E("h2", { title }), hint or false, content or false })
end

---@param case Case
---@param unchecked integer
---@return Markup
local function findings_section(case, unchecked)
  local items = {}
  for i, finding in ipairs(case.findings) do
    items[i] = finding_item(i, finding)
  end
  local content = { E("p", { "No findings." }) } ---@type table
  if #items > 0 then
    content = folded("findings", items)
  elseif unchecked > 0 then
    content = { E("p", { "No findings in what could be checked." }) }
  end

  local notes = { unpack(case.notes) }
  notes[#notes + 1] = case.rules_out
  notes[#notes + 1] = verdict.coverage(case)
  if #notes > 0 then
    table.insert(content, E("p", { class = "hint", table.concat(notes, " ") }))
  end
  return section("findings", "Findings", content)
end

---@param case Case
---@return string
local function subtitle(case)
  local now = units.time(case.after.time)
  local when = "Totals at " .. now .. ", counted since each port was last reset"
  if case.delta then
    local length = units.duration(case.after.time - case.before.time)
    when = ("What rose in %s, from %s to %s"):format(length, units.time(case.before.time), now)
  end
  local text = ("%s. %s."):format(fabric.traits().title, when)
  if case.after.scope then
    text = ("%s Only %s."):format(text, scope.text(case.after.scope))
  end
  return text
end

---@param case Case
---@return Markup|false
local function managers_line(case)
  local seen = managers.of(case.after)
  return seen ~= nil and E("p", { "Subnet managers: ", managers.text(seen), "." })
end

---@param case Case
---@return Markup
local function head(case)
  return E("head", {
    E("meta", { charset = "utf-8" }),
    E("meta", { ["http-equiv"] = "Content-Security-Policy", content = POLICY }),
    E("meta", { name = "viewport", content = "width=device-width" }),
    E("link", { rel = "icon", href = "data:," }),
    E("title", { "InfiniBand fabric report, " .. units.time(case.after.time) }),
    html.include("ibtally.report.page.css"),
  })
end

---@param with_history boolean
---@return Markup
local function navigation(with_history)
  local links = {}
  for _, name in ipairs { "Findings", "Tiers", "Ports", "History", "Links" } do
    if name ~= "History" or with_history then
      table.insert(links, E("a", { href = "#" .. name:lower(), name }))
    end
  end
  return E("nav", links)
end

---Builds the page.
---@param case Case its `delta` is nil if there is only one reading
---@param charts? table from ibtally.report.timeline
---@return Markup
function page.build(case, charts)
  local data = ports.describe(case)
  data.rates = case.delta ~= nil
  data.charts = charts
  local unchecked = unchecked_items(case)
  local scripts = {}
  for i, name in ipairs(SCRIPTS) do
    scripts[i] = html.include("ibtally.report." .. name .. ".js")
  end

  local body = E("body", {
    E("header", {
      E("h1", { "InfiniBand fabric report" }),
      navigation(charts ~= nil),
      E("p", { subtitle(case) }),
      managers_line(case),
    }),
    tiles(case, data, #unchecked),
    findings_section(case, #unchecked),
    #unchecked > 0 and section("unchecked", "Not checked", folded("unchecked", unchecked)),
    E("noscript", { "The pictures and the table of links need JavaScript." }),
    section("tiers", "Tiers"),
    section("ports", "Switch ports"),
    charts ~= nil and section("history", "History"),
    section("links", "Links"),
    E("footer", { "Written by ibtally. Errors are the sum of ", table.concat(ports.ERRORS, ", "), "." }),
    html.data("data", data),
    scripts,
  })
  return E("html", { lang = "en", head(case), body })
end

return page
