-- The subnet managers: one is master, it answers, every port follows it, and they are those that the site expects.
local cabling = require "ibtally.common.cabling"
local expected = require "ibtally.checks.managers.expected"
local managers = require "ibtally.measure.managers"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

-- A manager may be busy, or handing over, for a moment. A reading up to this many seconds earlier can show that.
local LATELY = 60
local PORTS_NAMED = 4

---@param case Case
---@param kind string
---@param draft Draft
local function add(case, kind, draft)
  draft.subject = subjects.subnet()
  case:add(kind, draft)
end

---@param case Case
---@param message string
local function doubt(case, message)
  case:doubt { kind = "manager-unsure", message = message }
end

---@param list Manager[]
---@return { managers: string[] }
local function facts_of(list)
  local guids = {}
  for i, manager in ipairs(list) do
    guids[i] = manager.guid
  end
  return { managers = guids }
end

---Lists the silent managers that were so in the reading just before, too, if there is one.
---@param now Managers
---@param lately? Managers
---@return Manager[]
local function hung(now, lately)
  local was_silent = {}
  for _, manager in ipairs(lately and managers.in_state(lately, "silent") or {}) do
    was_silent[manager.guid] = true
  end

  local list = {}
  for _, manager in ipairs(managers.in_state(now, "silent")) do
    if not lately or was_silent[manager.guid] then
      table.insert(list, manager)
    end
  end
  return list
end

---@param case Case
---@param manager Manager
---@param severity Severity
---@param consequence string
local function add_hung(case, manager, severity, consequence)
  add(case, "hung-manager", {
    part = manager.guid,
    severity = severity,
    message = ("the subnet manager on %s does not answer"):format(manager.label),
    evidence = ("The port of %s answers, and says that a manager runs there, but that manager is silent. %s")
      :format(managers.names { manager }, consequence),
    facts = facts_of { manager },
  })
end

---@param case Case
---@param now Managers
local function add_no_master(case, now)
  local evidence = "No subnet manager runs, so no link that comes up is set up, and no new path can be looked up."
  if #now.all > 0 then
    evidence = ("Subnet managers: %s."):format(managers.text(now))
  end
  local may_take_over = #managers.in_state(now, "standby") + #managers.in_state(now, "discovering") > 0
  add(case, "no-master", {
    message = "no subnet manager is master",
    evidence = evidence,
    advice = may_take_over and "A takeover needs about a minute. If this lasts longer, read the managers' logs." or nil,
    facts = facts_of(now.all),
  })
end

---@param case Case
---@param now Managers
---@param lately? Managers
local function judge_without_master(case, now, lately)
  local unknown, silent = managers.in_state(now, "unknown"), managers.in_state(now, "silent")
  local lastingly_silent = hung(now, lately)
  if now.sa_answers then
    doubt(case, "the SA answers, but no subnet manager says that it is master: run this again")
  elseif #unknown > 0 then
    doubt(case, ("whether a subnet manager is master is not known: %s gave no state"):format(managers.names(unknown)))
  elseif #lastingly_silent > 0 then
    for _, manager in ipairs(lastingly_silent) do
      add_hung(case, manager, "critical", "No other is master.")
    end
  elseif #silent > 0 then
    doubt(case, ("the subnet manager on %s was silent once: run this again"):format(managers.names(silent)))
  elseif not now.followed_lid and #case.after.fabric:problems() > 0 then
    -- Advice to start a manager could make a second master.
    doubt(case, "no subnet manager was found to be master, but a part of the fabric could not be seen")
  else
    add_no_master(case, now)
  end
end

