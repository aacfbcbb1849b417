-- Error counters that cannot show a rise: stuck at their maximum, or reset by someone else.
local ERRORS = require("ibtally.errorreport").ERRORS

-- Each counter's bit in perfquery's reset mask. With 64-bit counters the bits lie 16 places higher.
local WATCHED, BIT = { "PortFECUncorrectableBlockCtr" }, {}
for i, counter in ipairs(ERRORS) do
  if counter ~= "PortXmitWait" then WATCHED[#WATCHED + 1], BIT[counter] = counter, 2 ^ (i - 1) end
end

---Gives the commands that clear some counters of one port, and nothing else of PortCounters.
---@param port Port
---@param sample Sample
---@param stuck string[]
---@return string
local function commands(port, sample, stuck)
  local list, mask = {}, 0
  local place = ("-G %s %d"):format(port.guid, port.number)
  for _, counter in ipairs(stuck) do
    if BIT[counter] then mask = mask + BIT[counter] else list[1] = "ibtally perfquery -R -T " .. place end
  end
  if mask > 0 and sample:bits("SymbolErrorCounter") == 64 then
    list[#list + 1] = ("ibtally perfquery -R -x %s 0x%x"):format(place, mask * 2 ^ 16)
  elseif mask > 0 then
    list[#list + 1] = ("ibtally perfquery -R %s 0x%x"):format(place, mask)
  end
  return table.concat(list, "; ")
end

---@param case Case
---@param port Port
---@param sample Sample
---@param stuck string[]
local function add_stuck(case, port, sample, stuck)
  local command = commands(port, sample, stuck)
  local evidence = ("%s is saturated at %s, so new errors go unseen."):format(table.concat(stuck, ", "), port.label)
  local finding = case:found("bad-cable", port) or case:found("link-flap", port) or case:found("blind-spot", port)
  if finding then
    finding.evidence = finding.evidence .. " " .. evidence
    finding.advice = finding.advice .. (finding.command and "; " or " Then clear: ") .. command
  else
    finding = case:add("blind-spot", { port = port, message = stuck[1] .. " is saturated", evidence = evidence,
      counter = stuck[1], weight = #stuck })
    finding.advice = finding.advice .. " " .. command
  end
  finding.command = (finding.command and finding.command .. "; " or "") .. command
end

---@param case Case
return function(case)
  for port, delta in case.delta:each(WATCHED) do
    local stuck, reset = {}, {}
    for _, counter in ipairs(delta:names("saturated")) do
      if BIT[counter] or counter == WATCHED[1] then stuck[#stuck + 1] = counter end
    end
    for _, counter in ipairs(delta:names("reset")) do
      if BIT[counter] then reset[#reset + 1] = counter end
    end
    if #stuck > 0 then add_stuck(case, port, delta, stuck) end
    if #reset > 0 and not case:is_explained(port) then
      case.unsure[#case.unsure + 1] = { kind = "reset", port = port,
        message = "someone else reset " .. table.concat(reset, ", ") .. ", so some errors may have gone unseen" }
    end
  end
end
