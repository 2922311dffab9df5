-- Selections from arrays of numbers, as the kernels take them: see section.h.
--
-- A section is {address, sort, size, is_fortran, axes}. An axis has the fields of pl_axis, and also
-- `lower`, the index that users give to its first element. One that `is_fixed` was given a single
-- index, and is no part of the shape.
local fail = require "parlens.fail"

local sections = {}

function sections.copy(original)
  local copy = {}
  for key, value in pairs(original) do
    copy[key] = value
  end
  return copy
end

-- All of an axis that is held in one place.
function sections.whole_axis(count, stride, lower)
  local block = math.max(count, 1)
  return {
    stride = stride,
    owned = count,
    first = 0,
    block = block,
    cycle = block,
    from = 0,
    count = count,
    step = 1,
    lower = lower or 0,
  }
end

-- The section of an array that lies in a string, with no gaps.
function sections.over(data, offset, array, shape)
  local axes, stride = {}, array.size
  for depth = 1, #shape do
    local number = array.is_fortran and depth or #shape + 1 - depth
    axes[number] = sections.whole_axis(shape[number], stride, array.is_fortran and 1 or 0)
    stride = stride * shape[number]
  end
  return {
    data = data,
    address = offset,
    sort = array.sort,
    size = array.size,
    is_fortran = array.is_fortran,
    axes = axes,
  }
end

function sections.shape(section)
  local shape, size = {}, 1
  for _, axis in ipairs(section.axes) do
    if not axis.is_fixed then shape[#shape + 1] = axis.count end
    size = size * axis.count
  end
  return shape, size
end

-- The elements that a subscript picks of `count`, or of any number if that is nil: the first,
-- counted from 0, how many, and their step. `integer` gives the value of a term.
function sections.pick(subscript, step, lower, count, integer)
  local function check(index, last)
    if index >= lower and (not count or index <= last) then return index - lower end
    fail(
      "%s: index %d is outside %s",
      step.text,
      index,
      count == 0 and "an empty array"
        or count and ("%d to %d"):format(lower, lower + count - 1)
        or ("%d and up"):format(lower)
    )
  end
  local last = count and lower + count - 1
  if subscript.at then return check(integer(subscript.at), last), 1, 1 end
  local by = integer(subscript.step)
  if by < 1 then fail("%s: the step of a range must be 1 or more", step.text) end
  if not subscript.to and not count then
    fail("%s: its length is not known, so give the end of the range", step.text)
  end
  local from = subscript.from and integer(subscript.from) or lower
  local to = subscript.to and integer(subscript.to) - (step.is_inclusive and 0 or 1) or last
  if to < from then return 0, 0, 1 end
  check(to, last)
  return check(from, last), (to - from) // by + 1, by
end

-- Applies steps that are subscripts. Each takes the next axis that has had none.
function sections.select(section, steps, integer)
  section = sections.copy(section)
  section.axes = sections.copy(section.axes)
  local number = 0
  for _, step in ipairs(steps) do
    for _, subscript in ipairs(step.subscripts or fail("%s: a number has no parts", step.text)) do
      number = number + 1
      local axis = sections.copy(
        section.axes[number]
          or fail("%s: too many subscripts for %d dimension(s)", step.text, #section.axes)
      )
      axis.from, axis.count, axis.step =
        sections.pick(subscript, step, axis.lower, axis.count, integer)
      axis.is_fixed = subscript.at ~= nil
      section.axes[number] = axis
    end
  end
  return section
end

-- The value of a subscript's term. `variable` gives that of a name.
function sections.integer(term, variable)
  if type(term) == "number" then return term end
  if not term.operator then return variable(term) end
  local left, right = sections.integer(term.left, variable), sections.integer(term.right, variable)
  if term.operator == "/" and right == 0 then fail("a subscript divides by zero") end
  return term.operator == "+" and left + right
    or term.operator == "-" and left - right
    or term.operator == "*" and left * right
    or left // right
end

-- The subscripts, as users give them, of the element with an index of section.h.
function sections.subscripts(section, index)
  local all = {}
  for depth = 1, #section.axes do
    local number = section.is_fortran and depth or #section.axes + 1 - depth
    local axis = section.axes[number]
    all[number] = axis.lower + axis.from + index % axis.count * axis.step
    index = index // axis.count
  end
  return all
end

-- Part `first` to `first + count - 1`, from 0, of the slowest axis of the shape.
function sections.slab(section, first, count)
  local number
  for each, axis in ipairs(section.axes) do
    if not axis.is_fixed and (section.is_fortran or not number) then number = each end
  end
  if not number then return section end
  section = sections.copy(section)
  section.axes = sections.copy(section.axes)
  local axis = sections.copy(section.axes[number])
  axis.from, axis.count = axis.from + first * axis.step, math.min(count, axis.count - first)
  section.axes[number] = axis
  return section
end

-- The same, with at most `most` cells along each axis: a list for all axes, and the shape.
function sections.coarser(section, most)
  local all, shape = {}, {}
  for number, axis in ipairs(section.axes) do
    all[number] = axis.is_fixed and 1 or math.min(axis.count, most[#shape + 1] or most[#most])
    if not axis.is_fixed then shape[#shape + 1] = all[number] end
  end
  return all, shape
end

return sections
