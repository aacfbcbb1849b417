script {
  summary = "Ask the fabric, this host or the memory a question in SQL",
  description = [[
A query reads only the columns that it names. A counter's name gives its total, NAME_rise what it counted in --window,
and NAME_rate that for each second. What is not known is NULL, and unchecked. `ibtally help sql` has more.]],
  examples = {
    [[ibtally sql "select module_part, count(*), max(raw_ber) from ports group by 1 order by 3 desc"]],
    [[ibtally sql "select label, SymbolErrorCounter_rise from ports where node = ?" leaf01 --window 1s]],
    "ibtally sql --columns ports",
  },
  args = {
    { "query", help = "one SELECT, in the dialect of SQLite" },
    { "values", repeated = true, help = "one for each ? in the query" },
    { "--table", repeated = true, placeholder = "NAME=FILE", help = "make a table of a CSV file with headings" },
    { "--bars", help = "draw the last column as bars" },
    { "--histogram", help = "draw how the values of the last column are spread" },
    { "--log", help = "with --histogram, one range for each power of ten" },
    { "--tables", help = "list the tables" },
    { "--columns", placeholder = "TABLE", help = "list a table's columns" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
  },
  args_from = "ibtally.readings",
}

---Takes text for a number only if nothing is lost by that, as a leading zero or the end of a long serial would be.
---@param text string
---@return number|nil
local function plain_number(text)
  local mantissa = text:match("^-?([%d.]+)[eE][+-]%d+$") or text:match("^-?([%d.]+)$")
  local is_plain = mantissa and #mantissa <= 15 and not mantissa:match("^0%d")
  return is_plain and tonumber(text) or nil
end

---@param headings string[]
---@return string[] names as a query can write them
local function column_names(headings)
  local names, times = {}, {}
  for i, heading in ipairs(headings) do
    local name = heading:lower():gsub("[%s%p]+", "_"):match("^_*(.-)_*$")
    name = name == "" and "column" or name
    times[name] = (times[name] or 0) + 1
    names[i] = times[name] > 1 and name .. "_" .. times[name] or name
  end
  return names
end

---Gives the place of the headings: a title may stand above them, in one cell.
---@param rows string[][]
---@return integer
local function heading_row(rows)
  for i, row in ipairs(rows) do
    if table.concat(row, "", 2) ~= "" then
      return i
    end
  end
  return 1
end

---@param option string NAME=FILE
local function add_file(option)
  local name, file = option:match("^([%a_][%w_]*)=(.+)$")
  if not name then
    out.reject(("--table %s: write a name and a file, as in racks=racks.csv"):format(option))
  end
  local rows = csv.rows(file)
  if #rows == 0 then
    out.reject(file .. " is empty: it needs a row of headings")
  end

  local first = heading_row(rows)
  local records = { columns = column_names(rows[first]) }
  for i = first + 1, #rows do
    local record = {}
    for place, column in ipairs(records.columns) do
      local cell = rows[i][place] or ""
      record[column] = cell ~= "" and (plain_number(cell) or cell) or nil
    end
    table.insert(records, record)
  end
  sql.add(name, records)
end

---@param args table
---@return table[] rows
local function answer(args)
  if args.tables then
    return sql.tables()
  elseif args.columns then
    return sql.columns(args.columns)
  elseif not args.query then
    out.reject([[give a query, as in: ibtally sql "select label, rate from ports"; --tables lists the tables]])
  end

  local values = {}
  for i, text in ipairs(args.values or {}) do
    values[i] = plain_number(text) or text
  end
  table.insert(values, {
    window = args.window,
    since = args.since,
    history = args.history,
    hosts = args.hosts,
    folder = args.folder,
  })
  return sql.rows(args.query, unpack(values))
end

---Draws the last column in the text format. The other formats still get the rows.
---@param rows table[]
---@param args table
local function draw(rows, args)
  local options = args.histogram and { log = args.log } or nil
  local is_drawn, picture = pcall(args.bars and term.bars or term.histogram, rows, options)
  if not is_drawn then
    out.reject("the last column cannot be drawn: " .. tostring(picture):gsub("^.-term%.%a+: ", ""))
  end
  out.text(picture)
  out.table(rows, { text = false })
end

---@param args table
function main(args)
  for _, option in ipairs(args.table or {}) do
    add_file(option)
  end
  if args.bars and args.histogram then
    out.reject("--bars and --histogram are two pictures: give only one")
  end
  out.columns("row", {})
  local rows = answer(args)
  if args.bars or args.histogram then
    draw(rows, args)
  else
    out.table(rows)
  end
end
