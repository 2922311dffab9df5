-- Puts together what the ranks, or a snapshot, say of a variable.
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local kernels = require "parlens.kernels"
local ranks = require "parlens.ranks"
local sections = require "parlens.sections"
local snapshots = require "parlens.snapshots"
local summarise = require "parlens.summaries"

local arrays = {}

local function check_cover(name, parts)
  local covered, size = 0, select(2, sections.shape(parts[1]))
  for _, part in ipairs(parts) do
    covered = covered + kernels.count(part)
  end
  if covered ~= size then
    fail("the layout of %s does not fit: the ranks own %d of its %d elements", name, covered, size)
  end
end

-- As ranks.ask.
function arrays.ask(request)
  local section, visit = snapshots.find(request.name)
  if section then return { snapshots.answer(section, request) }, { 0 }, visit end
  local parts, owners
  parts, owners, visit = ranks.ask(request)
  if parts[1].is_distributed then check_cover(request.name, parts) end
  return parts, owners, visit
end

local function value_of(parts)
  if not parts[1].axes then return parts[1].value end
  return elements.decode(kernels.join(parts), parts[1], sections.shape(parts[1]))
end

function arrays.get(name, rank)
  return value_of(arrays.ask { ask = "read", name = name, rank = rank, most = elements.MOST })
end

function arrays.get_all(name)
  local parts, owners = ranks.ask {
    ask = "read",
    name = name,
    of_each = true,
    is_local = true,
    most = elements.MOST,
  }
  local all = {}
  for i, part in ipairs(parts) do
    all[owners[i]] = value_of { part }
  end
  return all
end

function arrays.stats(name, rank)
  local parts, owners = arrays.ask { ask = "summarise", name = name, rank = rank, of_each = true }
  for i, part in ipairs(parts) do
    part.summary.rank = owners[i]
  end
  return summarise(parts)
end

-- At most so many cells along each axis, as packed doubles. Returns those, a section that has their
-- type and order, their shape, the shape of the whole, and the visit.
function arrays.reduce(name, most, method, rank)
  local parts, _, visit =
    arrays.ask { ask = "reduce", name = name, rank = rank, most = most, method = method }
  local all, shape = sections.coarser(parts[1], most)
  local cells, count = {}, 1
  for i, part in ipairs(parts) do
    cells[i] = part.cells
  end
  for _, length in ipairs(all) do
    count = count * length
  end
  return {
    bytes = kernels.merge(cells, count, method),
    shape = shape,
    section = parts[1],
    visit = visit,
    array = { sort = "real", size = 8, is_fortran = parts[1].is_fortran },
  }
end

local METHODS = { mean = true, min = true, max = true, owner = true }

function arrays.picture(name, most, method, rank)
  most = type(most) == "table" and most or { most or 16 }
  for i = 1, math.max(#most, 1) do
    if math.type(most[i]) ~= "integer" or most[i] < 1 then
      fail("the size of a picture is a whole number of cells, or a list of one for each axis")
    end
  end
  if not METHODS[method or "mean"] then fail('a picture is made by "mean", "min" or "max"') end
  local picture = arrays.reduce(name, most, method or "mean", rank)
  return elements.decode(picture.bytes, picture.array, picture.shape)
end

local function as_integers(value)
  if type(value) ~= "table" then return math.tointeger(value) end
  for i, part in ipairs(value) do
    value[i] = as_integers(part)
  end
  return value
end

function arrays.owners(name, most)
  return as_integers(arrays.picture(name, most, "owner"))
end

local AXIS_KEYS = " size layout ranks block counts first count halo stored "

function arrays.distribute(name, layout)
  if
    type(name) ~= "string"
    or not name:find("^[%a_][%w_]*$")
    or type(layout) ~= "table"
    or not layout[1]
  then
    fail('distribute takes a name and axes, such as "u", {{size = 100, layout = "block"}}')
  end
  for key, axis in pairs(layout) do
    if not math.type(key) and key ~= "variable" and key ~= "is_fortran" then
      fail("a layout has axes and a variable, but no '%s'", tostring(key))
    end
    for field in
      pairs(
        not math.type(key) and {} or type(axis) == "table" and axis or fail("an axis is a table")
      )
    do
      if not AXIS_KEYS:find((" %s "):format(field), 1, true) then
        fail("an axis has no '%s'; it has:%s", tostring(field), AXIS_KEYS:sub(1, -2))
      end
    end
    if math.type(key) and axis.layout and axis.layout ~= "block" and axis.layout ~= "cyclic" then
      fail('the layout of an axis is "block" or "cyclic", not %s', tostring(axis.layout))
    end
  end
  ranks.change({ ask = "distribute", name = name, layout = layout }, function(parts)
    check_cover(name, parts)
  end)
end

return arrays
