-- Numbers for people.
local units = {}

local PREFIXES = { "", "k", "M", "G", "T", "P", "E" }

---Writes a quantity with three digits and an SI prefix, as in "12.5 GB/s". Nil, for unknown, gives "?".
---@param value number|nil
---@param unit? string
---@return string
function units.si(value, unit)
  if not value then return "?" end
  local step = 1
  while value >= 999.5 and step < #PREFIXES do value, step = value / 1000, step + 1 end
  local digits = value < 0.01 and value > 0 and "<0.01" or ("%.3g"):format(value)
  return digits .. (unit and " " .. PREFIXES[step] .. unit or PREFIXES[step])
end

---Writes a share as a percentage.
---@param share number|nil
---@return string
function units.percent(share)
  return share and ("%.0f%%"):format(share * 100) or "?"
end

---Writes a length of time in its largest sensible unit.
---@param seconds number
---@return string
function units.duration(seconds)
  for _, unit in ipairs { { 86400, "d" }, { 3600, "h" }, { 60, "min" } } do
    if seconds >= 2 * unit[1] then return ("%.3g %s"):format(seconds / unit[1], unit[2]) end
  end
  return ("%.3g s"):format(seconds)
end

---Writes a time in UTC.
---@param time number
---@return string
function units.time(time)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(time))
end

---Writes a count with its noun, as in "1 port" or "3 ports".
---@param count number
---@param noun string
---@return string
function units.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or noun:match("ch$") and "es" or "s")
end

---Joins the first few of many words.
---@param words string[]
---@param most? integer 4 by default
---@return string
function units.some(words, most)
  most = most or 4
  return table.concat(words, ", ", 1, math.min(#words, most))
    .. (#words > most and (" and %d more"):format(#words - most) or "")
end

return units
