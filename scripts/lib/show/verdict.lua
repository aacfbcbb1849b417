-- Reports a diagnosis. A terminal gets what fits one screen; a pipe, a file and the machine formats get all of it.
local diagnosis = require "ibtally.diagnosis"
local units = require "ibtally.common.units"

local verdict = {}

local STYLE = { critical = "red", major = "yellow", minor = "bold" }
local SET_NAMES = { fec = "FEC counters", phy_errors = "PHY counters" }
local INDENT = 4
local WARNING = "ibtally: not checked: "

-- The line that names the source, which may wrap, and the next prompt.
local ROWS_AROUND = 3

local held = {}
local shown_at_once = {}
local every_record ---@type table[]|nil

---Holds back the text of unchecked ports and nodes, since a finding may come to say it better.
function verdict.hold_unchecked()
  local records = {}
  every_record = records
  out.watch("unchecked", function(record)
    table.insert(records, record)
  end)
  out.view("unchecked", function(record)
    if record.port or record.node or record.places then
      table.insert(held, record)
      return nil
    end
    table.insert(shown_at_once, record.message)
    return record.message
  end)
end

---Gives every unchecked record since `hold_unchecked`, whoever reported it.
---@return table[]|nil
function verdict.unchecked()
  return every_record
end

---@param text string
---@return integer
local function count_lines(text)
  local _, breaks = text:gsub("\n", "")
  return breaks + 1
end

---@param finding Finding
---@return string
function verdict.evidence(finding)
  local evidence = finding.evidence or ""
  if finding.when then
    return evidence .. " " .. finding.when
  end
  return evidence
end

