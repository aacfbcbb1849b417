-- Fills a memory as a year of watching would: each port's real hour is repeated, and every day has faults.
script { summary = "Age a memory", args = { { "folder" } } }

local HOUR, DAY = 3600, 86400
local OCCURRENCES_A_DAY = 200

local COUNTS = [[waits * ?2, discards * ?2, symbol_errors * ?2, lost_packets * ?2, link_downs * ?2, bits * ?2,
  raw_errors * ?2, effective_errors * ?2]]
local COPY = [[INSERT OR IGNORE INTO %s
  SELECT port, ?1, seconds * ?2, sent_words * ?2, sent_packets * ?2, %s FROM one_hour]]
local COPY_MODULES = [[INSERT OR IGNORE INTO module_sums SELECT stay, ?, 24, celsius * 24, rx * 24, tx * 24, bias * 24
  FROM one_reading]]

function main(args)
  local db = assert(sqlite.open(sqlite.list(args.folder)[1]))
  local now = db:rows("SELECT max(time) AS time FROM hours WHERE seconds >= 3000")[1].time
  db:run("CREATE TEMP TABLE one_hour AS SELECT * FROM hours WHERE time = " .. now)
  db:run("CREATE TEMP TABLE one_reading AS " ..
    "SELECT stay, celsius / readings AS celsius, rx / readings AS rx, tx / readings AS tx, bias / readings AS bias " ..
    "FROM module_sums GROUP BY stay")
  db:run("PRAGMA cache_size = -800000")
  assert(db:transaction(function()
    for day = 365, 8, -1 do
      db:run(COPY:format("days", COUNTS), now - now % DAY - day * DAY, 24)
    end
    for day = 365, 1, -1 do
      db:run(COPY_MODULES, now - now % DAY - day * DAY)
    end
    for hour = 8 * 24, 1, -1 do
      db:run(COPY:format("hours", COUNTS), now - hour * HOUR, 1)
    end
    db:run([[WITH RECURSIVE ago(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ago WHERE n < 365 * ?1)
      INSERT INTO occurrences
      SELECT key || n, ?2 - n * ?3, ?2 - n * ?3 + 30, subject, kind, severity, place, count, record
      FROM ago, (SELECT * FROM occurrences LIMIT 1)]], OCCURRENCES_A_DAY, now, DAY / OCCURRENCES_A_DAY)
    db:run("UPDATE watched SET start = ?", now - 365 * DAY)
  end))
  print(now)
end
