-- Where interpreter.c comes in. `here` is {rank, ranks, visit, point}.
local layouts = require "parlens.layouts"
local requests = require "parlens.requests"
local services = require "parlens.services"
local variables = require "parlens.variables"
local watches = require "parlens.watches"
local wire = require "parlens.wire"

local rank = {}

local DECLARES_VARIABLE, DECLARES_RANGE = 0, 2
local LARGE_HEAP_KIB = 32768

function rank.declare(name, is_fortran, what, ...)
  if what == DECLARES_VARIABLE then
    variables.register(name, is_fortran, ...)
  else
    layouts.declare(name, is_fortran, what == DECLARES_RANGE, ...)
  end
end

function rank.visit(here)
  requests.standing.visit(here)
  services.set_work(requests.standing.exists())
end

rank.leave = watches.take_writes

local function answer(request, here)
  if request.rank and request.rank ~= here.rank then return {} end
  local worked, result = pcall(requests.answers[request.ask], request, here)
  if worked and request.ask == "evaluate" then
    local can_pass, problem = pcall(wire.pack, result)
    if not can_pass then return { problem = problem } end
  end
  return worked and { result = result } or { problem = tostring(result) }
end

-- A task is a list of requests. Its reply is `here`, with a list of {result} or {problem}.
function rank.task(here, bytes)
  if collectgarbage("count") > LARGE_HEAP_KIB then collectgarbage() end
  local reply = { rank = here.rank, visit = here.visit, point = here.point }
  for i, request in ipairs(wire.unpack(bytes)) do
    reply[i] = answer(request, here)
  end
  services.set_work(requests.standing.exists())
  return wire.pack(reply)
end

return rank
