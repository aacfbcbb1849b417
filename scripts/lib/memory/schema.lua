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
CREATE TABLE IF NOT EXISTS stays (
  id INTEGER PRIMARY KEY, port TEXT NOT NULL, label TEXT, cable TEXT, serial TEXT NOT NULL, part TEXT,
  first_seen REAL NOT NULL, last_seen REAL, removed REAL, failed REAL, fault TEXT);
CREATE INDEX IF NOT EXISTS stays_that_failed ON stays (cable) WHERE failed IS NOT NULL;
CREATE INDEX IF NOT EXISTS stays_by_port ON stays (port);
CREATE INDEX IF NOT EXISTS stays_by_serial ON stays (serial COLLATE NOCASE);
CREATE TABLE IF NOT EXISTS module_sums (
  stay INTEGER, time INTEGER, readings INTEGER, celsius INTEGER, rx INTEGER, tx INTEGER, bias INTEGER,
  PRIMARY KEY (stay, time)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS repairs (
  cable TEXT NOT NULL, time REAL NOT NULL, action TEXT, fault TEXT, place TEXT, record TEXT NOT NULL,
  PRIMARY KEY (cable, time));
CREATE TABLE IF NOT EXISTS trends (
  port TEXT, measure TEXT, shape TEXT, since REAL, earlier REAL, time REAL, value REAL, pace REAL, retrained INTEGER,
  PRIMARY KEY (port, measure)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS trends_that_rise ON trends (time) WHERE shape != 'steady';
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

-- A day's counts are in `hours` for a week, and then in `days`.
local RATE_OF_DAY = [[(SELECT total(errors) / total(bits) FROM (
  SELECT %s AS errors, bits FROM hours WHERE port = ports.id AND time - module_sums.time BETWEEN 0 AND 86399
  UNION ALL SELECT %s, bits FROM days WHERE port = ports.id AND time = module_sums.time) WHERE errors + bits > 0)]]

---@param column string
---@return string
local function rate_of_day(column)
  return RATE_OF_DAY:format(column, column)
end

schema.TABLES = schema.TABLES .. ([[
CREATE VIEW IF NOT EXISTS module_days AS SELECT stays.port, stays.label, serial, time,
  celsius / 100.0 / readings AS celsius, rx / 100.0 / readings AS rx_dbm, tx / 100.0 / readings AS tx_dbm,
  bias / 100.0 / readings AS bias_ma, %s AS raw_ber, %s AS effective_ber
FROM stays JOIN module_sums ON stay = stays.id LEFT JOIN ports ON ports.key = stays.port;
]]):format(rate_of_day("raw_errors"), rate_of_day("effective_errors"))

return schema
