-- Chooses the bad links that can be taken out of service together, and words the commands. Nothing here runs one.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local impact = require "ibtally.diagnose.impact"
local subjects = require "ibtally.common.subjects"
local uplinks = require "ibtally.diagnose.uplinks"

local disable = {}

---What has been decided about one link.
---@class Decision
---@field link Port
---@field lower Port its end on the switch whose uplink it is
---@field must_stay? "cuts-off"|"no-path"|"few-uplinks"|"partial-view"
---@field why? string that, in words
---@field cuts_off? string a hostlist
---@field after_others? boolean that is so only once the other commands have been run

---The decisions so far.
---@class Choice
---@field case Case
---@field outage Outage with the links that have a command
---@field untouched Outage without them
---@field uplinks Uplinks
---@field partial_view? string why this run cannot tell what is safe
---@field decisions table<Port, Decision> by link
---@field reached table<Node, table<Node, boolean>> from each switch that has been asked about

-- What is added to the advice starts with one of these. It is found again by them, since a stored record has only text.
local OPENINGS = { "`ibportstate ", "Do not disable it" }

---Such a link is worse than no link, since traffic goes on being routed over it.
---@param finding Finding
---@return boolean|nil
local function is_worth_disabling(finding)
  local kind = catalog.kind_of(finding)
  return finding.severity ~= "minor" and (kind.bit_errors or kind.loses_packets or kind.bottleneck)
end

---Gives a finding's cable as it is now, if it still joins the same two switches.
---@param finding Finding
---@param found Fabric
---@return Port|nil
local function present_link(finding, found)
  local subject = finding.subject
  local port = finding.port
  if not port or port.fabric ~= found then
    port = subject.peer_node_guid and subjects.find(subject, found) or nil
  end
  local peer = port and port.peer
  if not port or not peer or peer.node.guid ~= subject.peer_node_guid then
    return nil
  end
  return port.node.type == "switch" and peer.node.type == "switch" and port.link or nil
end

---@param found Fabric
---@return string|nil
local function partial_view_of(found)
  if found.saved and fabric.traits().live then
    return "a saved topology does not show which other links are down"
  elseif #found:nodes() < #found:nodes { all_shards = true } then
    return "a shard does not see which other links are bad"
  end
  return nil
end

