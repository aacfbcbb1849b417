script {
  summary = "Traffic and symbol errors, added up by rack",
  args = {
    { "sheet", type = "file", required = true, help = "a CSV file with the columns host and rack" },
    { "--window", type = "duration", default = "5s", positive = true, help = "time between the two readings" },
  },
}

-- Gives the racks in the sheet's order, each with its name and its hosts.
local function read_racks(sheet)
  local racks, by_name = {}, {}
  for _, row in ipairs(csv.read(sheet, { "host", "rack" })) do
    if not by_name[row.rack] then
      by_name[row.rack] = { name = row.rack, hosts = {} }
      table.insert(racks, by_name[row.rack])
    end
    table.insert(by_name[row.rack].hosts, row.host)
  end
  return racks
end

-- Gives nil unless every port's value is known: a part of a total would look like a quiet rack.
local function total(rates, ports, counter)
  local sum = 0
  for _, port in ipairs(ports) do
    local sample = rates:get(port)
    if not sample or not sample[counter] then
      return nil
    end
    sum = sum + (counter == "PortXmitData" and sample:bytes(counter) or sample[counter])
  end
  return sum
end

function main(args)
  local racks = read_racks(args.sheet)
  local found = fabric.discover()
  local adapters = found:ports { type = "ca" }
  local before = pma.sweep(adapters)
  clock.sleep(args.window)
  local rates = pma.sweep(adapters):since(before):per_second()

  for _, rack in ipairs(racks) do
    local missing = found:missing_hosts(rack.hosts)
    if #missing > 0 then
      local message = ("rack %s has no total: %s is not on the fabric"):format(rack.name, fabric.fold(missing))
      out.unchecked { kind = "missing-host", message = message }
    else
      local ports = found:ports { hosts = rack.hosts, type = "ca" }
      out.record("rack", {
        name = rack.name,
        hosts = fabric.fold(rack.hosts),
        sent_bytes_per_second = total(rates, ports, "PortXmitData"),
        errors_per_second = total(rates, ports, "SymbolErrorCounter"),
      })
    end
  end
end
