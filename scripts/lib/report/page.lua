-- The page: its sections, and the data from which its scripts draw the pictures and the tables.
local managers = require "ibtally.measure.managers"
local pasts = require "ibtally.report.pasts"
local places = require "ibtally.report.places"
local ports = require "ibtally.report.ports"
local scope = require "ibtally.read.scope"
local summary = require "ibtally.report.summary"
local switches = require "ibtally.report.switches"
local units = require "ibtally.common.units"

local page = {}

local E = html.element
local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
local SCRIPTS = {
  "page", "fabric", "counters", "findings", "names", "search", "table", "charts", "links", "switches", "tiers", "heat",
}

local HINTS = {
  tiers = "Each finding's cable is a thick dashed line with its number. Tier 1 has the leaves.",
  ports = "A cell also covers the adapter at the end of its cable. "
    .. "Choose one for its counters. The arrow keys move between them.",
  history = "Each step is the mean between two snapshots. A dotted step is a lower bound, and a gap is not known. "
    .. "Times are UTC.",
  links = "Click a heading to sort, and a row for both ends' counters and past. "
    .. "? is not known, and ≥ is a lower bound. "
    .. "Record is the total of symbol errors and damaged packets at both ends.",
  switches = "Click a row for each supply and fan. ? is not reported.",
}

---@param id string
---@param title string
---@param content? table
---@return Markup
local function section(id, title, content)
  local hint = HINTS[id] and E("p", { class = "hint", HINTS[id] })
  return E("section", { id = id, E("h2", { title }), hint or false, content or false })
end

---@param shown Shown
---@return string
local function subtitle(shown)
  local after = shown.after
  local now = units.time(after.time)
  local when = "Totals at " .. now .. ", counted since each port was last reset"
  if shown.window then
    local start = shown.window.start
    when = ("What rose in %s, from %s to %s"):format(units.duration(after.time - start), units.time(start), now)
  end
  local text = ("%s. %s."):format(fabric.traits().title, when)
  if after.scope then
    text = ("%s Only %s."):format(text, scope.text(after.scope))
  end
  return text
end

---@param seen Managers
---@return Markup
local function managers_section(seen)
  local items = { class = "managers" }
  for _, manager in ipairs(seen.all) do
    local facts = { manager.state }
    facts[#facts + 1] = manager.priority and "priority " .. manager.priority
    facts[#facts + 1] = manager.lid and "LID " .. manager.lid
    local guid = E("code", { "port GUID ", manager.guid })
    table.insert(items, E("li", { E("b", { manager.label }), ": ", table.concat(facts, ", "), " ", guid }))
  end
  return section("managers", "Subnet managers", { #items > 0 and E("ul", items) or E("p", { "None was found." }) })
end

---@param time number
---@return Markup
local function head(time)
  return E("head", {
    E("meta", { charset = "utf-8" }),
    E("meta", { ["http-equiv"] = "Content-Security-Policy", content = POLICY }),
    E("meta", { name = "viewport", content = "width=device-width" }),
    E("link", { rel = "icon", href = "data:," }),
    E("title", { "InfiniBand fabric report, " .. units.time(time) }),
    html.include("ibtally.report.page.css"),
  })
end

---@param is_left_out table<string, boolean>
---@return Markup
local function navigation(is_left_out)
  local links = {}
  for _, name in ipairs { "Findings", "Tiers", "Ports", "History", "Links", "Switches", "Managers" } do
    if not is_left_out[name] then
      table.insert(links, E("a", { href = "#" .. name:lower(), name }))
    end
  end
  return E("nav", links)
end

---Gives what the scripts need beside the ports' columns.
---@param shown Shown
---@param charts? table
---@return table
local function describe(shown, charts)
  local findings = {}
  for i, finding in ipairs(shown.findings) do
    findings[i] = {
      kind = finding.kind,
      severity = finding.severity,
      is_acknowledged = finding.ack ~= nil,
      life = finding.life,
      places = places.of(finding, shown),
    }
  end
  return {
    errors = ports.ERRORS,
    telling = { shown.rules.burst_bits, shown.rules.burst_bits, shown.rules.least_errors },
    findings = findings,
    modules = ports.modules(shown.after),
    ended = ports.ended_records(shown),
    pasts = pasts.of(shown),
    switches = switches.describe(shown),
    charts = charts,
  }
end

---Builds the page.
---@param shown Shown
---@param charts? table from ibtally.report.timeline
---@return Markup
function page.build(shown, charts)
  local data = describe(shown, charts)
  local unchecked = summary.unchecked(shown)
  local seen = managers.of(shown.after)
  local scripts = {}
  for i, name in ipairs(SCRIPTS) do
    scripts[i] = html.include("ibtally.report." .. name .. ".js")
  end

  local body = E("body", {
    E("header", {
      E("h1", { "InfiniBand fabric report" }),
      navigation { History = not charts, Switches = #data.switches == 0, Managers = not seen },
      E("p", { subtitle(shown) }),
      seen ~= nil and E("p", { "Subnet managers: ", managers.text(seen), "." }),
    }),
    summary.tiles(shown, unchecked),
    section("findings", shown.is_watched and "Open faults" or "Findings", summary.findings(shown, unchecked)),
    #unchecked.items > 0 and section("unchecked", "Not checked", summary.unchecked_list(unchecked)),
    E("noscript", { "The pictures and the tables need JavaScript." }),
    section("tiers", "Tiers"),
    section("ports", "Switch ports"),
    charts ~= nil and section("history", "History"),
    section("links", "Links"),
    #data.switches > 0 and section("switches", "Switch hardware"),
    seen ~= nil and managers_section(seen),
    E("footer", { "Written by ibtally. Errors are the sum of ", table.concat(ports.ERRORS, ", "), "." }),
    html.data("data", data),
    ports.columns(shown),
    scripts,
  })
  return E("html", { lang = "en", head(assert(shown.after.time)), body })
end

return page
