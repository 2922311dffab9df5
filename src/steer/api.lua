-- The functions that users call, with their help. docs/steering.md is the manual.
local arrays = require "parlens.arrays"
local client = require "parlens.client"
local fail = require "parlens.fail"
local files = require "parlens.files"
local news = require "parlens.news"
local ranks = require "parlens.ranks"
local show = require "parlens.show"
local snapshots = require "parlens.snapshots"
local standing = require "parlens.standing"

local api = { functions = {}, news = news.open() }
local offered, entries = api.functions, {}

local function offer(usage, meaning, body)
  offered[usage:match("^[%w_]+")] = body
  entries[#entries + 1] = { usage, meaning }
end

-- Prints what the ranks have said since the last time. A script of this client's that has failed
-- is an error.
function api.tell_news()
  local failure
  for _, entry in ipairs(api.is_quiet and {} or api.news:read()) do
    if entry.sort == "print" then
      io.stdout:write(("rank %d, visit %d: %s\n"):format(entry.rank, entry.visit, entry.text))
    elseif entry.sort == "hit" then
      io.stdout:flush()
      io.stderr:write("parlens: ", entry.text, "\n")
    elseif standing.own_scripts[entry.script] then
      failure = failure or entry
    end
  end
  if failure then
    standing.own_scripts[failure.script] = nil
    fail(
      "script %d failed on rank %d at visit %d, and was taken off there: %s",
      failure.script,
      failure.rank,
      failure.visit,
      failure.text
    )
  end
end

local function then_visit(action, ...)
  io.stdout:flush()
  local worked, problem = pcall(action, ...)
  api.tell_news()
  if not worked then fail("%s", problem) end
  return client.look().visit
end

local function count_of(value, what)
  local count = math.type(value) and math.tointeger(value)
  if count and count >= 0 and count < 1 << 60 then return count end
  fail("%s is a whole number, not %s", what, tostring(value))
end

local function seconds_of(value)
  if value == nil or type(value) == "number" and value >= 0 then return value end
  fail("a time is a number of seconds, not %s", tostring(value))
end

offer("pause()", "stop all ranks at one visit, and give its number", function()
  return then_visit(client.pause)
end)

offer("step([n])", "go on for n visits, or one, and stop", function(count)
  return then_visit(client.step, count_of(count or 1, "the number of steps"))
end)

offer(
  "step_until(test[, most])",
  "step until the function is true; nil after most steps",
  function(test, most)
    if type(test) ~= "function" then fail("step_until takes a function") end
    local visit = offered.pause()
    for _ = 1, most and count_of(most, "the most steps") or math.maxinteger do
      if test() then return visit end
      visit = offered.step(1)
    end
    return test() and visit or nil
  end
)

offer("resume()", "let the job run", client.resume)

offer("wait([seconds])", "until the job stops or ends; gives its state", function(seconds)
  then_visit(client.wait, seconds_of(seconds))
  return client.look().state
end)

offer("state()", "{state, visit, point, ranks}", client.look)

offer("get(name[, rank])", "a value; of rank 0, or all of a distributed array", arrays.get)
offer("get_all(name)", "each rank's value, in a table from 0", arrays.get_all)

offer(
  "set(name, value[, rank])",
  "change it, on every rank at the same visit",
  function(name, value, rank)
    if value == nil then fail("set takes a name and a value") end
    if snapshots.find(name) then fail("a snapshot cannot be changed") end
    ranks.change { ask = "write", name = name, value = value, rank = rank }
  end
)

offer("variables([rank])", "the names that are in sight", function(rank)
  local names = {}
  for i, entry in ipairs(ranks.ask { ask = "variables", rank = rank or 0, most = 1000 }[1]) do
    names[i] = entry.name
  end
  return names
end)

offer("distribute(name, layout)", "say how the ranks share an array", arrays.distribute)
offer(
  "stats(name[, rank])",
  "count, min, max, mean, stddev, sum and nans, over all ranks",
  arrays.stats
)
offer(
  "picture(name[, size, method, rank])",
  'a coarser array, by "mean", "min" or "max"',
  arrays.picture
)
offer("owners(name[, size])", "the same, of the ranks that own the elements", arrays.owners)
offer("save(name, file[, rank])", "write an array as .npy or .vtk", files.save)
offer("snapshot(name)", "keep it in the run, as NAME@VISIT", files.snapshot)

offer("snapshots()", "the names of those; they work after the run too", function()
  local names = {}
  for i, each in ipairs(snapshots.list()) do
    names[i] = each.name
  end
  return names
end)

offer(
  "watch(name[, condition, options])",
  'stop at "nan", "nonfinite", "written" or outside {min, max}',
  standing.watch
)
offer("unwatch([id])", "remove that watch, or all", standing.unwatch)
offer(
  "rewatch(run[, options])",
  "watch the first element that was hit in an earlier run",
  standing.rewatch
)

offer("hits()", "all hits: {element, index, rank, visit, value, file, line, text}", function()
  api.tell_news()
  return api.news.hits
end)

offer("eval(script[, rank])", "run Lua inside the program, once", function(script, rank)
  local result = standing.eval(script, rank)
  api.tell_news()
  return result
end)

offer("attach(script[, point])", "run it now, and at each visit", standing.attach)
offer("detach([id])", "remove that script, or all", standing.detach)

offer("messages()", "all that such scripts have printed, and their errors", function()
  api.tell_news()
  return api.news.messages
end)

offer(
  "receive(port[, rank, seconds])",
  "the next array that a script has sent, its visit and rank",
  function(port, rank, seconds)
    return files.receive(port, rank, seconds_of(seconds))
  end
)

offer("track(name[, rank])", "note a number at each visit", function(name, rank)
  local _ <close> = ranks.hold()
  ranks.ask { ask = "track", name = name, rank = rank }
end)

offer("untrack([name])", "no longer", function(name)
  local _ <close> = ranks.hold()
  ranks.ask { ask = "untrack", name = name }
end)

offer("history(name[, rank])", "the values that were noted, and their visits", function(name, rank)
  api.tell_news()
  local series = api.news:history(name, rank)
    or fail("nothing has been noted of %s; see track", tostring(name))
  return table.move(series.values, 1, #series.values, 1, {}),
    table.move(series.visits, 1, #series.visits, 1, {})
end)

local function patterns_of(value)
  if type(value) == "table" then return table.concat(value, ";") end
  return type(value) == "string" and value or fail("a filter is a pattern, or a list of them")
end

local SETTINGS = {
  trace = function(on)
    if type(on) ~= "boolean" then fail("trace is true or false") end
    return on
  end,
  sample_rate = function(rate)
    return count_of(rate, "sample_rate") <= 20000 and math.tointeger(rate)
      or fail("sample_rate is 20000 at most")
  end,
  include = patterns_of,
  exclude = patterns_of,
}

offer(
  "measure{trace, sample_rate, include, exclude}",
  "change what is measured",
  function(settings)
    local request = { ask = "measure" }
    for key, value in pairs(type(settings) == "table" and settings or { true }) do
      request[key] = (SETTINGS[key] or fail(
        "measure takes trace, sample_rate, include and exclude"
      ))(value)
    end
    local _ <close> = ranks.hold()
    ranks.ask(request)
  end
)

offer("patience([seconds])", "how long ranks may take to agree", function(seconds)
  return client.patience(seconds_of(seconds))
end)

offer("sleep(seconds)", "do nothing for so long", function(seconds)
  client.sleep(seconds_of(seconds))
  api.tell_news()
end)

offer("print(...)", "as Lua's, but it shows what tables hold", function(...)
  client.sleep(0)
  io.stdout:write(show.line(...), "\n")
end)

offer("help()", "this list", function()
  for _, entry in ipairs(entries) do
    local usage = #entry[1] > 26 and entry[1] .. "\n" .. (" "):rep(28)
      or ("%-26s"):format(entry[1])
    io.stdout:write("  ", usage, " ", entry[2], "\n")
  end
end)

return api
