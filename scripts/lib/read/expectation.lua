-- What a fabric should look like: a saved topology, or a cabling plan.
script {
  args = {
    { "--expect", type = "path", help = "a saved topology or a plan, to find what is missing, extra or moved" },
    { "--columns", placeholder = "A,B,C,D", help = "the plan's headings: one end's device and port, then the other's" },
    { "--hca-map", type = "path", help = "a CSV file of port,hca-name: which adapter a host's port in the plan is" },
    { "--partial", help = "the plan covers only a part of the fabric, so leave other cables alone" },
    { "--expect-rate", placeholder = "RATE", help = "the least that any link should run at, as in 4xHDR or 200" },
  },
}

local sheet = require "ibtally.read.plan"
local stored = require "ibtally.read.stored"

local expectation = {}

---A reading, or else a plan with its `file`.
---@class Expectation: Reading
---@field plan? Plan

---Loads what --expect names, or stops with status 2.
---@param args table
---@param chosen? Scope
---@param use_site_topology? boolean without --expect, use /etc/ibtally/topology
---@return Expectation|nil
function expectation.load(args, chosen, use_site_topology)
  local file = args.expect
  if not file and use_site_topology then
    file = config.system_file("ibtally/topology")
    if not file then
      local message = "use_topology is set, and /etc/ibtally/topology is missing: save it with `ibtally topology`"
      out.unchecked { kind = "no-topology", message = message }
    end
  end

  local saved = file and not args.columns and stored.unless_sheet(file, chosen) or nil
  if file and not saved then
    local planned = sheet.read(file, args)
    planned.partial = args.partial
    ---@diagnostic disable-next-line: missing-fields
    return { file = file, plan = planned, scope = chosen }
  elseif args.columns or args.partial or args.hca_map then
    out.reject("--columns, --hca-map and --partial are for a cabling plan: add --expect PLAN.csv")
  end
  return saved --[[@as Expectation]]
end

return expectation
