-- Walks through a history once, for the charts and to date the findings.
local cabling = require "ibtally.cabling"
local diagnosis = require "ibtally.diagnosis"
local ports = require "ibtally.report.ports"

local timeline = {}

local MOST_CABLES = 4

---@param interval table
---@return table step false stands for what is not known
local function measure(interval)
  local delta, step = interval.delta, { sent = false, waits = false, unknown = 0 }
  for _ in delta:failures() do step.unknown = step.unknown + 1 end
  for port, sample in delta:each() do
    local words, packets, waits = sample.PortXmitData, sample.PortXmitPkts, sample.PortXmitWait
    if not words then
      step.unknown = step.unknown + 1
    elseif port.node.type == "ca" then
      step.sent = (step.sent or 0) + words * 4 / sample.seconds
    end
    if packets and waits then step.waits = math.max(step.waits or 0, waits / math.max(packets, 1)) end
  end
  step.errors = delta.count > 0 and 0
  for _, sample in delta:each(ports.ERRORS) do step.errors = step.errors + ports.errors(sample) / sample.seconds end
  return step
end

---@return number|false errors each second, at both ends
local function cable_errors(delta, cable)
  local rate = 0
  for _, port in ipairs { cable, cable.peer } do
    local sample = delta:get(port)
    if not sample then return false end
    local count, more = ports.errors(sample)
    if more and count == 0 then return false end
    rate = rate + count / sample.seconds
  end
  return rate
end

---Gives the charts of a history. As health does, it dates the findings and adds those that began in the last step.
---@param taken table from ibtally.readings
---@param options table for diagnosis.run
---@param findings table[] changed in place
---@return table charts `times`, and `series`, each with a value for every step between two times
function timeline.follow(taken, options, findings)
  local series = {
    { title = "Errors on all ports, at least", unit = "/s", field = "errors", values = {} },
    { title = "Data sent by all adapters", unit = "B/s", field = "sent", values = {} },
    { title = "Waits for each packet, at the worst port", unit = "", field = "waits", values = {} },
    { title = "Ports left out: not read, stuck or reset", unit = "", field = "unknown", values = {} },
  }
  local cables = {}
  for _, finding in ipairs(findings) do
    if (finding.kind == "bad-cable" or finding.kind == "link-flap") and #cables < MOST_CABLES then
      cables[#cables + 1] = finding.port
      series[#series + 1] = { title = "Errors on " .. cabling.place(finding), unit = "/s", cable = #cables,
        values = {} }
    end
  end
  local times = { taken.before.time }
  diagnosis.date(taken, options, findings, function(interval)
    local step = measure(interval)
    for _, one in ipairs(series) do
      one.values[#times] = one.cable and cable_errors(interval.delta, cables[one.cable]) or step[one.field] or false
    end
    times[#times + 1] = interval.after.time
  end)
  return { times = times, series = series }
end

return timeline
