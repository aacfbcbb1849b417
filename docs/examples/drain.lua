script {
  summary = "Print the scontrol commands that drain the hosts whose links are bad",
  description = "It only prints. Read the commands, then pipe them to sh.",
  args_from = "ibtally.readings",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"

local WORTH_DRAINING = { ["bad-cable"] = true, ["link-flap"] = true, ["slow-link"] = true }

function main(args)
  for _, finding in ipairs((diagnosis.run(readings.take(args)))) do
    local port = WORTH_DRAINING[finding.kind] and finding.port
    local host = port and (port.node.host or port.peer and port.peer.node.host)
    -- A node chooses its own description, so only a plain host name may go into a command.
    if host and host:match("^%w[%w._-]*$") then
      out.finding {
        kind = finding.kind, port = port, host = host,
        text = ("scontrol update NodeName=%s State=DRAIN Reason='InfiniBand %s'"):format(host, finding.kind),
      }
    end
  end
end