---Names a switch. One above the leaves matters for its hosts, so it names those too.
---@param node Node
---@return string
local function named(node)
  local adapters = {}
  for _, port in ipairs(node.tier > 1 and node:ports() or {}) do
    adapters[#adapters + 1] = port.role == "host" and port.peer or nil
  end
  local hosts = cabling.hosts_of(adapters)
  if #hosts == 0 then
    return node.label
  end
  return ("%s on %s"):format(impact.short(fabric.fold(hosts), #hosts), node.label)
end

---@param decision Decision changed in place
---@param loss table from Outage:take
local function note_loss(decision, loss)
  local hosts = cabling.hosts_of(loss.cut_off or {})
  if not loss.cut_off then
    decision.must_stay = "no-path"
    decision.why = ("no path would lead up and then down between %s and %s"):format(named(loss.from), named(loss.to))
  elseif #hosts == 0 then
    decision.must_stay = "cuts-off"
    decision.why = ("that would cut off %s"):format(loss.from.label)
  else
    decision.must_stay = "cuts-off"
    decision.cuts_off = fabric.fold(hosts)
    decision.why = ("that would cut off %s"):format(impact.short(decision.cuts_off, #hosts))
  end
end

---Gives the end of a link whose switch it would leave with too few uplinks. A link across a tier counts at both.
---@param choice Choice
---@param lower Port
---@return Port|nil
local function short_end(choice, lower)
  for _, port in ipairs { lower, lower.role == "across" and lower.peer or nil } do
    local count = choice.uplinks:at(port)
    if count.left - 1 < choice.case.rules.keep_uplinks * count.planned then
      return port
    end
  end
  return nil
end

---@param choice Choice changed in place
---@param link Port
---@return Decision
local function decide(choice, link)
  local decision = { link = link, lower = link.role == "down" and link.peer or link }
  if choice.partial_view then
    decision.must_stay, decision.why = "partial-view", choice.partial_view
    return decision
  end

  local short = short_end(choice, decision.lower)
  local loss
  if short then
    loss = choice.uplinks:at(short).left == 1 and choice.outage:loss(link) or nil -- that says more than the count
  else
    loss = choice.outage:take(link)
  end

  if loss then
    local by_itself = choice.untouched:loss(link)
    decision.after_others = not by_itself
    note_loss(decision, by_itself or loss)
  elseif short then
    local count = choice.uplinks:at(short)
    decision.must_stay = "few-uplinks"
    decision.after_others = count.left < count.present
    decision.why = ("%s would keep only %d of %d uplinks, and keep_uplinks in health.conf is %g"):format(
      short.node.label, count.left - 1, count.planned, choice.case.rules.keep_uplinks)
  else
    choice.uplinks:remove(link)
  end
  return decision
end

---Marks the switches that a port has a route to under up-down routing, once all the commands have been run.
---@param choice Choice
---@param from Port
---@return table<Node, boolean>
local function reached_from(choice, from)
  local home = from.peer and from.peer.node or from.node
  if not choice.reached[home] then
    choice.reached[home] = {}
    for _, node in ipairs(choice.outage:reaches(from)) do
      choice.reached[home][node] = true
    end
  end
  return choice.reached[home]
end

---@param port Port
---@return integer
local function hops_to(port)
  return select(2, (port.route or ""):gsub(",", ""))
end

---Gives the end to disable: one that this host can still reach to enable it again, and of two the nearer.
---@param choice Choice
---@param decision Decision
---@return Port
---@return string|nil host where to run the command, if this host may reach neither
local function end_to_disable(choice, decision)
  local near, far = decision.link, assert(decision.link.peer)
  if hops_to(far) < hops_to(near) then
    near, far = far, near
  end
  local origin = near.fabric.origin
  if not origin or reached_from(choice, origin)[near.node] then
    return near, nil
  elseif reached_from(choice, origin)[far.node] then
    return far, nil
  end

  for _, adapter in ipairs(choice.case:routes():impact(near).behind) do
    if adapter.node.host and reached_from(choice, adapter)[decision.lower.node] then
      return decision.lower, adapter.node.host
    end
  end
  return near, nil
end

---Takes from a finding what an earlier choice has given it.
---@param finding Finding changed in place
function disable.withdraw(finding)
  for _, opening in ipairs((finding.disable_command or finding.must_stay) and OPENINGS or {}) do
    local at = finding.advice:find(" " .. opening, 1, true)
    finding.advice = at and finding.advice:sub(1, at - 1) or finding.advice
  end
  finding.disable_command, finding.disable_from, finding.must_stay, finding.cuts_off = nil, nil, nil, nil
  finding.uplinks, finding.uplinks_left = nil, nil
end

---@param choice Choice
---@param decision Decision
---@param finding Finding
---@return string
local function sentence(choice, decision, finding)
  if decision.must_stay == "partial-view" then
    return ("Do not disable it before you have run `ibtally health`: %s."):format(decision.why)
  elseif decision.must_stay then
    local opening = decision.after_others and "Do not disable it too: after the other commands," or "Do not disable it:"
    return ("%s %s."):format(opening, decision.why)
  end

  local count = choice.uplinks:at(decision.lower)
  local others = count.present - count.left > 1 and "with the other commands " or ""
  local text = ("`%s` takes it out of service, and %sleaves %s %d of %d uplinks."):format(
    finding.disable_command, others, decision.lower.node.label, count.left, count.planned)
  if finding.disable_from then
    return ("%s Run it on %s, since this host may have no route to that switch."):format(text, finding.disable_from)
  end
  return text
end

---@param choice Choice
---@param decision Decision
---@param finding Finding changed in place
local function advise(choice, decision, finding)
  local count = choice.uplinks:at(decision.lower)
  finding.uplinks = count.present
  finding.uplinks_left = decision.must_stay and count.left - 1 or count.left
  finding.must_stay = decision.must_stay
  finding.cuts_off = decision.cuts_off
  if not decision.must_stay then
    local port, host = end_to_disable(choice, decision)
    finding.disable_from = host
    finding.disable_command = ("ibportstate -G %s %d disable"):format(port.guid, port.number)
  end
  finding.advice = finding.advice .. " " .. sentence(choice, decision, finding)
end

---Lists the findings that want a decision, in the order in which they get one. A watcher has sent its open faults'
---commands to people who may run them at any time, so those come first.
---@param case Case its findings are ranked
---@return Finding[]
local function candidates(case)
  local list, had_command = {}, {}
  for _, fault in ipairs(case.options.open or {}) do
    local seen = fault.seen
    if seen.disable_command or fault.extra.command_in_opening == fault.count then
      fault.extra.command_in_opening = fault.count -- the command is taken away while its link is down
      had_command[seen.key] = true
      table.insert(list, seen)
    end
  end
  for _, finding in ipairs(case.findings) do
    if had_command[finding.key] or finding.disable_command or is_worth_disabling(finding) then
      table.insert(list, finding)
    end
  end
  return list
end

---Gives each bad link between switches either a command or the reason why it must stay. All the commands are safe
---together. It renews those of the open faults in the option `open` too, and may be called again with more findings.
---@param case Case its findings are worded and ranked; they are changed in place
function disable.choose(case)
  local found = case.after.fabric
  if not found or case.options.whole == false then
    return
  end

  local wanting, link_of = {}, {}
  for _, finding in ipairs(candidates(case)) do
    disable.withdraw(finding)
    link_of[finding] = present_link(finding, found)
    wanting[#wanting + 1] = link_of[finding] and link_of[finding].role and finding or nil
  end
  if #wanting == 0 then
    return
  end

  local choice = {
    case = case,
    outage = case:routes():outage(),
    untouched = case:routes():outage(),
    uplinks = uplinks.of(case.after),
    partial_view = partial_view_of(found),
    decisions = {},
    reached = {},
  }
  for _, finding in ipairs(wanting) do
    local link = link_of[finding]
    choice.decisions[link] = choice.decisions[link] or decide(choice, link)
  end

  for _, finding in ipairs(wanting) do
    advise(choice, choice.decisions[link_of[finding]], finding)
  end
end

return disable
