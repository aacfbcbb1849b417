-- Numbers for people.
local units = {}

local PREFIXES = { "", "k", "M", "G", "T", "P", "E" }

-- Largest first.
local TIME_UNITS = {
  { name = "d", seconds = 86400 },
  { name = "h", seconds = 3600 },
  { name = "min", seconds = 60 },
}

---Writes a quantity with three digits and an SI prefix, as in "12.5 GB/s". Nil, for unknown, gives "?".
---@param value number|nil
---@param unit? string
---@return string
function units.si(value, unit)
  if not value then
    return "?"
  end

  -- From 999.5 on, three digits would round up to 1000.
  local step = 1
  while value >= 999.5 and step < #PREFIXES do
    value = value / 1000
    step = step + 1
  end

  local digits = ("%.3g"):format(value)
  if value > 0 and value < 0.01 then
    digits = "<0.01"
  end
  if unit then
    return digits .. " " .. PREFIXES[step] .. unit
  end
  return digits .. PREFIXES[step]
end

---Writes a share as a percentage. Nil, for unknown, gives "?".
---@param share number|nil
---@return string
function units.percent(share)
  if not share then
    return "?"
  end
  return ("%.0f%%"):format(share * 100)
end

---Writes a length of time in the largest unit of which it holds at least two.
---@param seconds number
---@return string
function units.duration(seconds)
  for _, unit in ipairs(TIME_UNITS) do
    if seconds >= 2 * unit.seconds then
      return ("%.3g %s"):format(seconds / unit.seconds, unit.name)
    end
  end
  return ("%.3g s"):format(seconds)
end

---Writes a time for a field of a record: in UTC, as RFC 3339 has it.
---@param time number seconds since 1970
---@return string
function units.time(time)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(time)) --[[@as string]]
end

---Writes a time for a sentence: local, as a person types it, and with its zone.
---@param time number|string seconds since 1970, or what `units.time` has written
---@return string
function units.when(time)
  local seconds = type(time) == "string" and clock.parse(time) or tonumber(time)
  return seconds and os.date("%Y-%m-%d %H:%M:%S %Z", math.floor(seconds)) --[[@as string]] or tostring(time)
end

---Writes a day in UTC.
---@param time number seconds since 1970
---@return string
function units.date(time)
  return units.time(time):sub(1, 10)
end

---Writes a count with its noun, as in "1 port" or "3 ports".
---@param count number
---@param noun string
---@return string
function units.count(count, noun)
  local ending = "s"
  if count == 1 then
    ending = ""
  elseif noun:match("ch$") then
    ending = "es"
  end
  return ("%d %s%s"):format(count, noun, ending)
end

---Joins the first few of many words.
---@param words string[]
---@param most? integer 4 by default
---@return string
function units.some(words, most)
  most = most or 4
  if #words <= most then
    return table.concat(words, ", ")
  end
  local first_few = table.concat(words, ", ", 1, most)
  return ("%s and %d more"):format(first_few, #words - most)
end

return units
