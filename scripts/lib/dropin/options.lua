-- What the drop-ins for infiniband-diags share: their common options.
script {
  args = {
    { "-C", "--Ca", key = "device", placeholder = "NAME", help = "the local adapter" },
    { "-P", "--Port", key = "device_port", type = "integer", min = 0, max = 254, help = "its port" },
    { "-t", "--timeout", type = "integer", placeholder = "MS", positive = true, max = 3600000,
      help = "milliseconds for each attempt" },
    { "-y", "--m_key", placeholder = "KEY", help = "the M_Key; anything but a number asks for it" },
    { "-Y", "--pkey-idx", type = "integer", min = 0, max = 65535, help = "the P_Key index of PMA and SA requests" },
    { "-z", "--config", type = "file", help = "a further ibdiag.conf" },
    { "--node-name-map", type = "file", help = "names for node GUIDs" },
    { "-e", "--errors", help = "say how many MADs were retried or failed" },
    { "-v", "--verbose", type = "count", help = "accepted" },
    { "-d", "--debug", type = "count", help = "log every MAD" },
    { "-V", "--version", type = "version", help = "print the version" },
  },
}

local dropin = {}

---One option of the command line, as the second parameter of `main` lists them.
---@class DropinOption
---@field name string
---@field value any

-- The options whose value becomes a setting as it is.
local SETTING_OF = {
  config = "ibdiag_conf",
  device = "device",
  device_port = "port",
  pkey_idx = "pkey_index",
  node_name_map = "node_name_map",
  outstanding_smps = "smp_window",
  sm_port = "sa_lid",
}

---Reads a number as the old tools do: decimal, 0x hexadecimal, or octal after a 0.
---@param text string
---@return integer|nil
function dropin.number(text)
  if text:match("^0%d+$") then
    return tonumber(text, 8)
  elseif text:match("^%d+$") or text:match("^0[xX]%x+$") then
    return tonumber(text)
  end
  return nil
end

---Checks a GUID argument, and gives it in the form that addresses take.
---@param text string
---@return string
function dropin.guid(text)
  local digits = text:match("^0[xX]0*(%x+)$")
  if digits and #digits <= 16 then
    local padding = ("0"):rep(16 - #digits)
    return "0x" .. padding .. digits:lower()
  end

  -- From 2^53 on a number is rounded, and would name another port.
  local number = dropin.number(text)
  if not number or number >= 2 ^ 53 then
    out.reject(("%q is not a GUID: write 0x and up to 16 hexadecimal digits"):format(text))
  end
  return ("0x%016x"):format(number)
end

---Gives a GUID's digits without leading zeros, as the old tools mostly print them.
---@param guid string
---@return string
function dropin.short(guid)
  return guid:match("^0x0*(%x+)$")
end

---@param value string what followed -y
---@return string
local function given_or_asked_key(value)
  if value:match("^%d") then
    return value
  end
  return term.ask_secret("M_Key: ")
end

---@param option DropinOption
---@return table|nil settings what `fabric.configure` takes
local function settings_of(option)
  local name, value = option.name, option.value
  if name == "timeout" then
    return { timeout = value / 1000 }
  elseif name == "m_key" then
    return { m_key = given_or_asked_key(value) }
  elseif name == "skip_sl" then
    return { service_level = 0 }
  elseif name == "debug" then
    return { trace = true }
  end
  return SETTING_OF[name] and { [SETTING_OF[name]] = value }
end

---Applies the options in the order given, so that -z acts at its place among them.
---@param given DropinOption[] the second parameter of main
function dropin.configure(given)
  for _, option in ipairs(given) do
    local settings = settings_of(option)
    if settings then
      fabric.configure(settings)
    end
  end
end

---Tells whether ibtally was started through a link with a real tool's name.
---@param tool string
---@return boolean
function dropin.stands_in_for(tool)
  return process.self() == tool
end

---Says what became of the MADs, if -e asks for it.
---@param args { errors: boolean|nil }
function dropin.finish(args)
  if args.errors then
    local mads = fabric.stats()
    out.warn(("%d MADs sent: %d timed out, %d busy, %d redirected; %d requests failed"):format(
      mads.sent, mads.timeouts, mads.busy, mads.redirects, mads.failed))
  end
end

return dropin
