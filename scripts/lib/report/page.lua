-- The page. Its verdict is plain HTML, so it can be read where scripts are off; they draw the rest.
local cabling = require "ibtally.cabling"
local ports = require "ibtally.report.ports"
local units = require "ibtally.units"

local page = {}

local E = html.element
local OPEN_ITEMS = 8
local POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
local SOURCES = { hardware = "Read from hardware", snapshot = "From a snapshot", topology = "From a saved topology" }

---Lists the first few items, and folds the rest away.
local function folded(class, items)
  local first, rest = { class = class }, { class = class }
  for i, item in ipairs(items) do table.insert(i <= OPEN_ITEMS and first or rest, item) end
  return { E("ul", first), #rest > 0 and E("details", { E("summary", { #rest .. " more" }), E("ul", rest) }) }
end

local function finding_items(findings)
  local items = {}
  for i, finding in ipairs(findings) do
    local names, guids = cabling.place(finding)
    items[i] = E("li", { class = finding.severity, ["data-finding"] = i - 1,
      E("div", { class = "what", E("span", { class = "badge " .. finding.severity, i }), E("b", { finding.kind }),
        E("span", { class = "severity", finding.severity }) }),
      E("div", {
        E("a", { href = "#links", class = "place", names }), " ", E("code", { guids }),
        E("p", { finding.evidence, finding.first_seen and " First seen by " .. finding.first_seen .. "." or "" }),
        E("p", { class = "advice", finding.advice }),
      }),
    })
  end
  return items
end

---Lists what could not be checked, with one item for the ports of a node that failed in the same way.
local function unchecked_items(case)
  local items, seen = {}, {}
  local function add(subject, message)
    local text = (subject and tostring(subject) .. ": " or "") .. message
    if not seen[text] then seen[text], items[#items + 1] = true, E("li", { text }) end
  end
  for _, list in ipairs { case.unsure, case.after.fabric:problems(), case.before and case.before.fabric:problems() } do
    for _, doubt in ipairs(list) do add(doubt.port or doubt.node, doubt.message) end
  end
  for port, err in (case.delta or case.after.sweep):failures() do
    add(err.kind ~= "no-counters" and port.node, err.message)
  end
  return items
end

local function tiles(case, data, unchecked)
  local switches, cables = 0, #cabling.links(case.after.ports)
  for _, node in ipairs(data.nodes) do switches = switches + (node[3] == "switch" and 1 or 0) end
  local list = { class = "tiles" }
  for i, tile in ipairs {
    { #case.findings, "Findings", #case.findings > 0 and "bad" },
    { unchecked, "Not checked", unchecked > 0 and "doubt" },
    { switches, "Switches" }, { #data.nodes - switches, "Adapters and routers" }, { cables, "Cables" },
    { (case.delta or case.after.sweep).count, "Ports read, of " .. #data.ports },
  } do
    list[i] = E("div", { class = tile[3] or false, E("dt", { tile[2] }), E("dd", { tile[1] }) })
  end
  return E("dl", list)
end

local function section(id, title, hint, content)
  return E("section", { id = id, E("h2", { title }), hint and E("p", { class = "hint", hint }), content })
end

local function subtitle(case, hosts)
  local when = "Totals at " .. units.time(case.after.time) .. ", counted since each port was last reset"
  if case.delta then
    when = ("What rose in %s, from %s to %s"):format(units.duration(case.after.time - case.before.time),
      units.time(case.before.time), units.time(case.after.time))
  end
  return ("%s. %s.%s"):format(SOURCES[fabric.source()] or "Simulated, not hardware", when,
    hosts and " Only the cables of " .. units.some(hosts) .. "." or "")
end

---Builds the page.
---@param case Case its `before` and `delta` are nil if there is only one reading
---@param charts? table from ibtally.report.timeline
---@param hosts? string[] those that the readings were narrowed to
---@return Markup
function page.build(case, charts, hosts)
  local data, unchecked = ports.describe(case), unchecked_items(case)
  data.rates, data.charts = case.delta ~= nil, charts
  local links, scripts = {}, {}
  for i, name in ipairs { "Findings", "Tiers", "Ports", charts and "History" or false, "Links" } do
    links[i] = name and E("a", { href = "#" .. name:lower(), name })
  end
  for i, name in ipairs { "page", "links", "tiers", "heat", "charts" } do
    scripts[i] = html.include("ibtally.report." .. name .. ".js")
  end
  local nothing = #unchecked > 0 and "No findings in what could be checked." or "No findings."
  return E("html", { lang = "en",
    E("head", {
      E("meta", { charset = "utf-8" }), E("meta", { ["http-equiv"] = "Content-Security-Policy", content = POLICY }),
      E("meta", { name = "viewport", content = "width=device-width" }), E("link", { rel = "icon", href = "data:," }),
      E("title", { "InfiniBand fabric report, " .. units.time(case.after.time) }),
      html.include("ibtally.report.page.css"),
    }),
    E("body", {
      E("header", { E("h1", { "InfiniBand fabric report" }), E("nav", links), E("p", { subtitle(case, hosts) }) }),
      tiles(case, data, #unchecked),
      section("findings", "Findings", false, {
        #case.findings > 0 and folded("findings", finding_items(case.findings)) or E("p", { nothing }),
        #case.notes > 0 and E("p", { class = "hint", table.concat(case.notes, " ") }),
      }),
      #unchecked > 0 and section("unchecked", "Not checked", false, folded("unchecked", unchecked)),
      E("noscript", { "The pictures and the table of links need JavaScript." }),
      section("tiers", "Tiers", "Each finding's cable is a thick dashed line with its number. Tiers count from " ..
        "the switches that hosts are on.", false),
      section("ports", "Switch ports", "A cell also covers the adapter at the end of its cable. Click one for its " ..
        "counters.", false),
      charts and section("history", "History", "Each step is the mean between two snapshots, and a gap is not " ..
        "known. Times are UTC.", false) or false,
      section("links", "Links", "Click a heading to sort, and a row for both ends' counters. ? is not known, and ≥ " ..
        "is a lower bound.", false),
      E("footer", { "Written by ibtally. Errors are the sum of ", table.concat(ports.ERRORS, ", "), "." }),
      html.data("data", data), scripts,
    }),
  })
end

return page
