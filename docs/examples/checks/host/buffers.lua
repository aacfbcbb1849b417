-- A check for `hostcheck`: packets that arrived while no program had posted a buffer for them.

---@type Check
return {
  needs = { "counters" },
  settings = { missed_buffers_per_second = 10 },
  kinds = {
    ["out-of-buffers"] = { severity = "minor", advice = "Find the program that posts too few receives." },
  },
  run = function(case)
    for link, rise in case.delta:rows("counters") do
      local missed = rise:at_least("out_of_buffer")
      if missed > case.rules.missed_buffers_per_second * rise.seconds then
        case:add("out-of-buffers", { link = link, message = "packets found no buffer", value = missed })
      end
    end
  end,
}
