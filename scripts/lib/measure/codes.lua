-- Names and advice for the codes of NVIDIA's physical layer. A code that is not known here keeps its number.
local codes = {}

---@class CodeMeaning
---@field name string
---@field advice? string

local CLEAN = "Clean and reseat both ends; if it goes on, replace the cable."

---The advice for a poor signal, which says no more than a finding's own.
codes.CLEAN = CLEAN

local NEW_MODULE = "Reseat the module; if it goes on, replace it."
local COOL = "Check the fans, the airflow and the heat of the room."
local POWER = "Check that this module is allowed in this port, and the power supply."
local SETTINGS = "Check that both ports and the cable allow the same speed and FEC mode."
local COMMANDED = "Find out who or what gave the command."
local FIRMWARE = "Update the firmware of both ends; if it goes on, tell the vendor."

---Builds a table from rows of codes, name and advice. Codes are numbers and ranges, as in "2-4 38".
---@param rows string[][]
---@return table<integer, CodeMeaning>
local function by_code(rows)
  local meanings = {}
  for _, row in ipairs(rows) do
    for first, last in row[1]:gmatch("(%d+)%-?(%d*)") do
      for code = tonumber(first), tonumber(last) or tonumber(first) do
        meanings[code] = { name = row[2], advice = row[3] }
      end
    end
  end
  return meanings
end

local FEC = by_code {
  { "0", "none" },
  { "1", "Fire code" },
  { "2", "RS(528,514)" },
  { "3", "RS(271,257)" },
  { "4 6 7", "RS(544,514)" },
  { "5 8", "RS(546,516) with PLR" },
  { "9 10", "RS(272,258)" },
  { "11 12", "RS(544,514) with PLR" },
  { "13", "RS(271,257) with PLR" },
  { "14 15", "RS(272,258) with PLR" },
  { "16-18", "RS(288,258) with PLR" },
}

local STATUS = by_code {
  { "0", "nothing wrong" },
  { "1", "closed by a command", COMMANDED },
  { "2-4 38 39 69", "negotiation failed", SETTINGS },
  { "5-8 62-66", "training failed", CLEAN },
  { "9-13", "no lock on the signal", CLEAN },
  { "14", "the far end reports a fault", "Inspect the far end." },
  { "15 17 42 48 49 52", "poor signal", CLEAN },
  { "16 24-32", "the cable does not suit the port", SETTINGS },
  { "18 19 22 23 50 55", "internal error", FIRMWARE },
  { "34 35", "speed reduced", CLEAN },
  { "56", "the lanes' clocks differ", NEW_MODULE },
  { "57 60", "no signal" },
  { "70", "bit error rate out of limits", CLEAN },
  { "128", "still coming up" },
  { "1023", "no information" },
  { "1024", "no cable", "Plug the cable in, or reseat it." },
  { "1025 1028 1029 1036", "module not accepted", "Use a part that this device's firmware supports." },
  { "1026 1027", "module unreadable", NEW_MODULE },
  { "1030", "module shut down by heat", COOL },
  { "1031", "short circuit", "Take the module out, and replace it." },
  { "1032 1035 1040", "over a power limit", POWER },
  { "1033 1034 1054", "module turned off by a command", COMMANDED },
  { "1042 1047 1048", "module fault", NEW_MODULE },
  { "1043-1046", "speed limited by the module", SETTINGS },
  { "1050-1053", "module did not start", NEW_MODULE },
  { "1055-1063", "external laser fault", "Check the laser source and its fibre." },
}

local LINK_DOWN = by_code {
  { "0", "none" },
  { "1", "not known" },
  { "2 28-30 47 49", "too many bit errors", CLEAN },
  { "3-6", "lost lock on the signal", CLEAN },
  { "7 8", "clock mismatch", NEW_MODULE },
  { "9 13 43", "too many errors or recoveries", CLEAN },
  { "10 39 45 58", "too much retransmission", CLEAN },
  { "11", "heartbeat lost", "Inspect the far end." },
  { "12 14 31", "flow control failed", FIRMWARE },
  { "15 17 19 22 48 52 53", "a command", COMMANDED },
  { "16 18", "a command, on a noisy link", CLEAN },
  { "20 21 50 51", "the far end's fault or request" },
  { "23", "cable pulled", "If nobody pulled it, check that the module is latched." },
  { "24", "module unreachable", NEW_MODULE },
  { "25", "module too hot", COOL },
  { "26 27", "module drew too much power", POWER },
  { "32-34 36 37", "the far end was stopped or reset" },
  { "35", "the far end overheated", COOL },
  { "38 40", "reset by the hardware", FIRMWARE },
  { "42", "did not wake from low power", FIRMWARE },
  { "44 59 61 62", "the device contained a fault", FIRMWARE },
  { "46 60", "laser fault or module reset", NEW_MODULE },
}

---@param meanings table<integer, CodeMeaning>
---@param code integer
---@return string name
---@return string|nil advice
local function look_up(meanings, code)
  local meaning = meanings[code]
  if not meaning then
    return ("code %d"):format(code), nil
  end
  return meaning.name, meaning.advice
end

---Names a value of `link_fec`.
---@param code integer
---@return string
function codes.fec(code)
  return (look_up(FEC, code))
end

---Tells whether a FEC mode sends failed blocks again (PLR). It gives nil for an unknown one.
---@param code integer
---@return boolean|nil
function codes.retransmits(code)
  return FEC[code] and FEC[code].name:find("PLR") ~= nil
end

---Explains a value of `link_status`.
---@param code integer
---@return string name
---@return string|nil advice
function codes.status(code)
  return look_up(STATUS, code)
end

-- These need a module, or a far end that answers. An unused port has none of them, whether or not it holds a module.
local FAULTS = by_code {
  { "5-8 15 17 42 48 49 52 56 62-66 70", "of the signal" },
  { "1025-1032 1035 1036 1040 1042 1047 1048 1050-1053 1055-1063", "of the module" },
}

---The value of `link_down_reason` for a module that was pulled out.
codes.PULLED = 23

---Tells whether a value of `link_status` names a fault, and not just the lack of a far end.
---@param code integer
---@return boolean
function codes.is_fault(code)
  return FAULTS[code] ~= nil
end

---Explains a value of `link_down_reason`.
---@param code integer
---@return string name
---@return string|nil advice
function codes.link_down(code)
  return look_up(LINK_DOWN, code)
end

return codes
