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
    { "--keep", placeholder = "AGE|N", default = "30d", help = "delete what is older, or beyond this number" },
  },
}

local readings = require "ibtally.readings"
local units = require "ibtally.units"

local function take(args, folder)
  local now = readings.live()
  if now.sweep.count == 0 then
    out.unchecked { kind = "not-saved", message = "no port could be read, so no snapshot was written" }
    return
  end
  local file, deleted = args.file, 0
  if file then
    history.save(file, now.sweep)
  else
    file, deleted = history.add(folder, now.sweep, { keep = args.keep })
  end
  out.record("snapshot", { file = file, time = now.time, ports = now.sweep.count, deleted = deleted,
    text = ("%s: %s"):format(file, units.count(now.sweep.count, "port")) })
end

function main(args)
  local folder = args.history or not args.file and os.getenv("IBTALLY_HISTORY")
  if (args.file ~= nil) == (folder and true or false) then
    out.reject("give either a FILE or --history DIR")
  elseif args.every and not folder then
    out.reject("--every needs --history DIR")
  end
  if not args.every then return take(args, folder) end
  for _ in clock.every(args.every, args.count) do
    -- An outage is when the history matters most, so a device that has gone does not end it.
    local done, err = pcall(take, args, folder)
    if not done and (type(err) == "string" or err.kind == "input") then error(err, 0) end
  end
end
