-- What health judges by, and what it advises: the settings and the kinds of every check, in one table.
-- `ibtally health --rules` prints it in the form that /etc/ibtally/health.conf takes.
local checks = require "ibtally.checks"

---@alias Rules table<string, any>

---@type Rules
local rules = {}

for _, check in ipairs(checks.list) do
  for name, default in pairs(check.settings or {}) do
    rules[name] = default
  end
end

for _, check in ipairs(checks.list) do
  for name, kind in pairs(check.kinds or {}) do
    rules[name] = { severity = kind.severity, advice = kind.advice, enabled = true }
  end
end

return rules
