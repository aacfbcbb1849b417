script {
  summary = "Drain the hosts whose links are bad, up to a limit",
  description = "Without --apply it only says what it would do.",
  args = {
    { "--limit", type = "integer", min = 1, default = 4, help = "the most hosts that may be drained for this at once" },
    { "--apply", help = "really run scontrol" },
  },
  args_from = "ibtally.readings",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"

local REASON = "InfiniBand "
local WORTH_DRAINING = { ["bad-cable"] = true, ["link-flap"] = true, ["slow-link"] = true }

local function host_of(port)
  local host = port.node.host or port.peer and port.peer.node.host
  -- A node chooses its own description, and Slurm would take "ALL" or "gpu[1-999]" for many hosts.
  if host and host:match("^%w[%w._-]*$") and host:upper() ~= "ALL" then
    return host
  end
end

-- Gives the drained hosts, and how many of them earlier runs drained. Without that count, each run would take more.
local function ask_slurm()
  local command = { "sinfo", "--noheader", "--Node", "--states=drain", "--format=%N|%E" }
  local status, output = process.run(command, { capture = true, timeout = "20s" })
  if status ~= 0 then
    return nil
  end
  local drained, ours = {}, 0
  for _, line in ipairs(strings.split(output or "", "\n")) do
    local host, reason = line:match("^(.-)|(.*)")
    if host and not drained[host] and reason:sub(1, #REASON) == REASON then
      ours = ours + 1
    end
    drained[host or ""] = true
  end
  return drained, ours
end

local function drain(host, kind)
  local command = { "scontrol", "update", "NodeName=" .. host, "State=DRAIN", "Reason=" .. REASON .. kind }
  return process.run(command, { timeout = "20s" }) == 0 and "drained" or "scontrol failed"
end

function main(args)
  diagnosis.load_rules()
  local findings = diagnosis.run(readings.take(args))
  local drained, taken = {}, 0
  if args.apply then
    drained, taken = ask_slurm()
  end
  if not drained then
    out.unchecked { kind = "no-slurm", message = "sinfo failed, so nothing was drained" }
    return
  end

  for _, finding in ipairs(findings) do -- the worst come first
    local host = WORTH_DRAINING[finding.kind] and not finding.ack and finding.port and host_of(finding.port)
    if host then
      local action
      if drained[host] then
        action = "drained already"
      elseif taken >= args.limit then
        action = "left alone: the limit is reached"
      else
        action = args.apply and drain(host, finding.kind) or "would be drained"
        drained[host], taken = true, taken + 1
      end
      out.finding { kind = finding.kind, port = finding.port, host = host, message = action }
    end
  end
end
