-- What the drop-ins for infiniband-diags share: their common options, and ibdiag.conf.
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
    { "-v", "--verbose", type = "count", help = "the same as -e" },
    { "-d", "--debug", type = "count", help = "log every MAD" },
    { "-V", "--version", type = "version", help = "print the version" },
  },
}

local dropin = {}

---Reads a number as the old tools do: decimal, 0x hexadecimal, or octal after a 0.
---@param text string
---@return integer|nil
function dropin.number(text)
  if text:match("^0%d+$") then
    return tonumber(text, 8)
  end
  return (text:match("^%d+$") or text:match("^0[xX]%x+$")) and tonumber(text) or nil
end

---Checks a GUID argument, and gives it in the form that addresses take.
---@param text string
---@return string
function dropin.guid(text)
  local digits = text:match("^0[xX]0*(%x+)$")
  if digits and #digits <= 16 then
    return "0x" .. ("0"):rep(16 - #digits) .. digits:lower()
  elseif (dropin.number(text) or math.huge) < 2 ^ 53 then
    return ("0x%016x"):format(dropin.number(text))
  end
  out.reject(("%q is not a GUID: write 0x and up to 16 hexadecimal digits"):format(text))
end

---Gives a GUID's digits without leading zeros, as the old tools mostly print them.
---@param guid string
---@return string
function dropin.short(guid)
  return guid:match("^0x0*(%x+)$")
end

---@param settings table
---@param file string
local function read_conf(settings, file)
  for _, line in ipairs(config.read(file)) do
    local function number(low, high)
      local n = dropin.number(line.value)
      if not n or n < low or n > high then
        out.reject(("%s:%d: %s needs a number from %d to %d"):format(file, line.line, line.name, low, high))
      end
      return n
    end
    local name = line.name:lower()
    if name == "ca" then
      settings.device = line.value
    elseif name == "port" then
      settings.port = number(0, 254)
    elseif name == "timeout" then
      settings.timeout = number(1, 3600000) / 1000
    elseif name == "m_key" then
      settings.m_key = number(0, 2 ^ 64) and line.value
    elseif name == "mlx_epi" then
      settings.fdr10 = line.value:lower():match("^true") ~= nil
    end
  end
end

local SETTING_OF = {
  device = "device", device_port = "port", pkey_idx = "pkey_index", node_name_map = "node_name_map",
  outstanding_smps = "smp_window", sm_port = "sa_lid",
}

---Applies ibdiag.conf and then the options in the order given, so that -z acts at its place among them.
---@param given table[] the second parameter of main
function dropin.configure(given)
  local settings = {}
  local default = config.system_file("infiniband-diags/ibdiag.conf")
  if default then
    read_conf(settings, default)
  end
  for _, option in ipairs(given) do
    local name, value = option.name, option.value
    if name == "config" then
      read_conf(settings, value)
    elseif name == "timeout" then
      settings.timeout = value / 1000
    elseif name == "m_key" then
      settings.m_key = value:match("^%d") and value or term.ask_secret("M_Key: ")
    elseif name == "skip_sl" then
      settings.service_level = 0
    elseif name == "debug" then
      settings.trace = true
    elseif SETTING_OF[name] then
      settings[SETTING_OF[name]] = value
    end
  end
  fabric.configure(settings)
end

---Says what became of the MADs, if -e or -v asks for it.
---@param args table
function dropin.finish(args)
  if args.errors or args.verbose > 0 then
    local mads = fabric.stats()
    out.warn(("%d MADs sent: %d timed out, %d busy, %d redirected; %d requests failed"):format(
      mads.sent, mads.timeouts, mads.busy, mads.redirects, mads.failed))
  end
end

return dropin
