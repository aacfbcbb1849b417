-- Defines the standard tables of the module `sql`, which requires this before its first query.
require "ibtally.tables.subnet"
require "ibtally.tables.host"
require "ibtally.tables.memory"

return {}
