-- Entries of this process's journal: see journal.h.
local services = require "parlens.services"
local wire = require "parlens.wire"

local journal = {}

local LONGEST_TEXT = 65536
local EVERY_VALUE_UNTIL = 10000
local LEAST_SECONDS_BETWEEN = 0.01

-- `sort` is "print", "error", "hit" or "value".
function journal.add(sort, here, entry)
  entry.sort, entry.rank, entry.visit = sort, here.rank, entry.visit or here.visit
  entry.text = entry.text and entry.text:sub(1, LONGEST_TEXT)
  services.journal(wire.pack(entry), sort == "hit" or sort == "error")
end

local series = {}

-- A long series is thinned, so that a fast program cannot fill the journal.
function journal.value(here, name, value)
  local known, now = series[name] or { count = 0 }, services.now()
  series[name] = known
  if
    known.visit == here.visit
    or known.count >= EVERY_VALUE_UNTIL and now < known.time + LEAST_SECONDS_BETWEEN
  then
    return
  end
  known.count, known.time, known.visit = known.count + 1, now, here.visit
  journal.add("value", here, { name = name, value = value })
end

return journal
