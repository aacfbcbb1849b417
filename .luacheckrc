std = "lua51"
max_line_length = 120
globals = { "main" }
read_globals = {
  "bit",
  "script", "fabric", "pma", "smp", "sa", "rdma", "acm", "history", "out", "clock", "json", "config", "term", "process",
  "state", "html", "sim", "test", "phy", "routes", "csv", "journal", "acks", "http", "strings", "sql", "sqlite",
}
exclude_files = { ".tools", "dist" }
-- The stubs define the globals that scripts only read, with empty bodies.
files["docs/stubs.lua"] = { ignore = { "121", "122", "212", "241", "631" } }