---@param case Case
---@param masters Manager[]
---@param lately? Managers
local function judge_rivals(case, masters, lately)
  local names = managers.names(masters)
  if lately and #managers.in_state(lately, "master") < 2 then
    return doubt(case, names .. " each say that they are master, as they may while one hands over: run this again")
  end
  add(case, "two-masters", {
    message = ("%d subnet managers are master"):format(#masters),
    evidence = names .. " each say that they are master, so they can undo each other's LIDs and routes.",
    facts = facts_of(masters),
  })
end

---Names the earlier master if it is another. While there was none, the local port still followed the last one.
---@param case Case
---@param before Managers
---@param master Manager
---@return string|nil
local function former_master(case, before, master)
  local masters = managers.in_state(before, "master")
  if #masters == 1 then
    return masters[1].guid ~= master.guid and masters[1].label or nil
  elseif not before.followed_lid or before.followed_lid == master.lid then
    return nil
  end
  local port = case.before.fabric:find(before.followed_lid)
  return port and port.node.label or "LID " .. before.followed_lid
end

---@param case Case
---@param master Manager
local function judge_followers(case, master)
  local function is_astray(port)
    return port.manager_lid and port.manager_lid ~= master.lid
  end
  local strays = {}
  for i, port in ipairs(fabric.where(managers.agents(case.after), is_astray)) do
    strays[i] = ("%s (follows LID %d)"):format(port.label, port.manager_lid)
  end
  if #strays > 0 then
    add(case, "other-manager", {
      message = units.count(#strays, "port") .. " set up by another manager than the master",
      evidence = ("The master is %s, but these ports ask another for paths: %s.")
        :format(managers.names { master }, units.some(strays, PORTS_NAMED)),
      facts = { ports_astray = #strays, master = master.guid },
    })
  end
end

---@param case Case
---@param before? Managers
---@param master Manager
---@return boolean has_taken_over
local function judge_takeover(case, before, master)
  local former = before and former_master(case, before, master)
  if former then
    add(case, "manager-takeover", {
      message = ("%s has taken over from %s"):format(master.label, former),
      evidence = ("%s has become master, in place of %s."):format(managers.names { master }, former),
      facts = facts_of { master },
    })
  end
  return former ~= nil
end

---@param case Case
local function run(case)
  local now = managers.of(case.after)
  if not now or cabling.cut_off(case.after.fabric) then
    return
  end
  local before = case.before ~= case.after and managers.of(case.before) or nil
  local lately = before and case.after.time - case.before.time <= LATELY and before or nil
  local masters = managers.in_state(now, "master")
  local has_taken_over = #masters == 1 and judge_takeover(case, before, masters[1])
  if case.is_step then
    return
  elseif #masters == 0 then
    return judge_without_master(case, now, lately)
  end

  local is_still_sweeping = has_taken_over and lately
  if #masters > 1 then
    judge_rivals(case, masters, lately)
  elseif not is_still_sweeping then
    judge_followers(case, masters[1])
  end
  for _, manager in ipairs(hung(now, lately)) do
    add_hung(case, manager, "major", "Another is master, but this one could not take over.")
  end
  expected.judge(case, now)
end

---No fault of the managers has ended until there is just one master, and the manager that it names gives its state.
---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local now = managers.of(case.after)
  if not now or #managers.in_state(now, "master") ~= 1 then
    return false
  end
  for _, manager in ipairs(now.all) do
    local is_unheard = manager.state == "silent" or manager.state == "unknown"
    local may_be_the_rival = finding.kind == "two-masters" and manager.state == "unknown"
    if may_be_the_rival or is_unheard and finding.key:find(manager.guid, 1, true) then
      return false
    end
  end
  return true
end

-- These faults lie on no host's path, so none names the hosts that it hurts.
---@type Check
return {
  uses = { "managers" },
  settings = {
    expected_manager = {}, -- a host, a node's name or a GUID on each line
  },
  kinds = {
    ["no-master"] = {
      severity = "critical",
      rank = 6,
      advice = "Start the subnet manager where it usually runs, with its usual configuration, and read its log.",
      harmless = true,
      present = true,
    },
    ["hung-manager"] = {
      severity = "critical",
      rank = 7,
      advice = "Look at that manager's process, load and log; if it is stuck, restart it.",
      harmless = true,
      present = true,
    },
    ["two-masters"] = {
      severity = "critical",
      rank = 8,
      advice = "Stop the one that is not meant to run. If both are, give them the same sm_key.",
      harmless = true,
      present = true,
    },
    ["other-manager"] = {
      severity = "major",
      rank = 91,
      advice = "Look for a second manager, and see in the master's log why it has not set up these ports.",
      harmless = true,
      present = true,
    },
    ["unexpected-manager"] = {
      severity = "major",
      rank = 92,
      advice = "If it is meant to run, add it to expected_manager in health.conf. If not, see that an expected one "
        .. "runs before you stop it.",
      harmless = true,
      present = true,
    },
    ["missing-manager"] = {
      severity = "major",
      rank = 93,
      advice = "Start it, or take it out of expected_manager in health.conf.",
      harmless = true,
      present = true,
    },
    ["manager-takeover"] = {
      severity = "minor",
      rank = 159,
      advice = "Unless that was meant, read the former master's log, and see that a manager stands by again.",
      harmless = true,
      counted = true,
    },
  },
  run = run,
  judged = judged,
}
