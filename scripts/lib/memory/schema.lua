-- The tables of a fabric's memory. docs/memory.md explains them. Times are seconds since 1970.
local schema = {}

schema.VERSION = 1

schema.TABLES = [[
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS readings (name TEXT PRIMARY KEY, time REAL NOT NULL, snapshot BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS switches (guid TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS ports (
  id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, label TEXT, host TEXT, cable TEXT, peer TEXT);
CREATE TABLE IF NOT EXISTS missing (
  key TEXT PRIMARY KEY, kind TEXT, place TEXT, since REAL NOT NULL, retired REAL, finding TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS marks (
  key TEXT PRIMARY KEY, cable TEXT NOT NULL, time REAL NOT NULL, ended TEXT, data TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS faults (
  key TEXT PRIMARY KEY, kind TEXT, severity TEXT, place TEXT, is_open INTEGER, last_seen REAL, data TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS openings (
  key TEXT NOT NULL, opened REAL NOT NULL, cleared REAL, kind TEXT, severity TEXT, place TEXT, record TEXT NOT NULL,
  PRIMARY KEY (key, opened));
CREATE INDEX IF NOT EXISTS openings_by_end ON openings (cleared);
CREATE TABLE IF NOT EXISTS events (
  id INTEGER PRIMARY KEY, time REAL NOT NULL, event TEXT, key TEXT, kind TEXT, severity TEXT, place TEXT,
  record TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS events_by_time ON events (time);
CREATE TABLE IF NOT EXISTS occurrences (
  key TEXT NOT NULL, start REAL NOT NULL, finish REAL NOT NULL, subject TEXT, kind TEXT, severity TEXT, place TEXT,
  count REAL, record TEXT NOT NULL, PRIMARY KEY (key, start));
CREATE INDEX IF NOT EXISTS occurrences_by_end ON occurrences (finish);
CREATE INDEX IF NOT EXISTS occurrences_by_subject ON occurrences (subject, place, finish);
CREATE TABLE IF NOT EXISTS watched (start REAL PRIMARY KEY, finish REAL NOT NULL, step REAL, with_phy INTEGER);
CREATE TABLE IF NOT EXISTS unchecked (
  cable TEXT NOT NULL, start REAL NOT NULL, finish REAL NOT NULL, kind TEXT, PRIMARY KEY (cable, start)) WITHOUT ROWID;
]]

---What each port has counted in an hour or a day: the column, and its counter.
schema.SERIES = {
  { "sent_words", "PortXmitData" },
  { "sent_packets", "PortXmitPkts" },
  { "waits", "PortXmitWait" },
  { "discards", "PortXmitDiscards" },
  { "symbol_errors", "SymbolErrorCounter" },
  { "lost_packets", "PortRcvErrors" },
  { "link_downs", "LinkDownedCounter" },
  { "bits", "phy_received_bits" },
  { "raw_errors", "phy_corrected_bits" },
  { "effective_errors", "phy_effective_errors" },
}

local columns = {}
for i, column in ipairs(schema.SERIES) do
  columns[i] = column[1] .. " INTEGER"
end
local SERIES_TABLE = [[
CREATE TABLE IF NOT EXISTS %s (port INTEGER, time INTEGER, seconds INTEGER, %s, PRIMARY KEY (port, time)) WITHOUT ROWID;
]]
for _, name in ipairs { "hours", "days" } do
  schema.TABLES = schema.TABLES .. SERIES_TABLE:format(name, table.concat(columns, ", "))
end

return schema
