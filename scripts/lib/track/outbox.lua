-- Hands events to a site's command, in order, without making the watch wait for it.
local outbox = {}

-- An event that the command fails on this often must not hold up all later ones.
local MOST_ATTEMPTS = 10
local MOST_WAITING = 1000

---@param kept Memory
---@return string
local function progress_file(kept)
  return kept.folder .. "/delivered"
end

---Drops the events that were delivered after the state was last saved.
---@param kept Memory
function outbox.resume(kept)
  local file = kept.is_locked and io.open(progress_file(kept))
  if not file then
    return
  end
  local delivered = tonumber(file:read("*a")) or 0
  file:close()
  local waiting = kept.data.outbox
  while waiting[1] and waiting[1].id <= delivered and delivered <= kept.data.last_id do
    table.remove(waiting, 1)
  end
end

---@param event table
---@param why string
local function report_undelivered(event, why)
  local message = ("event %d (%s %s) %s"):format(event.id, event.event, event.place or event.key, why)
  out.unchecked { kind = "not-delivered", message = message }
end

---@param kept Memory
---@param wait number
---@return boolean is_idle
local function collect(kept, wait)
  local waiting = kept.data.outbox
  local done, failure = process.collect(kept.folder, wait)
  for _ = 1, done or 0 do
    table.remove(waiting, 1)
  end
  local event = waiting[1]
  if failure then
    kept.data.attempts = (done == 0 and kept.data.attempts or 0) + 1
    local gives_up = kept.data.attempts >= MOST_ATTEMPTS
    local next_step = gives_up and "`ibtally events` still has it" or "it will be tried again"
    report_undelivered(event, ("did not reach --exec: %s; %s"):format(failure, next_step))
    if gives_up then
      table.remove(waiting, 1)
      kept.data.attempts = 0
    end
  elseif done and done > 0 then
    kept.data.attempts = 0
  end
  return done ~= nil
end

---Takes the results of the runs so far, and starts on the events that wait.
---@param kept Memory
---@param command string for the shell
---@param wait number seconds to give them; the last round waits longer
function outbox.deliver(kept, command, wait)
  local data = kept.data
  local is_idle = collect(kept, 0)
  while is_idle and #data.outbox > MOST_WAITING do
    report_undelivered(table.remove(data.outbox, 1), "is dropped, since too many wait for --exec")
  end

  local inputs = {}
  local first_unsaved = data.unlogged[1] and data.unlogged[1].id or math.huge
  for _, event in ipairs(is_idle and data.outbox or {}) do
    if event.id < first_unsaved then
      table.insert(inputs, { id = event.id, input = json.encode(event) .. "\n" })
    end
  end
  if #inputs > 0 then
    local files = kept.is_locked and { progress = progress_file(kept), printed = kept.folder .. "/exec.log" } or {}
    process.background(kept.folder, { "sh", "-c", command }, inputs, files)
  end
  if #inputs > 0 or not is_idle then
    collect(kept, wait)
  end
end

return outbox
