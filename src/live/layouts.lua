-- Arrays of all ranks. A layout is {variable, is_fortran, axis, axis, ...}, as distribute() takes
-- it, and is worked out at each use: the program may have swapped or resized its buffers.
local fail = require "parlens.fail"
local memory = require "parlens.memory"
local parse = require "parlens.expression"
local sections = require "parlens.sections"
local variables = require "parlens.variables"

local layouts = { all = {} }

local MOST_AXES = 3

-- What parlens_axis or parlens_axis_range has said.
function layouts.declare(name, is_fortran, is_range, number, size, third, fourth, halo)
  local layout = layouts.all[name] or {}
  layouts.all[name], layout.is_fortran = layout, is_fortran
  layout[number + (is_fortran and 0 or 1)] = is_range
      and { size = size, first = third, count = fourth, halo = halo }
    or {
      size = size,
      ranks = third,
      halo = halo,
      layout = fourth == 0 and "block" or "cyclic",
      block = fourth > 0 and fourth or nil,
    }
end

local function whole(term, key, least)
  local value = type(term) == "string" and variables.integer(parse.sum(term))
    or math.type(term) and math.tointeger(term)
  if value and value >= least then return value end
  fail("its %s must be a whole number of %d or more, not %s", key, least, value or tostring(term))
end

local function is_dealt(spec)
  return spec.layout or spec.ranks or spec.block or spec.counts
end

