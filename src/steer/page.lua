-- What the viewer's Live page asks. web/src/live/job.ts is the other side. Nothing that it sends is
-- run as Lua.
local api = require "parlens.api"
local arrays = require "parlens.arrays"
local client = require "parlens.client"
local fail = require "parlens.fail"
local ranks = require "parlens.ranks"
local show = require "parlens.show"
local snapshots = require "parlens.snapshots"

local steer = api.functions
api.is_quiet = true

local MOST_VARIABLES = 200
local MOST_NEWS = 50
local MOST_PLOTTED = 2000
local LONGEST_SIDE = 1024

-- An empty table is a list. What is not finite is null.
local function json(value)
  if type(value) == "string" then return client.json_text(value) end
  if type(value) == "number" then return value - value == 0 and show.number(value) or "null" end
  if type(value) ~= "table" then return value == nil and "null" or tostring(value) end
  local parts = {}
  if value[1] ~= nil or next(value) == nil then
    for i, member in ipairs(value) do
      parts[i] = json(member)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, member in pairs(value) do
    parts[#parts + 1] = json(key) .. ":" .. json(member)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

local function integer(text)
  return text and math.tointeger(tonumber(text)) or nil
end

local function latest(entries, keys)
  local list = {}
  for i = math.max(#entries - MOST_NEWS + 1, 1), #entries do
    list[#list + 1] = {}
    for key in keys:gmatch("%S+") do
      list[#list][key] = entries[i][key]
    end
  end
  return list
end

local answers = {}

function answers.state()
  local state = client.look()
  api.news:read()
  state.hits = latest(api.news.hits, "text file line")
  state.messages = latest(api.news.messages, "text sort rank visit")
  state.snapshots, state.series = snapshots.list(), {}
  for name in pairs(api.news.series) do
    table.insert(state.series, name)
  end
  table.sort(state.series)
  return state
end

function answers.variables(form)
  local names = {}
  for name in (form.names or ""):gmatch("[^\n]+") do
    names[#names + 1] = name
  end
  local results, _, visit = ranks.ask {
    ask = "variables",
    rank = integer(form.rank) or 0,
    most = MOST_VARIABLES,
    names = names,
  }
  for _, entry in ipairs(results[1]) do
    if entry.value ~= nil then entry.value = show.line(entry.value) end
  end
  return { visit = visit, variables = results[1] }
end

-- Each stretch keeps its least and its greatest, so no spike is lost.
function answers.history(form)
  api.news:read()
  local series, rank = api.news:history(form.name, integer(form.rank))
  if not series then
    series, rank = api.news:history(form.name)
  end
  local visits, values = {}, {}
  local count = series and #series.values or 0
  local stretch = (2 * count - 1) // MOST_PLOTTED + 1
  for first = 1, count, math.max(stretch, 1) do
    local low, high = first, first
    for i = first, math.min(first + stretch - 1, count) do
      low = series.values[i] < series.values[low] and i or low
      high = series.values[i] > series.values[high] and i or high
    end
    for _, i in ipairs { math.min(low, high), low ~= high and math.max(low, high) or nil } do
      visits[#visits + 1], values[#visits + 1] = series.visits[i], series.values[i]
    end
  end
  return { visits = visits, values = values, rank = rank }
end

local function extent_of(section)
  local axes = {}
  for i, axis in ipairs(section.axes) do
    axes[i] = {
      first = axis.lower + axis.from,
      count = axis.count,
      step = axis.step,
      is_fixed = axis.is_fixed or false,
    }
  end
  return { axes = axes, is_fortran = section.is_fortran or false }
end

function answers.describe(form)
  return extent_of(arrays.ask { ask = "describe", name = form.name, rank = integer(form.rank) }[1])
end

-- The length of a text of JSON, that text, and doubles at a multiple of eight bytes.
function answers.picture(form)
  local side = math.max(math.min(integer(form.size) or 1, LONGEST_SIDE), 1)
  local picture = arrays.reduce(
    form.name,
    { side, side, 1 },
    form.method == "owner" and "owner" or "mean",
    integer(form.rank)
  )
  local about = extent_of(picture.section)
  about.visit, about.shape = picture.visit, picture.shape
  local header = json(about)
  return string.pack("<s4", header .. (" "):rep(-(#header + 4) % 8)) .. picture.bytes
end

local WORDS =
  { ["true"] = true, ["false"] = false, nan = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }

function answers.set(form)
  local text = form.value or ""
  local value = form.is_text and text or tonumber(text) or WORDS[text]
  steer.set(form.name, value == nil and text or value, integer(form.rank))
end

function answers.step(form)
  steer.step(integer(form.count) or 1)
end

function answers.track(form)
  steer.track(form.name, integer(form.rank))
end

function answers.snapshot(form)
  steer.snapshot(form.name)
end

function answers.watch(form)
  steer.watch(form.name, "nan")
end

function answers.pause()
  steer.pause()
end

answers.resume = function()
  steer.resume()
end

return {
  serve = function(question, ...)
    local form, pairs = {}, { ... }
    for i = 1, #pairs, 2 do
      form[pairs[i]] = pairs[i + 1]
    end
    local answer = (answers[question] or fail("there is no such question"))(form)
    return type(answer) == "string" and answer or json(answer)
  end,
}
