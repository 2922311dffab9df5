-- Data breakpoints. A watch is {id, name, rank, least, most, takes_any, stops}.
--
-- Every watch is tested at each visit. One on a single number also has hardware breakpoints, which
-- give the line: on its last few addresses, since programs swap their buffers. One on an array gets
-- a breakpoint on the element that was found, for the next write.
local breakpoints = require "parlens.breakpoints"
local journal = require "parlens.journal"
local kernels = require "parlens.kernels"
local layouts = require "parlens.layouts"
local memory = require "parlens.memory"
local sections = require "parlens.sections"
local services = require "parlens.services"

local watches = { all = {} }

local MOST_ADDRESSES = 3
local MOST_HITS = 1000

local by_slot = {}

local function element_name(section, index, text)
  if #section.axes == 0 or section.is_complex then return text end
  local parts = {}
  for number, subscript in ipairs(sections.subscripts(section, index)) do
    local lead = section.axes[number].lead
    if not section.is_fortran then
      parts[number] = ("%s[%d]"):format(lead or "", subscript)
    else
      parts[number] = (not lead and "," or (number > 1 and ")" or "") .. lead .. "(") .. subscript
    end
  end
  return table.concat(parts) .. (section.is_fortran and ")" or "") .. (section.tail or "")
end

local function disarm(watch, keeps)
  while #watch.armed > keeps do
    local oldest = table.remove(watch.armed, 1)
    breakpoints.disarm(oldest.slot)
    by_slot[oldest.slot] = nil
  end
end

function watches.remove(id)
  for each, watch in pairs(watches.all) do
    if each == (id or each) then
      disarm(watch, 0)
      watches.all[each] = nil
    end
  end
end

local function arm(watch, section, address, about)
  for _, armed in ipairs(watch.armed) do
    if armed.address == address then return end
  end
  disarm(watch, MOST_ADDRESSES - 1)
  about.watch, about.address = watch, address
  about.slot, watch.lack = breakpoints.arm {
    address = address,
    sort = section.sort,
    size = section.size,
    least = watch.least,
    most = watch.most,
    takes_any = watch.takes_any,
    takes_repeat = about.follows,
  }
  if not about.slot then return end
  by_slot[about.slot] = about
  table.insert(watch.armed, about)
end

local function report(watch, here, hit, about)
  hit.watch, hit.name, hit.condition = watch.id, watch.name, watch.condition
  hit.element, hit.index, hit.is_local = about.element, about.index, about.is_local
  hit.layout = not about.is_local and layouts.all[about.array] or nil
  if about.is_whole and math.tointeger(hit.value) then hit.value = math.tointeger(hit.value) end
  hit.slot, hit.follows = nil, about.follows
  watch.hits = watch.hits + 1
  hit.is_last = watch.hits >= MOST_HITS or nil
  journal.add("hit", here, hit)
  if hit.is_last then watches.remove(watch.id) end
  if watch.stops and not about.follows and here.point then services.want_stop() end
end

local function describe(watch, section, index)
  return {
    element = element_name(section, index, watch.name),
    index = sections.subscripts(section, index),
    is_local = not section.is_distributed,
    array = section.is_distributed and section.axes[1].lead,
    is_whole = section.sort ~= "real" and section.sort ~= "quad",
  }
end

local function search(watch, section)
  if not watch.takes_any then return kernels.search(section, watch.least, watch.most) end
  local before, now = watch.before, kernels.pack(section)
  watch.before = now
  return before and #before == #now and before ~= now and kernels.search(section, 0, 0, before)
    or nil
end

local function test(watch, here)
  local section = layouts.numbers(watch.name, here, watch.rank)
  local is_single = select(2, sections.shape(section)) == 1
  local found = memory.about(watch.name, search, watch, section)
  if is_single and kernels.count(section) == 1 then
    local only = kernels.search(section, math.huge, -math.huge)
    arm(watch, section, only.address, describe(watch, section, 0))
  end
  local is_new = found and not watch.has_line and (watch.takes_any or not watch.is_bad)
  watch.is_bad, watch.has_line = found ~= nil, false
  if not is_new then return end
  local about = describe(watch, section, found.index)
  if not is_single and not watch.takes_any then
    local next_write = sections.copy(about)
    next_write.follows = true
    disarm(watch, 0)
    arm(watch, section, found.address, next_write)
  end
  report(watch, here, { value = found.value, count = found.count, lack = watch.lack }, about)
end

-- Returns why there will be no line, if that is known now.
function watches.add(watch, here, only_checks)
  if only_checks then
    memory.about(watch.name, kernels.search, layouts.numbers(watch.name, here, watch.rank), 0, 0)
    return nil
  end
  watch.armed, watch.hits = {}, 0
  watches.all[watch.id] = watch
  test(watch, here)
  return watch.lack
end

function watches.take_writes(here)
  for _, hit in ipairs(breakpoints.take_hits()) do
    local about = by_slot[hit.slot]
    local watch = about and about.watch
    if watch and (watch.takes_any or about.follows or not (watch.is_bad or watch.has_line)) then
      hit.visit, watch.has_line = hit.visit + 1, not about.follows
      report(watch, here, hit, about)
      if about.follows then disarm(watch, 0) end
    end
  end
end

-- A name may be out of sight at some points.
function watches.visit(here)
  watches.take_writes(here)
  for _, watch in pairs(watches.all) do
    pcall(test, watch, here)
  end
end

return watches
