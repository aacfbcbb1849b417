script {
  summary = "Post each new finding of health to a chat's webhook, once",
  description = "Run it from cron. It posts a fault again only if that has gone away in between.",
  args = {
    { "--url-file", type = "file", required = true, help = "holds the webhook's URL, which `ps` must not show" },
  },
  args_from = "ibtally.readings",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"

local function read_url(path)
  local file = assert(io.open(path))
  local url = strings.trim(file:read("*a"))
  file:close()
  return url
end

function main(args)
  local url = read_url(args.url_file)
  local memory = state.path("webhook.json")
  local earlier = state.load(memory) or {}
  diagnosis.load_rules()
  local findings, case = diagnosis.run(readings.take(args))

  -- A fault on a port that could not be read may still be there, so then nothing is forgotten.
  local is_complete = #case.unsure == 0 and case.delta.failed == 0
  local posted = is_complete and {} or earlier
  for _, finding in ipairs(findings) do
    local place = finding.port or finding.node
    local text = ("%s at %s: %s"):format(finding.kind, place and place.label or "the fabric", finding.message)
    out.finding { kind = finding.kind, port = finding.port, message = finding.message }
    -- A post that fails is reported by itself, and the next run tries it again.
    if earlier[finding.key] or not finding.ack and http.request { url = url, json = { text = text } } then
      posted[finding.key] = true
    end
  end
  state.save(memory, posted)
end
