-- Compares each link's rate with what its ends allow. A site can accept less: a port gives its widths and its speeds
-- apart, so a card that runs 4X EDR or 2X HDR looks as if it could run 4X HDR.
local cabling = require "ibtally.common.cabling"

local rates = {}

local FORMS = "RATE port ADDRESS, RATE hosts PATTERN or RATE device ID, as in 2xHDR device 0x101b"

-- So many links of one model, and such a share of them, do not run at one wrong rate by chance.
local FEWEST_ALIKE = 4
local SHARE_ALIKE = 0.8

-- A link may fall this far below an expected rate: FDR's nominal 56 Gb/s carries 54.5.
local RATE_TOLERANCE = 0.97

---@class Shortfall
---@field rate string
---@field gbps number
---@field best_rate? string what both ends allow, if that is more
---@field wanted_gbps number
---@field alike? RatesAlike if the links of its model agree

---Measures how a link falls short of what both ends allow, or of an expected rate.
---@param port Port
---@param expected? number Gb/s
---@return Shortfall|nil
local function measure_shortfall(port, expected)
  local gbps = port.gbps
  if not gbps then
    return nil
  end
  local best_width, best_speed, best_gbps = port:best()
  if best_gbps and gbps < best_gbps then
    local best_rate = best_width .. " " .. best_speed
    return { rate = cabling.rate(port), gbps = gbps, best_rate = best_rate, wanted_gbps = best_gbps }
  elseif expected and gbps < expected * RATE_TOLERANCE then
    return { rate = cabling.rate(port), gbps = gbps, wanted_gbps = expected }
  end
  return nil
end

---Tells whether a link is slow by its rates alone, whatever the site accepts.
---@param link Port
---@param expected? number Gb/s
---@return boolean
function rates.is_short(link, expected)
  return measure_shortfall(link, expected) ~= nil
end

---@param shortfall Shortfall
---@return string
function rates.word_shortfall(shortfall)
  local actual = ("runs at %s (%.4g Gb/s)"):format(shortfall.rate, shortfall.gbps)
  if shortfall.best_rate then
    return ("%s; both ends allow %s (%.4g Gb/s)"):format(actual, shortfall.best_rate, shortfall.wanted_gbps)
  end
  return ("%s; expected %.4g Gb/s"):format(actual, shortfall.wanted_gbps)
end

---@alias PortTest fun(port: Port): boolean

---@class AcceptedRate
---@field gbps number
---@field bind fun(found: Fabric): PortTest

---@param address string
---@return fun(found: Fabric): PortTest
local function at_port(address)
  return function(found)
    local named = found:find(address)
    return function(port)
      return port == named
    end
  end
end

---@param wildcard string with * and ?
---@return string
local function to_pattern(wildcard)
  local escaped = wildcard:lower():gsub("[%^%$%(%)%%%.%[%]%+%-]", "%%%0")
  local pattern = escaped:gsub("%?", "."):gsub("%*", ".*")
  return "^" .. pattern .. "$"
end

---@param hostlist string whose names may hold * and ?
---@return fun(found: Fabric): PortTest
local function on_hosts(hostlist)
  local names, patterns = {}, {}
  for _, name in ipairs(fabric.hostlist(hostlist)) do
    if name:find("[*?]") then
      table.insert(patterns, to_pattern(name))
    else
      names[name:lower()] = true
    end
  end

  local function fits(host)
    for _, pattern in ipairs(patterns) do
      if host:match(pattern) then
        return true
      end
    end
    return names[host] == true
  end
  local function test(port)
    local host = port.node.host
    return host ~= nil and (fits(host:lower()) or fits(host:lower():match("^[^.]*")))
  end
  return function()
    return test
  end
end

---@param text string
---@return (fun(found: Fabric): PortTest)|nil
local function on_device(text)
  local id = tonumber(text)
  local function test(port)
    return port.node.device_id == id
  end
  return id and function()
    return test
  end
