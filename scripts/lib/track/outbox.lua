-- Hands events to a site's command, in order, without making the watch wait for it.
local outbox = {}

-- An event that the command fails on this often in a row lets those of other faults go first.
local MOST_ATTEMPTS = 10
local MOST_WAITING = 10000

---Drops the events that were delivered after the memory was last saved.
---@param kept Memory
function outbox.resume(kept)
  local path = kept:path("delivered")
  local file = path and io.open(path)
  if not file then
    return
  end
  local delivered = tonumber(file:read("*a"))
  file:close()

  local waiting = kept.log.outbox
  for position, event in ipairs(waiting) do
    if event.id == delivered then
      kept.log.outbox = { unpack(waiting, position + 1) }
    end
  end
end

---@param event table
---@param why string
local function report_undelivered(event, why)
  local message = ("event %d (%s %s) %s"):format(event.id, event.event, event.place or event.key, why)
  out.unchecked { kind = "not-delivered", message = message }
end

---@param waiting table[]
---@param key string
---@return table[] others
---@return table[] own
local function split(waiting, key)
  local others, own = {}, {}
  for _, event in ipairs(waiting) do
    table.insert(event.key == key and own or others, event)
  end
  return others, own
end

---Decides what becomes of the first event, on which the command has failed.
---@param queue Log changed in place
---@return string outcome
local function after_failure(queue)
  local first = queue.outbox[1]
  local others, own = split(queue.outbox, first.key)
  if first.event == "opened" and own[#own].event == "cleared" then
    queue.outbox, queue.attempts = others, 0
    return "its fault has cleared since, and `ibtally events` still has it"
  elseif queue.attempts >= MOST_ATTEMPTS then
    for _, event in ipairs(own) do
      table.insert(others, event)
    end
    queue.outbox, queue.attempts = others, 0
  end
  return "it will be tried again"
end

---@param kept Memory
---@param wait number
---@return boolean is_idle
local function collect(kept, wait)
  local queue = kept.log
  local done, failure = process.collect(kept.store.file, wait)
  for _ = 1, done or 0 do
    table.remove(queue.outbox, 1)
    queue.attempts = 0
  end
  if failure then
    local event = queue.outbox[1]
    queue.attempts = (queue.attempts or 0) + 1
    report_undelivered(event, ("did not reach --exec: %s; %s"):format(failure, after_failure(queue)))
  end
  return done ~= nil
end

---Takes the results of the runs so far, and starts on the events that wait.
---@param kept Memory
---@param command string for the shell
---@param wait number seconds to give them; the last round waits longer
function outbox.deliver(kept, command, wait)
  local queue = kept.log
  local is_idle = collect(kept, 0)
  while is_idle and #queue.outbox > MOST_WAITING do
    report_undelivered(table.remove(queue.outbox, 1), "is dropped, since too many wait for --exec")
  end

  local inputs = {}
  for i, event in ipairs(is_idle and queue.outbox or {}) do
    event.fabric = fabric.traits().label
    inputs[i] = { id = event.id, input = json.encode(event) .. "\n" }
  end
  if #inputs > 0 then
    local files = { progress = kept:path("delivered"), printed = kept:path("exec.log") }
    process.background(kept.store.file, { "sh", "-c", command }, inputs, files)
  end
  if #inputs > 0 or not is_idle then
    collect(kept, wait)
  end
end

return outbox
