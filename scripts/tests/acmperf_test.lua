local HEADING = "svc,Error Count,Resolve Count,No Data,Addr Query Count,Addr Cache Count,Route Query Count,"
  .. "Route Cache Count\n"

local function run(...) return test.run("acmperf", { ... }) end

local function busy()
  sim.acm { requests = 40, hits = 0.75 }
  clock.sleep(10)
end

test.case("with no flag it prints the combined counters", function()
  busy()
  local result = run()
  test.equal(result.output, HEADING .. "simulated,0,400,0,100,300,100,300\nreturn status 0x0\n")
  test.equal(run("-P").output, result.output)
  test.equal(result.summary.route_hit_ratio, 0.75)
  test.contains(run("-P", "col").output, "simulated\nError Count : 0\nResolve Count : 400\n")
end)

test.case("every endpoint is reached by number, name and address", function()
  busy()
  for _, case in ipairs {
    { 300, "-P", "1" }, { 100, "-P", "2" }, { 100, "-P", "s", "-s", "storage" },
    { 100, "-P", "s", "-s", "198.51.100.1" }, { 300, "-P", "s", "-f", "i", "-s", "2001:db8::1" },
  } do
    test.equal(run(unpack(case, 2)).records[1].counters.resolve_count, case[1], table.concat(case, " "))
  end
  test.contains(run("-P", "all").records, { type = "acm", endpoint_index = 2, pkey = "0x8001", address = "storage" })
  test.contains(run("-e", "2").output, ",1,0x8001,2,ibacmp,storage,198.51.100.1\n")
end)

test.case("--every gives rates and ratios", function()
  busy()
  test.equal(run("--every", "2", "--count", "1").output,
    HEADING .. "simulated,0.0,40.0,0.0,10.0,30.0,10.0,30.0\ncache hits: addresses 75.0%, routes 75.0%\n")
end)

test.case("an idle cache has no ratio", function()
  test.contains(run("--ratios").output, "addresses unknown, routes unknown")
end)

test.case("a restart is not a rate", function()
  busy()
  sim.host_reboot { at = 0.5 }
  local result = run("--every", "1", "--count", "1")
  test.contains(result.unchecked, { kind = "reset", counter = "resolve_count" })
  test.equal(result.summary.route_hit_ratio, nil)
end)

for fault, message in pairs {
  absent = "cannot reach ibacm", silent = "did not answer", short = "hung up after 67 of 72", oversized = "claims 4072",
} do
  test.case("a daemon that is " .. fault, function()
    sim.acm { fault = fault }
    local result = run()
    test.contains(result.errors, message)
    test.equal({ result.status, result.output }, { 3, "" })
  end)
end

test.case("bad input is refused", function()
  for _, args in ipairs {
    { "-P", "junk" }, { "-P", "3" }, { "-P", "256" }, { "-P", "s" }, { "-s", "compute" }, { "-e", "9" },
    { "-P", "s", "-s", "192.0.2.99" }, { "-P", "s", "-f", "i", "-s", "compute" }, { "-P", "s", "-s", ("x"):rep(64) },
  } do
    test.equal(run(unpack(args)).status, 2, table.concat(args, " "))
  end
end)
