-- Reads the ranks' journals as they grow: see live/journal.h.
local client = require "parlens.client"
local show = require "parlens.show"
local wire = require "parlens.wire"

local news = {}
news.__index = news

-- `directory` is the steering directory of a run; by default, of this one.
function news.open(directory)
  return setmetatable({
    directory = directory or select(2, client.paths()),
    offsets = {},
    hits = {},
    messages = {},
    series = {},
  }, news)
end

local function in_order(a, b)
  if a.visit ~= b.visit then return a.visit < b.visit end
  return a.rank < b.rank or a.rank == b.rank and a.place < b.place
end

local function describe_hit(hit)
  local where = hit.file
      and (" at %s:%d in %s"):format(hit.file:match("[^/]*$"), hit.line, hit["function"])
    or ""
  local text = ("%s %s %s on rank %d%s, %s visit %d"):format(
    hit.element,
    hit.is_repeat and "was written again as" or hit.count and "is" or "became",
    show.number(hit.value),
    hit.rank,
    where,
    hit.count and "at" or "before",
    hit.visit
  )
  if hit.count and hit.count > 1 then text = ("%s, and so %d more"):format(text, hit.count - 1) end
  if hit.is_repeat then text = text .. "; rewatch() in the next run finds the first write" end
  if hit.lack then text = text .. "; there is no line, since " .. hit.lack end
  return hit.is_last and text .. "; the watch has had too many hits, and is removed" or text
end

function news:read_file(name, fresh)
  local file <close> = io.open(self.directory .. "/" .. name, "rb")
  local offset = self.offsets[name] or 0
  local bytes = file and file:seek("set", offset) and file:read("a") or ""
  local at = 1
  while at + 3 <= #bytes and at + 3 + string.unpack("<I4", bytes, at) <= #bytes do
    local packed
    packed, at = string.unpack("<s4", bytes, at)
    local entry = wire.unpack(packed)
    if entry.sort == "value" then
      local by_rank = self.series[entry.name] or {}
      local series = by_rank[entry.rank] or { visits = {}, values = {} }
      self.series[entry.name], by_rank[entry.rank] = by_rank, series
      table.insert(series.visits, entry.visit)
      table.insert(series.values, entry.value)
    else
      entry.place = at
      table.insert(fresh, entry)
    end
  end
  self.offsets[name] = offset + at - 1
end

-- Returns the hits, prints and errors that are new. Each has a `text`.
function news:read()
  local fresh = {}
  for _, name in ipairs(client.list(self.directory)) do
    if name:find("%.journal$") then self:read_file(name, fresh) end
  end
  table.sort(fresh, in_order)
  for _, entry in ipairs(fresh) do
    entry.place = nil
    if entry.sort == "hit" then entry.text = describe_hit(entry) end
    table.insert(entry.sort == "hit" and self.hits or self.messages, entry)
  end
  return fresh
end

-- With no rank, that of the lowest rank which has it.
function news:history(name, rank)
  local by_rank = self.series[name] or {}
  for each in pairs(rank and {} or by_rank) do
    rank = math.min(rank or each, each)
  end
  return by_rank[rank], rank
end

return news