-- How many ranks share each axis. One axis may leave that to be worked out.
local function grid_of(layout, ranks)
  local grid, product, open, is_ranged = {}, 1, nil, false
  for number, spec in ipairs(layout) do
    is_ranged = is_ranged or spec.first
    grid[number] = spec.ranks and whole(spec.ranks, "ranks", 1)
      or spec.counts and #spec.counts
      or 1
    if is_dealt(spec) and not spec.ranks and not spec.counts then
      open = not open and number or fail("say how many ranks share each axis, as ranks = 2")
    end
    product = product * grid[number]
  end
  if open then grid[open] = math.max(ranks // product, 1) end
  product = product * (open and grid[open] or 1)
  if is_ranged and product > 1 then fail("if one shared axis has first and count, all must") end
  if not is_ranged and product ~= ranks then
    fail("its axes are shared among %d rank(s), but the job has %d", product, ranks)
  end
  return grid
end

-- The own elements of an axis, of which this rank has place `own` among `ranks`.
local function own_part(spec, own, ranks, lower)
  local size = whole(spec.size, "size", 0)
  local first, owned
  if spec.first then
    first, owned = whole(spec.first, "first", lower) - lower, whole(spec.count, "count", 0)
  elseif spec.counts then
    first, owned = 0, whole(spec.counts[own + 1], "count", 0)
    for i = 1, own do
      first = first + whole(spec.counts[i], "count", 0)
    end
  elseif spec.layout == "block" or not (spec.layout or spec.block) then
    first = own * (size // ranks) + math.min(own, size % ranks)
    owned = size // ranks + (own < size % ranks and 1 or 0)
  else
    local block = whole(spec.block or 1, "block", 1)
    local axis = sections.whole_axis(size, 0, lower)
    axis.first, axis.block, axis.cycle = own * block, block, ranks * block
    axis.owned = size // axis.cycle * block
      + math.max(math.min(size % axis.cycle - axis.first, block), 0)
    return axis
  end
  if first + owned > size then fail("a rank's part ends past its size of %d", size) end
  local axis = sections.whole_axis(owned, 0, lower)
  axis.first, axis.count = first, size
  return axis
end

local function halo_of(spec)
  local halo = type(spec.halo) == "table" and spec.halo or { spec.halo or 0, spec.halo or 0 }
  return whole(halo[1], "halo", 0), whole(halo[2], "halo", 0)
end

-- A table of pointers to rows that lie evenly in one block, as C programs often make.
local function join_rows(array, text, count)
  local rows = array.dims[1]
  local first = memory.about(text, memory.word, array.address)
  local stride = count > 1 and memory.about(text, memory.word, array.address + rows.stride) - first
    or 0
  for i = 2, count - 1 do
    if memory.about(text, memory.word, array.address + i * rows.stride) ~= first + i * stride then
      fail("the rows of %s are not evenly spaced", text)
    end
  end
  rows.from, rows.is_fixed = 0, true
  local inner = variables.as_array(array, text)
  table.insert(inner.dims, 1, { stride = stride, count = count })
  return inner
end

-- Sets the strides, given the lengths that the axes take up.
local function fit(array, axes, stored, text, is_fortran)
  while array.sort == "pointer" and #array.dims < #axes do
    local outer = table.move(array.dims, 1, #array.dims - 1, 1, {})
    array.dims = { array.dims[#array.dims] }
    array = join_rows(array, text, stored[#outer + 1])
    for i, dim in ipairs(outer) do
      table.insert(array.dims, i, dim)
    end
  end
  if not variables.is_numeric(array) or array.sort == "complex" then
    fail("%s is not an array of real or whole numbers", text)
  end
  local dims, needed = {}, 1
  for _, dim in ipairs(array.dims) do
    array.address = array.address + (dim.from or 0) * dim.stride
    if not dim.is_fixed then
      dims[#dims + 1] = { stride = dim.stride * (dim.step or 1), count = dim.picked or dim.count }
    end
  end
  if #dims ~= #axes and #dims ~= 1 then
    fail("%s has %d dimension(s), and the layout %d", text, #dims, #axes)
  end
  for depth = 1, #axes do
    local number = is_fortran and depth or #axes + 1 - depth
    local dim = dims[#dims == 1 and 1 or number]
    axes[number].stride = dim.stride * (#dims == 1 and needed or 1)
    needed = (#dims == 1 and needed or 1) * stored[number]
    if dim.count and needed > dim.count then
      fail("it needs %d elements where %s has %d", needed, text, dim.count)
    end
  end
  return array
end

local function work_out(name, layout, here)
  for key in pairs(layout) do
    if math.type(key) and (key < 1 or key > math.min(#layout, MOST_AXES)) then
      fail("it must have one to three axes, with none left out")
    end
  end
  local text = layout.variable or name
  local array = variables.as_array(variables.find(parse.name(text)), text)
  local is_fortran = layout.is_fortran or layout.is_fortran == nil and array.is_fortran
  local grid, axes, stored, halos, place = grid_of(layout, here.ranks), {}, {}, {}, here.rank
  for number = #layout, 1, -1 do
    local spec = layout[number]
    axes[number] = own_part(spec, place % grid[number], grid[number], is_fortran and 1 or 0)
    place = place // grid[number]
    local before, after = halo_of(spec)
    local least = before + axes[number].owned + after
    halos[number], stored[number] =
      before, spec.stored and whole(spec.stored, "stored", least) or least
  end
  array = fit(array, axes, stored, text, is_fortran)
  local address = array.address
  for number, axis in ipairs(axes) do
    address = address + halos[number] * axis.stride
  end
  axes[1].lead = name
  return {
    address = address,
    sort = array.sort,
    size = array.size,
    is_fortran = is_fortran,
    axes = axes,
    is_distributed = true,
    is_const = array.is_const,
    is_read_only = array.is_read_only,
  }
end

-- The own part of the whole array. `layout` defaults to that of the name.
function layouts.section(name, here, layout)
  local worked, result = pcall(work_out, name, layout or layouts.all[name], here)
  return worked and result or fail("the layout of %s does not fit: %s", name, result)
end

-- What a name stands for: a section of an array of all ranks, or else nil and a description. With
-- `is_local`, it is always this rank's variable.
function layouts.find(text, here, is_local)
  local variable = parse.name(text)
  if is_local or variable.scope or not layouts.all[variable.name] then
    return nil, variables.find(variable)
  end
  return sections.select(layouts.section(variable.name, here), variable.steps, variables.integer)
end

-- The same, for what must be numbers.
function layouts.numbers(text, here, is_local)
  local section, value = layouts.find(text, here, is_local)
  return section or variables.section(value, text)
end

return layouts
