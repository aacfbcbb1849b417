script {
  summary = "Check that every leaf switch has all its uplinks",
  args = {
    { "--leaves", default = "^leaf", help = "a Lua pattern for the leaves' names" },
    { "--uplinks", type = "integer", default = 4, help = "how many each should have" },
  },
}

function main(args)
  local leaves = 0
  for _, node in ipairs(fabric.discover():nodes { type = "switch" }) do
    if node.short_name:match(args.leaves) then
      local count = 0
      for _, port in ipairs(node:ports()) do
        if port.state == "Active" and port.peer and port.peer.node.type == "switch" then count = count + 1 end
      end
      if count < args.uplinks then
        out.finding { kind = "lost-uplink", node = node, value = count,
          message = ("expected %d uplinks, found %d"):format(args.uplinks, count) }
      end
      leaves = leaves + 1
    end
  end
  if leaves == 0 then out.reject("no switch's name matches " .. args.leaves) end
  out.summary { leaves = leaves }
end
