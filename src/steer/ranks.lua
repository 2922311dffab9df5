-- Sends requests to the ranks: see live/requests.lua.
local client = require "parlens.client"
local fail = require "parlens.fail"
local wire = require "parlens.wire"

local ranks = {}

local holds = 0
local holder = setmetatable({}, {
  __close = function()
    holds = holds - 1
    if holds == 0 then client.release() end
  end,
})

-- Keeps all ranks at one visit for as long as the result, a variable marked <close>, lives.
function ranks.hold()
  if holds == 0 then client.hold() end
  holds = holds + 1
  return holder
end

function ranks.check(rank)
  if rank == nil then return nil end
  local whole = math.type(rank) and math.tointeger(rank)
  if not whole or whole < 0 then
    fail("a rank is a whole number from 0, not %s", tostring(rank))
  end
  return whole
end

-- Returns the results as a list, each with its rank in the second list; and the visit.
function ranks.ask(request)
  request.rank = ranks.check(request.rank)
  local replies = client.ask(wire.pack { request })
  if request.rank and request.rank >= #replies then
    fail(
      "there is no rank %d; the job has %s",
      request.rank,
      #replies == 1 and "only rank 0" or ("ranks 0 to %d"):format(#replies - 1)
    )
  end
  local results, owners, problems, visit = {}, {}, {}, nil
  for i, bytes in ipairs(replies) do
    local reply = wire.unpack(bytes)
    replies[i], visit = false, reply.visit
    if reply[1].problem then
      problems[#problems + 1] = { rank = reply.rank, text = reply[1].problem }
    elseif reply[1].result ~= nil then
      results[#results + 1], owners[#results + 1] = reply[1].result, reply.rank
    end
  end
  local first = problems[1]
  if first and (request.rank or first.rank == 0 and #results == 0) then fail("%s", first.text) end
  if first then fail("on rank %d, %s", first.rank, first.text) end
  return results, owners, visit
end

-- On all ranks at one visit, or on none. `between` may see the results of the check, and refuse.
function ranks.change(request, between)
  local _ <close> = ranks.hold()
  request.only_checks = true
  local checked = ranks.ask(request)
  request.only_checks = nil
  if between then between(checked) end
  return ranks.ask(request)
end

-- A list by rank, from 0.
function ranks.by_rank(results, owners)
  local all = {}
  for i, result in ipairs(results) do
    all[owners[i]] = result
  end
  return all
end

return ranks
