script {
  summary = "Find links that are slower than they should be, and cables that are missing, extra or moved",
  examples = { "ibtally topology cabling.topo; ibtally links --expect cabling.topo --expect-rate 4xNDR" },
  args = {
    { "--expect", type = "file", help = "a saved topology to compare with" },
    { "--expect-rate", placeholder = "RATE", help = "the least that any link should run at, as in 4xHDR or 200" },
    { "--hosts", type = "hostlist", help = "only these hosts' cables" },
    { "--all", help = "also list the links that are fine" },
  },
}

local cabling = require "ibtally.cabling"
local readings = require "ibtally.readings"
local units = require "ibtally.units"

function main(args)
  local least = args.expect_rate and fabric.gbps(args.expect_rate)
  local expected = args.expect and readings.expected(args.expect, args.hosts)
  local found = fabric.discover()
  local now = { fabric = found, ports = found:ports { hosts = args.hosts } }

  local links, slow, problems = cabling.links(now.ports), {}, 0
  for _, link in ipairs(links) do
    local shortfall = cabling.shortfall(link, least)
    if shortfall then
      cabling.report { kind = "slow-link", port = link, message = shortfall }
      slow[link], problems = true, problems + 1
    elseif not link.gbps then
      out.unchecked { kind = "unknown-rate", port = link, message = "its rate is not known: " .. cabling.rate(link) }
    elseif args.all then
      out.record("link", { port = link, state = link.state, width = link.width, speed = link.speed, gbps = link.gbps,
        text = ("%s: %s, %s"):format(cabling.place { port = link }, cabling.rate(link), link.state) })
    end
  end

  for _, change in ipairs(expected and cabling.compare(expected, now) or {}) do
    if change.kind == "slower-link" then change.kind = not slow[change.port.link] and "slow-link" end
    if change.kind and change.kind ~= "faster-link" then
      cabling.report(change)
      problems = problems + 1
    end
  end
  if fabric.source() == "topology" and not least and not expected then
    out.unchecked { kind = "no-limits",
      message = "a saved topology does not say what its ports allow: give --expect-rate or --expect" }
  end
  out.summary { links = #links, text = units.count(#links, "link") .. ", " .. units.count(problems, "finding") }
end
