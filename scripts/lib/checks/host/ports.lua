-- A host's ports: that they are there, active and fast enough.
local hostselect = require "ibtally.read.hostselect"
local reading = require "ibtally.read.reading"
local subjects = require "ibtally.common.subjects"

---What a host should have.
---@class HostExpectations
---@field name string the host's
---@field named HostExpectation[] from --expect
---@field ports? integer at least this many
---@field gbps? number the least rate of any port that is not named
---@field wanted_sort? string the ports that it must have one of, if it has only others
---@field is_wanted fun(device: string, port: integer|nil): boolean

---@param case Case
---@param kind string
---@param subject Subject
---@param facts { what: string, expected: string|number, actual: string|number }
local function add(case, kind, subject, facts)
  local message = ("%s: expected %s, found %s"):format(facts.what, facts.expected, facts.actual)
  case:add(kind, { subject = subject, facts = facts, message = message, evidence = message })
end

---@param case Case
---@param link HostLink
---@param least_gbps number|nil
local function judge_link(case, link, least_gbps)
  local subject = subjects.host_link(link)
  if not link.state then
    case:doubt { kind = "unreadable", link = link, message = "its state cannot be read" }
  elseif link.state ~= "Active" then
    local actual = tostring(link.state)
    if link.physical_state then
      actual = ("%s (%s)"):format(actual, link.physical_state)
    end
    add(case, "port-state", subject, { what = "state", expected = "Active", actual = actual })
  elseif least_gbps and not link.gbps then
    case:doubt { kind = "unreadable", link = link, message = "its rate cannot be read" }
  elseif least_gbps and link.gbps < least_gbps then
    add(case, "slow-link", subject, { what = "rate", expected = least_gbps .. " Gb/sec", actual = assert(link.rate) })
  end
end

---A bond stays Active while one of its members has no link.
---@param case Case
---@param link HostLink
local function judge_bond(case, link)
  local adapter = reading.values(assert(case.after.sweep):get(link, "adapter"), { "dead_members" })
  for netdev in (link.state == "Active" and adapter.dead_members or ""):gmatch("%S+") do
    local message = netdev .. " is down, so its bond has lost a member"
    case:add("dead-member", { link = link, part = netdev, message = message, fields = { netdev = netdev } })
  end
end

---Says what there is, for a finding about what is not.
---@param links HostLink[]
---@return string
local function describe_links(links)
  local names = {}
  for i, link in ipairs(links) do
    names[i] = link.name
  end
  return #links == 0 and "no port" or "only " .. table.concat(names, ", ")
end

---Adds what --expect names, or an earlier reading of this boot has, and the host lacks.
---@param case Case
---@param links HostLink[]
---@param expected HostExpectations
local function add_missing(case, links, expected)
  local is_there = {}
  for _, link in ipairs(links) do
    is_there[link.name] = true
    is_there[link.device] = true
  end

  local actual = describe_links(links)
  for _, named in ipairs(expected.named) do
    if not is_there[hostselect.name_of(named)] then
      local subject = subjects.host_link { host = expected.name, device = named.device, number = named.port }
      add(case, "port-missing", subject, { what = "port", expected = "it to be there", actual = actual })
    end
  end
  for _, link in ipairs(assert(case.before.sweep).links) do
    if not is_there[link.name] and expected.is_wanted(link.device, link.number) then
      local facts = { what = "port", expected = "it to be there, as earlier in this boot", actual = actual }
      add(case, "port-missing", subjects.host_link(link), facts)
    end
  end
end

---@param case Case
local function run(case)
  local links = assert(case.after.sweep).links
  local expected = assert(case.options.host)
  local host = subjects.host(expected.name)
  if expected.ports and #links < expected.ports then
    add(case, "port-count", host, { what = "ports", expected = expected.ports, actual = #links })
  elseif expected.wanted_sort and #links == 0 then
    add(case, "port-count", host, { what = expected.wanted_sort .. " ports", expected = "at least 1", actual = 0 })
  end
  add_missing(case, links, expected)

  local rates = {}
  for _, named in ipairs(expected.named) do
    rates[hostselect.name_of(named)] = named.gbps
  end
  for _, link in ipairs(links) do
    judge_link(case, link, rates[link.name] or rates[link.device] or expected.gbps) -- the most specific wins
    judge_bond(case, link)
  end
end

---@type Check
return {
  uses = { "adapter" },
  -- One line for each, as hostcheck's --expect and --exclude take them.
  settings = { expect_port = {}, exclude_port = {} },
  validate = function(rules)
    hostselect.expectations(rules.expect_port)
    hostselect.selector({}, rules.exclude_port)
  end,
  kinds = {
    ["dead-member"] = {
      severity = "major",
      rank = 23,
      advice = "Check that member's cable, and the switch's port.",
    },
    ["port-missing"] = {
      severity = "critical",
      rank = 20,
      advice = "Look for the adapter with `lspci`, and for its driver's messages with `dmesg`.",
    },
    ["port-count"] = {
      severity = "critical",
      rank = 21,
      advice = "Look for the adapters with `lspci`, and for their driver's messages with `dmesg`.",
    },
    ["port-state"] = {
      severity = "critical",
      rank = 22,
      advice = "If it is Down, check its cable and the switch's port; otherwise check the subnet manager.",
    },
  },
  run = run,
}