end

local SELECTORS = { port = at_port, host = on_hosts, hosts = on_hosts, device = on_device }

---Reads the `accept_rate` lines of health.conf, or stops with status 2.
---@param lines string[]
---@return AcceptedRate[]
function rates.parse(lines)
  local accepted = {}
  for i, line in ipairs(lines) do
    local rate, word, what = line:match("^(%S+)%s+(%a+)%s+(.+)$")
    local selector = word and SELECTORS[word:lower()]
    local bind = selector and selector(what)
    if not bind then
      out.reject(("accept_rate = %s: write %s"):format(line, FORMS))
    end
    accepted[i] = { gbps = fabric.gbps(rate), bind = bind }
  end
  return accepted
end

---Gives a test of whether a link runs at a rate that the site accepts for one of its ends, or faster.
---@param found Fabric
---@param lines string[] the `accept_rate` lines of health.conf
---@return PortTest
local function accepted_test(found, lines)
  local accepted = rates.parse(lines)
  local tests = {}
  for i, rule in ipairs(accepted) do
    tests[i] = rule.bind(found)
  end
  return function(link)
    for i, covers in ipairs(tests) do
      local fast_enough = (link.gbps or 0) >= accepted[i].gbps
      if fast_enough and (covers(link) or covers(link.peer)) then
        return true
      end
    end
    return false
  end
end

---A link's model is that of its adapter, if it has one.
---@param link Port
---@return string
local function model_of(link)
  local near, far = link.node, link.peer.node
  if far.type == "switch" then
    return ("%d %d"):format(math.min(near.device_id, far.device_id), math.max(near.device_id, far.device_id))
  end
  return tostring(far.device_id)
end

---@class RatesAlike
---@field device_id integer
---@field links integer those of that model which run at this rate
---@field of integer

---Gives a function that tells whether nearly all links of a link's model run at its rate.
---@param found Fabric
---@return fun(link: Port): RatesAlike|nil
local function alike_test(found)
  local counts -- made on first use, since most fabrics have no slow link
  local function count()
    counts = {}
    for _, link in ipairs(found:links()) do
      local model = model_of(link)
      local with_rate = ("%s %s %s"):format(model, tostring(link.width), tostring(link.speed))
      counts[model] = (counts[model] or 0) + 1
      counts[with_rate] = (counts[with_rate] or 0) + 1
    end
  end

  return function(link)
    if not counts then
      count()
    end
    local model = model_of(link)
    local same = counts[("%s %s %s"):format(model, tostring(link.width), tostring(link.speed))] or 0
    if same < FEWEST_ALIKE or same < counts[model] * SHARE_ALIKE then
      return nil
    end
    return { device_id = link.peer.node.device_id, links = same, of = counts[model] }
  end
end

---Gives a function that measures how a link falls short of what its ends allow, or of an expected rate.
---@param found Fabric
---@param lines string[] the `accept_rate` lines of health.conf
---@param expected? number Gb/s
---@return fun(link: Port): Shortfall|nil
function rates.judge(found, lines, expected)
  local is_accepted = accepted_test(found, lines)
  local alike = alike_test(found)
  return function(link)
    local shortfall = measure_shortfall(link, expected)
    if not shortfall or is_accepted(link) then
      return nil
    end
    shortfall.alike = alike(link)
    return shortfall
  end
end

---@param alike RatesAlike
---@return string
function rates.word_alike(alike)
  local text = "%d of the %d links of device 0x%x run at this rate, which points at the model and not the cable."
  return text:format(alike.links, alike.of, alike.device_id)
end

---@param link Port
---@param alike RatesAlike
---@return string
function rates.advice(link, alike)
  local text = "Check the model's data sheet and its cables' type. " ..
    "If the rate is right, add to health.conf: accept_rate = %s%s device 0x%x"
  return text:format(tostring(link.width):lower(), link.speed, alike.device_id)
end

return rates
