-- Reports a diagnosis so that it fits one screen. The machine formats always get all of it.
local cabling = require "ibtally.cabling"
local units = require "ibtally.units"

local verdict = {}

local STYLE = { critical = "red", major = "yellow", minor = "bold" }
local MOST_UNCHECKED = 5

local held = {}

---Holds back the text of unchecked ports and nodes, since a finding may come to say it better.
function verdict.hold_unchecked()
  out.view("unchecked", function(record)
    if not (record.port or record.node) then return record.message end
    held[#held + 1] = record
  end)
end

---@param number integer
---@param finding table
---@param width integer
---@return string long
---@return string short
local function forms(number, finding, width)
  local names, guids = cabling.place(finding)
  local title = ("%2d. %s  %s"):format(number, term.style(finding.kind, STYLE[finding.severity]), names)
  local function paragraph(text) return "\n    " .. term.wrap(text, width, 4) end
  local since = finding.first_seen and " First seen by " .. finding.first_seen .. "." or ""
  -- The GUIDs share the title's line where there is room.
  local fits = #finding.kind + #names + #guids + 8 <= width
  return title .. (fits and "  " or "\n    ") .. term.style(guids, "dim") .. paragraph(finding.evidence .. since)
    .. paragraph("> " .. finding.advice), title
end

---@param case Case
---@param all boolean
local function show_unchecked(case, all)
  local shown, hidden = 0, 0
  for _, record in ipairs(held) do
    local port = record.port or record.node:ports()[1]
    if all or not (port and case:is_explained(port)) then
      if all or shown < MOST_UNCHECKED then
        shown = shown + 1
        out.warn(("not checked: %s: %s"):format(record.port or record.node, record.message))
      else
        hidden = hidden + 1
      end
    end
  end
  if hidden > 0 then out.warn(("not checked: %d more; --all lists them"):format(hidden)) end
  held = {}
end

---Reports the findings, the notes and what could not be checked.
---@param case Case
---@param all? boolean do not shorten anything
function verdict.report(case, all)
  local columns, rows = term.size()
  local width, findings = math.max(math.min(columns or 80, 120), 40) - 1, case.findings
  for _, record in ipairs(case.unsure) do out.unchecked(record) end

  local ports, seconds, unread = case.delta.count, case.delta.seconds, #case.after.ports - case.delta.count
  local heading = ("%s in %s over %s%s"):format(#findings == 0 and "No findings" or units.count(#findings, "finding"),
    units.count(ports, "port"), units.duration(seconds), unread > 0 and (" (%d more not read)"):format(unread) or "")
  out.summary { ports = ports, unread_ports = unread, seconds = seconds,
    text = ports > 0 and term.style(heading, "bold") or "No port could be read" }

  -- Each finding gets its long form while that leaves a line for every later one.
  local room, left_out = all and math.huge or (rows or 48) - 3 - #case.notes, 0
  for number, f in ipairs(findings) do
    local long, short = forms(number, f, width)
    local lines = select(2, long:gsub("\n", "")) + 1
    local text = false
    if lines + math.min(#findings - number, 8) <= room and left_out == 0 then
      text, room = long, room - lines
    elseif room > 1 or room == 1 and number == #findings then
      text, room, left_out = short, room - 1, left_out + 1
    else
      left_out = left_out + 1
    end
    out.finding { kind = f.kind, severity = f.severity, port = f.port, node = f.node, message = f.message,
      evidence = f.evidence, advice = f.advice, counter = f.counter, value = f.value, command = f.command,
      bit_error_rate = f.bit_error_rate, first_seen = f.first_seen, text = text }
  end
  if left_out > 0 then out.text(("--all gives the last %d in full."):format(left_out)) end
  if #case.notes > 0 then
    local lines = {}
    for i, note in ipairs(case.notes) do lines[i] = term.style(term.wrap(note, width), "dim") end
    out.record("note", { message = table.concat(case.notes, " "), text = table.concat(lines, "\n") })
  end
  show_unchecked(case, all)
end

return verdict
