-- A month of a fabric with the real spread of rates, bursts and weather, in which some links drift to their limits.
local DAY = 86400
local LARGE = os.getenv("IBTALLY_SCENARIOS") ~= nil

local ONE_IN = LARGE and 12 or 5

-- Each drifts at a steady pace from where it is, and reaches its limit after a week to four.
local function plant(link, sort)
  local port = math.random(2) == 1 and link or link.peer
  local days = 7 + 21 * math.random()
  local start = (30 - days) * math.random()
  local drift = { port = port.node.guid .. "/" .. port.number, at = start * DAY, over = days * DAY }
  if sort == "db" then
    drift.db = 6
  else
    drift[sort] = sort == "raw" and 1e-5 or 1e-11
  end
  sim.drift(drift)
  return clock.now() + (start + days) * DAY
end

for seed = 1, LARGE and 3 or 1 do
  test.case("drifting links are named two days before their limit, and steady ones are not: " .. seed, function()
    math.randomseed(seed)
    sim.seed { value = seed }
    sim.fat_tree { leaves = LARGE and 40 or 6, spines = 10, hosts = LARGE and 20 or 10, rate = "4xNDR" }
    sim.phy { worst_links = true }
    sim.traffic { age = "60d" }
    sim.weather { swing = 2 }

    local limit_at, steady, sort_of = {}, 0, {}
    for i, link in ipairs(require("ibtally.common.cabling").links(fabric.discover():ports())) do
      local key = link.node.guid .. "/" .. link.number
      if i % ONE_IN == 0 then
        sort_of[key] = ({ "raw", "raw", "db", "raw", "db", "effective" })[i / ONE_IN % 6 + 1]
        limit_at[key] = plant(link, sort_of[key])
      else
        steady = steady + 1
      end
    end

    local named_at = {}
    for _, record in ipairs(test.run("watch", { "--every", "6h", "--count", "121" }).records) do
      for _, event in ipairs(record.type == "event" and (record.members or { record }) or {}) do
        local key = event.kind == "worsening-link" and event.key:match(" (.*)")
        if key and event.event == "opened" then
          named_at[key] = named_at[key] or clock.parse(record.time)
        end
      end
    end

    local drifting, in_time, wrongly = 0, 0, 0
    for key, time in pairs(limit_at) do
      drifting = drifting + 1
      if (named_at[key] or math.huge) <= time - 2 * DAY then
        in_time = in_time + 1
      elseif LARGE then
        print("late", key, sort_of[key], named_at[key] and (time - named_at[key]) / DAY)
      end
    end
    for key in pairs(named_at) do
      wrongly = wrongly + (limit_at[key] and 0 or 1)
    end
    print(("%d of %d drifting links were named in time, and %d of %d steady ones"):format(
      in_time, drifting, wrongly, steady))
    assert(in_time >= 0.9 * drifting)
    assert(wrongly <= steady / 1000)
  end)
end
