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

---One option of the command line, as the second parameter of `main` lists them.
---@class DropinOption
---@field name string
---@field value any

---What `fabric.configure` takes.
---@class DropinSettings
---@field device? string
---@field port? integer
---@field timeout? number seconds
---@field m_key? string
---@field pkey_index? integer
---@field service_level? integer
---@field smp_window? integer
---@field sa_lid? integer
---@field fdr10? boolean
---@field node_name_map? string
---@field trace? boolean

---@class DropinConfLine
---@field name string
---@field value string
---@field line integer its number in the file

-- The options whose value becomes a setting as it is.
local SETTING_OF = {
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

---Gives a line's value as a number, or stops with status 2.
---@param file string
---@param line DropinConfLine
---@param low number
---@param high number
---@return integer
local function conf_number(file, line, low, high)
  local number = dropin.number(line.value)
  if not number or number < low or number > high then
    out.reject(("%s:%d: %s needs a number from %d to %d"):format(file, line.line, line.name, low, high))
  end
  return number --[[@as integer]]
end

---@param settings DropinSettings changed in place
---@param file string an ibdiag.conf
local function read_conf(settings, file)
  for _, line in ipairs(config.read(file)) do
    local name = line.name:lower()
    if name == "ca" then
      settings.device = line.value
    elseif name == "port" then
      settings.port = conf_number(file, line, 0, 254)
    elseif name == "timeout" then
      local milliseconds = conf_number(file, line, 1, 3600000)
      settings.timeout = milliseconds / 1000
    elseif name == "m_key" then
      -- The key is checked, but kept as text: a number cannot hold 64 bits.
      conf_number(file, line, 0, 2 ^ 64)
      settings.m_key = line.value
    elseif name == "mlx_epi" then
      settings.fdr10 = line.value:lower():match("^true") ~= nil
    end
  end
end

---@param value string what followed -y
---@return string
local function given_or_asked_key(value)
  if value:match("^%d") then
    return value
  end
  return term.ask_secret("M_Key: ")
end

---Applies ibdiag.conf and then the options in the order given, so that -z acts at its place among them.
---@param given DropinOption[] the second parameter of main
function dropin.configure(given)
  local settings = {}
  local system_conf = config.system_file("infiniband-diags/ibdiag.conf")
  if system_conf then
    read_conf(settings, system_conf)
  end
  for _, option in ipairs(given) do
    local name = option.name
    if name == "config" then
      read_conf(settings, option.value)
    elseif name == "timeout" then
      settings.timeout = option.value / 1000
    elseif name == "m_key" then
      settings.m_key = given_or_asked_key(option.value)
    elseif name == "skip_sl" then
      settings.service_level = 0
    elseif name == "debug" then
      settings.trace = true
    elseif SETTING_OF[name] then
      settings[SETTING_OF[name]] = option.value
    end
  end
  fabric.configure(settings)
end

---Says what became of the MADs, if -e or -v asks for it.
---@param args { errors: boolean|nil, verbose: integer }
function dropin.finish(args)
  if args.errors or args.verbose > 0 then
    local mads = fabric.stats()
    out.warn(("%d MADs sent: %d timed out, %d busy, %d redirected; %d requests failed"):format(
      mads.sent, mads.timeouts, mads.busy, mads.redirects, mads.failed))
  end
end

return dropin
