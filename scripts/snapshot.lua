script {
  summary = "Save the topology and every port's exact counters",
  description = "Any script runs on the file with --fabric FILE. `zcat FILE | jq` reads it too.",
  examples = {
    "ibtally snapshot before-maintenance.snap",
    "ibtally snapshot --history /var/lib/ibtally/history --every 5m",
  },
  args = {
    { "file", help = "where to save one snapshot" },
    { "--history", placeholder = "DIR", help = "add it to a series instead, and thin the old ones" },
    { "--every", type = "duration", positive = true, help = "go on adding one, this often" },
    { "--count", type = "integer", min = 1, help = "with --every, stop after this many" },
    { "--phy", help = "also NVIDIA's PHY counters, every module, each node's firmware and each switch's hardware" },
    { "--routes", help = "also every switch's forwarding table" },
    { "--host", help = "save this host's own counters instead; with no FILE, print them for `fleet --save`" },
    { "--keep", placeholder = "AGE|N", default = "30d", help = "delete what is older, or beyond this number" },
  },
}

local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local hardware = require "ibtally.read.hardware"
local hosts = require "ibtally.read.hosts"
local rulebook = require "ibtally.diagnose.rules"
local units = require "ibtally.common.units"

-- Gives the history to add to, or nil. A FILE outweighs the environment.
local function history_folder(args)
  if args.history then
    return args.history
  elseif args.file then
    return nil
  end
  return os.getenv("IBTALLY_HISTORY")
end

local PHY_SETS = { "phy_errors", "phy_uptime", "phy_node", "phy_link", "phy_module", "switch_registers" }

-- A snapshot holds whatever a check may want of it later.
local function read(args)
  local rules = rulebook.defaults()
  rules.phy = false
  local sets = catalog.sets(catalog.fabric, rules)
  for _, set in ipairs(args.phy and PHY_SETS or {}) do
    table.insert(sets, set)
  end
  -- What a dump has of the hardware costs no request.
  for _, set in ipairs((args.phy or not fabric.traits().live) and hardware.SETS or {}) do
    table.insert(sets, set)
  end

  local now = collect.now { sets = sets }
  if args.phy then
    collect.need_phy(now.sweep)
  end
  return now
end

local function take(args, folder)
  local now = read(args)
  local ports = now.sweep.count
  if ports == 0 then
    out.unchecked { kind = "not-saved", message = "no port could be read, so no snapshot was written" }
    return
  elseif args.file and cabling.cut_off(now.fabric) then
    out.unchecked { kind = "not-saved", message = "this host's own port is down, so no snapshot was written" }
    return
  end

  local ways = args.routes and routes.of(now.fabric) or nil
  if ways and not ways.has_tables then
    out.unchecked { kind = "no-routes", message = "the source has no forwarding tables, so none is stored" }
  end
  local file = args.file
  local deleted = 0
  if file then
    history.save(file, now.sweep, { routes = ways })
  else
    file, deleted = history.add(folder, now.sweep, { keep = args.keep, keep_going = args.every ~= nil, routes = ways })
  end
  if not file then
    return -- a full disk has been reported, and may have room next time
  end
  out.record("snapshot", {
    file = file,
    time = now.time,
    ports = ports,
    deleted = deleted,
    text = ("%s: %s"):format(file, units.count(ports, "port")),
  })
end

local function take_host(args)
  if args.history or args.every or args.phy or args.routes then
    out.reject("--host takes one reading of this host, and goes with no other option")
  end
  local taken = hosts.take()
  if not args.file then
    return hosts.report(taken)
  end
  local name = assert(rdma.host()).name or "localhost"
  if hosts.save(args.file, rdma.pack(taken.sweep)) then
    out.record("snapshot", { file = args.file, text = ("%s: the counters of %s"):format(args.file, name) })
  end
end

function main(args)
  if args.host then
    return take_host(args)
  end
  local folder = history_folder(args)
  local both = args.file and folder
  local neither = not args.file and not folder
  if both or neither then
    out.reject("give either a FILE or --history DIR")
  elseif args.every and not folder then
    out.reject("--every needs --history DIR")
  end

  if args.every then
    clock.rounds {
      every = args.every,
      count = args.count,
      work = function()
        take(args, folder)
      end,
    }
  else
    take(args, folder)
  end
end
