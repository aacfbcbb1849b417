local function run()
  return test.run("./webhook.lua", { "--url-file", test.file("url", "https://chat.example/hooks/s3cret\n") })
end

test.case("a fault is posted once, and again when it returns", function()
  sim.fat_tree {}
  sim.flap { port = "leaf01/3", lasting = "1m" }
  sim.flap { port = "leaf01/3", at = "1h" }
  local posts = test.endpoint("https://chat.example/")
  run()
  run()
  test.equal(#posts, 1)
  test.contains(json.decode(posts[1].body).text, "link-flap at leaf01/3")
  clock.sleep("30m")
  test.equal(run().status, 0)
  clock.sleep("31m")
  run()
  test.equal(#posts, 2)
end)

test.case("a post that fails is reported without its secret, and tried again", function()
  sim.fat_tree {}
  sim.flap { port = "leaf01/3" }
  test.endpoint("https://chat.example/", { status = 503 })
  local failure = test.contains(run().unchecked, { kind = "refused" })
  test.equal(failure.message, "POST to https://chat.example failed: the server answered 503 Service Unavailable")
  local posts = test.endpoint("https://chat.example/")
  run()
  test.equal(#posts, 1)
end)
