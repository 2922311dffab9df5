-- What a client leaves in the program to be done at each visit: scripts and watches.
local fail = require "parlens.fail"
local news = require "parlens.news"
local arrays = require "parlens.arrays"
local ranks = require "parlens.ranks"

local standing = { own_scripts = {} }

local function code_of(script)
  if type(script) == "string" then return { text = script } end
  if type(script) ~= "function" or debug.getinfo(script, "S").what == "C" then
    fail("a script is a function or its text")
  end
  for i = 1, debug.getinfo(script, "u").nups do
    local name = debug.getupvalue(script, i)
    if name ~= "_ENV" then
      fail("the script runs inside the program, and cannot use the local '%s' of this one", name)
    end
  end
  return { text = string.dump(script), is_binary = true }
end

function standing.eval(script, rank)
  local _ <close> = ranks.hold()
  local results, owners = ranks.ask { ask = "evaluate", code = code_of(script), rank = rank }
  if rank then return results[1] end
  return ranks.by_rank(results, owners)
end

local function with_new_id(request)
  return function(last_ids)
    request.id = math.max(table.unpack(last_ids)) + 1
  end
end

function standing.detach(id)
  local _ <close> = ranks.hold()
  ranks.ask { ask = "detach", id = id }
end

function standing.attach(script, point)
  if point ~= nil and type(point) ~= "string" then
    fail("attach takes a script, and then a point's name")
  end
  local request = { ask = "attach", code = code_of(script), point = point }
  local _ <close> = ranks.hold()
  local worked, problem = pcall(ranks.change, request, with_new_id(request))
  if worked then
    standing.own_scripts[request.id] = true
    return request.id
  end
  if request.id then standing.detach(request.id) end
  fail("%s", problem)
end

local LARGEST = 0x1.fffffffffffffp1023

local function bounds_of(condition)
  if condition == "nan" or condition == "written" then return -math.huge, math.huge end
  if condition == "nonfinite" then return -LARGEST, LARGEST end
  local range = type(condition) == "table" and condition or {}
  local least, most = range.min or -math.huge, range.max or math.huge
  if
    (range.min or range.max)
    and type(least) == "number"
    and type(most) == "number"
    and least <= most
  then
    return least, most
  end
  fail('a condition is "nan", "nonfinite", "written", or a range such as {min = 0, max = 1}')
end

function standing.watch(name, condition, options)
  condition, options = condition or "written", options or {}
  for key in pairs(type(options) == "table" and options or { true }) do
    if key ~= "stop" and key ~= "rank" then
      fail("the options of watch are {stop = false, rank = N}")
    end
  end
  local least, most = bounds_of(condition)
  local request = {
    ask = "watch",
    name = name,
    condition = condition,
    least = least,
    most = most,
    takes_any = condition == "written",
    stops = options.stop ~= false,
    rank = options.rank,
  }
  local lacks = ranks.change(request, with_new_id(request))
  if lacks[1] then
    io.stderr:write(
      ("parlens: %s is tested only at points, and so with no line: %s\n"):format(name, lacks[1])
    )
  end
  return request.id
end

function standing.unwatch(id)
  local _ <close> = ranks.hold()
  ranks.ask { ask = "unwatch", id = id }
end

function standing.rewatch(run, options)
  if type(run) ~= "string" then fail("rewatch takes the directory of an earlier run") end
  local earlier = news.open(run .. "/steering")
  earlier:read()
  local hit = earlier.hits[1] or fail("no watch was hit in %s", run)
  if hit.layout then arrays.distribute(hit.element:match("^[%w_]+"), hit.layout) end
  return standing.watch(
    hit.element,
    hit.condition,
    { rank = hit.is_local and hit.rank or nil, stop = (options or {}).stop }
  )
end

return standing