---Lists the names that a finding's text may have, which must not be broken over two lines.
---@param finding Finding
---@return string[]
local function names_in(finding)
  local names = {}
  local port = finding.port
  for _, one in ipairs(port and { port, port.peer } or {}) do
    table.insert(names, one.label)
    table.insert(names, one.node.label)
  end
  names[#names + 1] = finding.node and finding.node.label
  for _, down in ipairs(finding.facts.down or finding.facts.nodes or {}) do
    table.insert(names, down.label)
  end
  for command in finding.advice:gmatch("`[^`]+`") do
    table.insert(names, command)
  end
  return names
end

---Names a finding's place in some columns. One end in full says more than parts of both.
---@param finding Finding
---@param columns integer
---@return string
local function shortened(finding, columns)
  local name = finding.subject.place
  if term.width(name) > columns and finding.port then
    name = finding.port.link.label
  end
  return (term.fit(name, columns):gsub(" +$", ""))
end

---@param number integer
---@param finding Finding
---@param width integer
---@return string long
---@return string short one line
local function forms(number, finding, width)
  local names, guids = finding.subject.place, finding.subject.guids or ""
  local what = finding.severity .. " " .. finding.kind
  local start = ("%2d. %s  "):format(number, term.style(what, STYLE[finding.severity]))
  local room = width - #("%2d. %s  "):format(number, what)
  local short = start .. shortened(finding, math.max(room, 12))
  local whole = names_in(finding)

  local ack = finding.ack
  if ack then
    local said = ("acknowledged by %s until %s"):format(ack.by or "the site", units.when(ack["until"]))
    local line = ("%s %s: %s%s"):format(what, names, said, ack.note and ": " .. ack.note or "")
    return term.style(("%2d. %s"):format(number, term.wrap(line, width, INDENT, whole)), "dim"), short
  end

  local margin = "\n" .. (" "):rep(INDENT)
  local title = start .. names
  if term.width(names) > room then
    title = start:gsub(" +$", "") .. margin .. term.wrap(names, width, INDENT, whole)
  end
  -- The GUIDs share the title's line where there is room.
  local before_guids = term.width(names) + 2 + #guids <= room and "  " or margin
  if guids ~= "" then
    title = title .. before_guids .. term.style(guids, "dim")
  end
  local long = title
    .. margin .. term.wrap(verdict.evidence(finding), width, INDENT, whole)
    .. margin .. term.wrap("> " .. finding.advice, width, INDENT, whole)
  return long, short
end

---Tells whether a finding already says what a record does.
---@param case Case
---@param record table
---@return boolean
local function is_said(case, record)
  if record.places then
    return record.explained_by ~= nil
  end
  local port = record.port or record.node:ports()[1]
  return port ~= nil and case:is_explained(port)
end

---@param record table an unchecked one
---@return string
local function line_of(record)
  local subject = record.port or record.node
  local line = subject and subject.label .. ": " .. record.message or record.message
  return acks.covering(record) and line .. " (acknowledged)" or line
end

---Shows what `hold_unchecked` has held back, for a script that will not come to `report`.
function verdict.release_unchecked()
  for _, record in ipairs(held) do
    out.warn("not checked: " .. line_of(record))
  end
  held = {}
  out.view("unchecked", line_of)
end

---Words the unchecked records that were held back. The diagnosis's own come first, since each covers many ports.
---@param case Case
---@return string[]
local function take_unchecked(case)
  local grouped, single = {}, {}
  for _, record in ipairs(held) do
    if not is_said(case, record) then
      table.insert(record.places and grouped or single, line_of(record))
    end
  end
  held = {}
  for _, line in ipairs(single) do
    table.insert(grouped, line)
  end
  return grouped
end

---@param line string
---@param columns integer
---@return integer rows that it takes as a warning
local function rows_of_warning(line, columns)
  return math.ceil(term.width(WARNING .. line) / columns)
end

---Cuts the unchecked lines to some rows of a terminal.
---@param lines string[]
---@param columns integer
---@param most integer
---@return string[] kept
---@return integer rows
local function fit_unchecked(lines, columns, most)
  local kept, rows = {}, 0
  for i, line in ipairs(lines) do
    local needed = rows_of_warning(line, columns)
    local for_the_rest = i < #lines and 1 or 0
    if i > 1 and rows + needed + for_the_rest > most then
      table.insert(kept, ("%d more; --all lists them"):format(#lines - #kept))
      return kept, rows + 1
    end
    table.insert(kept, line)
    rows = rows + needed
  end
  return kept, rows
end

---Counts the findings from one on, by kind.
---@param findings Finding[]
---@param first integer
---@return string
local function not_shown(findings, first)
  local kinds, counts = {}, {}
  for i = first, #findings do
    local kind = findings[i].kind --[[@as string]]
    if not counts[kind] then
      table.insert(kinds, kind)
    end
    counts[kind] = (counts[kind] or 0) + 1
  end
  for i, kind in ipairs(kinds) do
    kinds[i] = counts[kind] .. " " .. kind
  end
  return "Not shown: " .. table.concat(kinds, ", ") .. ". --all shows everything."
end

-- A few findings with no detail say more than one more in full.
local SHORT_FORMS = 5

---Chooses each finding's text: the worst in full, then a line each, and none for those that do not fit.
---@param findings Finding[]
---@param width integer
---@param room number rows
---@return string[] texts
---@return string|nil footer
local function lay_out(findings, width, room)
  local long, rows = {}, 0
  for i, finding in ipairs(findings) do
    if rows > room then
      break
    end
    long[i] = forms(i, finding, width)
    rows = rows + count_lines(long[i])
  end
  if #long == #findings and rows <= room then
    return long, nil
  end

  room = room - count_lines(term.wrap(not_shown(findings, 1), width))
  local texts = {}
  for i, text in ipairs(long) do
    local kept_for_others = i == 1 and 0 or math.min(#findings - i, SHORT_FORMS)
    if count_lines(text) + kept_for_others > room then
      break
    end
    texts[i] = text
    room = room - count_lines(text)
  end
  for i = #texts + 1, math.min(#texts + room, #findings) do
    texts[i] = select(2, forms(i, findings[i], width))
  end
  if #texts == #findings then
    return texts, "--all gives the evidence and advice for each."
  end
  return texts, term.wrap(not_shown(findings, #texts + 1), width)
end

---Says which counters only some ports have.
---@param case Case
---@return string|nil
function verdict.coverage(case)
  local parts = {}
  for i, part in ipairs(case.coverage or {}) do
    local name = SET_NAMES[part.name] or part.name
    parts[i] = ("%s %s"):format(part.ports == 0 and "none has" or part.ports .. " have", name)
  end
  if #parts == 0 then
    return nil
  end
  return ("Of %s, %s."):format(units.count(case.coverage[1].of, "cabled port"), table.concat(parts, ", "))
end

---@param case Case
---@param width integer
---@param with_coverage? boolean
---@return string heading
local function report_summary(case, width, with_coverage)
  local sweep = case.delta or case.after.sweep --[[@as Sweep]]
  local ports = sweep.count
  local unread = #case.after.ports - ports
  local count = #case.findings == 0 and "No findings" or units.count(#case.findings, "finding")
  local acknowledged = 0
  for _, finding in ipairs(case.findings) do
    acknowledged = acknowledged + (finding.ack and 1 or 0)
  end
  if acknowledged > 0 then
    count = ("%s (%d acknowledged)"):format(count, acknowledged)
  end
  local heading = ("%s in %s"):format(count, units.count(ports, "port"))
  if case.delta then
    heading = heading .. " over " .. units.duration(sweep.seconds)
  end
  if unread > 0 then
    heading = ("%s (%d more not read)"):format(heading, unread)
  elseif #case.findings == 0 and #(every_record or case.unsure) > 0 then
    heading = heading .. ", but not all could be checked"
  end
  if ports == 0 then
    heading = #case.findings == 0 and "No port could be read" or count .. "; no port could be read"
  end

  local text = term.style(term.wrap(heading, width), "bold")
  if case.rules_out and with_coverage then
    text = text .. "\n" .. term.style(term.wrap(case.rules_out, width), "dim")
  end
  out.summary { ports = ports, unread_ports = unread, seconds = case.delta and sweep.seconds, text = text }
  return text
end

---Reports each finding in a few lines, however many there are.
---@param findings Finding[]
function verdict.list(findings)
  for _, finding in ipairs(findings) do
    local subject = finding.subject
    local title = ("%s %s: %s"):format(finding.severity, finding.kind, subject.place)
    if subject.guids then
      title = ("%s (%s)"):format(title, subject.guids)
    end
    if finding.ack then
      title = ("%s, acknowledged until %s"):format(title, units.when(finding.ack["until"]))
    end
    diagnosis.report(finding, ("%s\n  %s"):format(title, finding.message))
  end
end

---Reports the findings, the notes and what could not be checked.
---@param case Case
---@param options? { in_full: boolean?, with_coverage: boolean? } even on a terminal; and in the text too
function verdict.report(case, options)
  options = options or {}
  local columns, rows = term.size()
  local width = math.max(math.min(columns or 80, 120), 40) - 1
  local heading = report_summary(case, width, options.with_coverage)
  local notes = #case.notes > 0 and term.wrap(table.concat(case.notes, " "), width)
  local coverage = verdict.coverage(case)
  local coverage_text = coverage and options.with_coverage and term.wrap(coverage, width)
  local unchecked = take_unchecked(case)

  local room = math.huge
  if columns and rows and not options.in_full then
    local unchecked_rows
    unchecked, unchecked_rows = fit_unchecked(unchecked, columns, math.floor(rows / 4))
    room = rows - ROWS_AROUND - count_lines(heading) - unchecked_rows
    room = room - (notes and count_lines(notes) or 0) - (coverage_text and count_lines(coverage_text) or 0)
    for _, line in ipairs(shown_at_once) do
      room = room - rows_of_warning(line, columns)
    end
  end
  shown_at_once = {}

  local texts, footer = lay_out(case.findings, width, room)
  for i, finding in ipairs(case.findings) do
    diagnosis.report(finding, texts[i] or false)
  end
  if footer then
    out.text(footer)
  end
  if notes or case.rules_out then
    local sentences = { unpack(case.notes) }
    sentences[#sentences + 1] = case.rules_out -- the text has it in the heading
    out.record("note", { message = table.concat(sentences, " "), text = notes and term.style(notes, "dim") })
  end
  if coverage then
    local text = coverage_text and term.style(coverage_text, "dim") or false
    out.record("coverage", { parts = case.coverage, message = coverage, text = text })
  end
  for _, line in ipairs(unchecked) do
    out.warn("not checked: " .. line)
  end
  out.view("unchecked", line_of) -- nothing will come to say a later one better
end

return verdict
