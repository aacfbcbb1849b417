script {
  summary = "Ports whose symbol errors are rising",
  args = {
    { "--window", type = "duration", default = "10s", help = "time between the two readings" },
    { "--limit", type = "number", default = 10, min = 0, help = "errors each second that are still acceptable" },
  },
}

function main(args)
  local ports = fabric.discover():ports()
  local before = pma.sweep(ports)
  clock.sleep(args.window)
  local rates = pma.sweep(ports):since(before):per_second()
  for port, counter, rate in rates:over { SymbolErrorCounter = args.limit } do
    out.finding { port = port, kind = "symbol-errors", counter = counter, value = rate }
  end
end
