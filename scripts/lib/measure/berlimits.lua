-- The limits of bit error rates, from lines such as "raw 1e-6 NDR copper". The last line that fits a link counts.
local codes = require "ibtally.measure.codes"

local limits = {}

---What a limit can depend on. A field that is not known is nil.
---@class LinkTraits
---@field speed? string
---@field fec? integer
---@field plr? boolean
---@field medium? string
---@field chip? string 7nm, 16nm or other

---@class LimitLine
---@field rate number
---@field when LinkTraits

---@class Limits
---@field lines table<Stage, LimitLine[]>
---@field by_model table<string, table<Stage, number>[]>
local Limits = {}
Limits.__index = Limits

local CONDITIONS = {
  copper = { "medium", "copper" },
  optical = { "medium", "optical" },
  ["7nm"] = { "chip", "7nm" },
  ["16nm"] = { "chip", "16nm" },
  plr = { "plr", true },
  ["no-plr"] = { "plr", false },
}
for speed in ("SDR DDR QDR FDR10 FDR EDR HDR NDR XDR"):gmatch("%S+") do
  CONDITIONS[speed:lower()] = { "speed", speed }
end

local FORM = "write raw, effective or symbol; a rate such as 1e-6; and then any of a speed, copper, optical, plr, "
  .. "no-plr, 7nm, 16nm and fec=CODE"

-- NVIDIA's levels depend on the generation of the receiving chip. These are device IDs.
local CHIPS = {
  [54000] = "16nm", [4123] = "16nm", [41686] = "16nm", -- Quantum, ConnectX-6, BlueField-2
  [54002] = "7nm", [4129] = "7nm", [41692] = "7nm", -- Quantum-2, ConnectX-7, BlueField-3
}

---@param lines table<Stage, LimitLine[]> changed in place
---@param text string
local function add_line(lines, text)
  local stage, number, rest = text:lower():match("^%s*(%S+)%s+(%S+)(.*)$")
  local rate = tonumber(number or "")
  if not lines[stage] or not rate or not (rate >= 0 and rate <= 1) then
    out.reject(("ber_limit = %s: %s"):format(text, FORM))
  end

  local when = {}
  for word in rest:gmatch("%S+") do
    local code = word:match("^fec=(%d+)$")
    local condition = code and { "fec", tonumber(code) } or CONDITIONS[word]
    if not condition then
      out.reject(("ber_limit = %s: %s is not known; %s"):format(text, word, FORM))
    elseif when[condition[1]] ~= nil then
      out.reject(("ber_limit = %s: no link fits all of that; write a line for each"):format(text))
    else
      when[condition[1]] = condition[2]
    end
  end
  table.insert(lines[stage], { rate = rate, when = when })
end

---Reads the limits of some rules, or stops with status 2.
---@param rules Rules
---@return Limits
function limits.parse(rules)
  local lines = { raw = { { rate = rules.raw_bit_error_rate, when = {} } }, effective = {}, symbol = {} }
  for _, text in ipairs(rules.ber_limit) do
    add_line(lines, text)
  end
  return setmetatable({ lines = lines, by_model = {} }, Limits)
end

---Gathers what is known of a link.
---@param port Port
---@param fec? integer
---@param medium? string
---@return LinkTraits
function limits.traits(port, fec, medium)
  local chip = CHIPS[port.node.device_id] or "other"
  return { speed = port.speed, fec = fec, plr = fec and codes.retransmits(fec), medium = medium, chip = chip }
end

---@param line LimitLine
---@param link LinkTraits
---@return "yes"|"no"|"perhaps"
local function fits(line, link)
  local answer = "yes"
  for trait, wanted in pairs(line.when) do
    if link[trait] == nil then
      answer = "perhaps"
    elseif link[trait] ~= wanted then
      return "no"
    end
  end
  return answer
end

---@param stage Stage
---@param link LinkTraits
---@return number limit by what is known
---@return number strictest that it could be, if more were known
function Limits:of(stage, link)
  local limit, strictest = 1, 1
  for _, line in ipairs(self.lines[stage]) do
    local answer = fits(line, link)
    if answer == "yes" then
      limit, strictest = line.rate, line.rate
    elseif answer == "perhaps" then
      strictest = math.min(strictest, line.rate)
    end
  end
  return limit, strictest
end

---@param link LinkTraits
---@return table<Stage, number> limits by what is known
---@return table<Stage, number> strictest that they could be, if more were known
function Limits:of_link(link)
  local usual, strictest = {}, {}
  for stage in pairs(self.lines) do
    usual[stage], strictest[stage] = self:of(stage, link)
  end
  return usual, strictest
end

---Does the same from a port's speed and chip alone.
---@param port Port
---@return table<Stage, number> limits
---@return table<Stage, number> strictest
function Limits:of_model(port)
  local model = (port.speed or "") .. port.node.device_id
  self.by_model[model] = self.by_model[model] or { self:of_link(limits.traits(port)) }
  return self.by_model[model][1], self.by_model[model][2]
end

return limits
