-- Follows a parsed name to a description of types.h, and makes a section of that.
--
-- A dimension that has had its subscript has `from`, `step` and `picked`. The first of a row has
-- the text that `lead`s up to it, and the description has the `tail` after the last.
local containers = require "parlens.containers"
local dwarf = require "parlens.dwarf"
local fail = require "parlens.fail"
local memory = require "parlens.memory"
local sections = require "parlens.sections"

local about = memory.about
local variables = {}

local TYPES = { [0] = { "integer", 4 }, { "integer", 8 }, { "real", 4 }, { "real", 8 } }
local registered = {}

function variables.register(name, is_fortran, address, type, count, access)
  local sort, size = table.unpack(TYPES[type] or {})
  registered[name] = address ~= 0
      and sort
      and count >= 0
      and {
        address = address,
        sort = sort,
        size = size,
        is_fortran = is_fortran,
        is_read_only = access ~= 1,
        dims = {
          count ~= 1 and { count = count, stride = size, lower = is_fortran and 1 or 0 } or nil,
        },
      }
    or nil
end

-- Registered ones first, then the innermost. A name that another hides has its scope.
function variables.names()
  local names, seen = {}, {}
  for name in pairs(registered) do
    names[#names + 1], seen[name] = name, true
  end
  table.sort(names)
  for _, each in ipairs(dwarf.names()) do
    local full = each.scope .. "::" .. each.name
    local is_mpis = each.name:find("^o?mpi_") or each.name:find("^_F%.")
    if not is_mpis and not seen[full] and not (seen[each.name] and each.scope == "") then
      names[#names + 1] = seen[each.name] and full or each.name
    end
    seen[full], seen[each.name] = true, true
  end
  return names
end

local function distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replaced = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
      diagonal, row[j] = row[j], math.min(replaced, row[j] + 1, row[j - 1] + 1)
    end
  end
  return row[#b]
end

local function hint(typed, names)
  local best, least = nil, math.min(#typed // 2, 2) + 1
  for _, name in ipairs(names) do
    local gap = math.abs(#name - #typed) < least and distance(typed:lower(), name:lower()) or least
    if gap < least then
      best, least = name, gap
    end
  end
  return best and ("; did you mean '%s'?"):format(best)
end

local function is_open(dim)
  return not dim.is_fixed
end

local function any(dims, test)
  for _, dim in ipairs(dims) do
    if test(dim) then return dim end
  end
end

-- The one element that all subscripts have picked.
local function collapse(value, text)
  if #value.dims == 0 or any(value.dims, is_open) or not value.type then return value end
  local address = value.address
  for _, dim in ipairs(value.dims) do
    address = address + dim.from * dim.stride
  end
  local element = about(text, dwarf.describe, value.type, address)
  element.is_const = element.is_const or value.is_const
  return element
end

local function follow(pointer, text)
  if pointer.sort ~= "pointer" or #pointer.dims > 0 then fail("%s is not a pointer", text) end
  if not pointer.target then fail("%s points to something of no type", text) end
  local address = about(text, memory.word, pointer.address)
  if address == 0 then fail("%s is a null pointer", text) end
  local target = about(text, dwarf.describe, pointer.target, address)
  target.is_const = false
  return target
end

-- An array for a pointer or a container; anything else as it is.
function variables.as_array(value, text)
  value = containers.open(collapse(value, text), text)
  if value.sort ~= "pointer" or #value.dims > 0 then return value end
  local array = containers.open_in_place(follow(value, text), text)
  if (array.bytes or 0) == 0 then fail("the size of what %s points to is not known", text) end
  local room = not value.count and dwarf.allocated(array.address)
  table.insert(array.dims, 1, {
    stride = array.bytes,
    lower = 0,
    is_guess = not value.count,
    is_counted = value.count ~= nil,
    count = value.count or room and room // array.bytes or nil,
  })
  return array
end

local function take_member(value, name, before, text)
  value = containers.open(collapse(value, before), before)
  if value.sort == "pointer" and #value.dims == 0 then value = follow(value, before) end
  if value.sort ~= "record" then fail("%s has no members", before) end
  local member, names = memory.member(value, name, before)
  if not member then
    fail(
      "%s has no member '%s'%s",
      before,
      name,
      hint(name, names) or "; it has " .. table.concat(names, ", ")
    )
  end
  local part = about(text, dwarf.describe, member.type, member.address)
  part.bit, part.width = member.bit, member.width
  part.is_const = part.is_const or value.is_const
  if #value.dims == 0 then return part end
  if part.is_indirect then fail("%s: pick one element of %s first", text, before) end
  local tail = (value.tail or "") .. text:sub(#before + 1)
  if part.dims[1] then
    part.dims[1].lead = tail
  else
    part.tail = tail
  end
  for i, dim in ipairs(value.dims) do
    dim.from, dim.step, dim.picked = dim.from or 0, dim.step or 1, dim.picked or dim.count
    table.insert(part.dims, i, dim)
  end
  return part
end

local function is_unpicked(dim)
  return not dim.from
end

local function subscript(value, step, before)
  for _, each in ipairs(step.subscripts) do
    if not any(value.dims, is_unpicked) then
      if any(value.dims, is_open) then
        fail(
          variables.is_numeric(value) and "%s: too many subscripts"
            or "%s: its rows lie apart, so pick one of them",
          step.text
        )
      end
      value = variables.as_array(value, before)
    end
    local dim = any(value.dims, is_unpicked)
      or fail("%s: too many subscripts, or no array", step.text)
    if dim.is_guess and not each.at and not each.to then dim.count = nil end
    dim.from, dim.picked, dim.step =
      sections.pick(each, step, dim.lower, dim.count, variables.integer)
    dim.is_fixed = each.at ~= nil
    if dim == value.dims[1] then dim.lead = dim.lead or before end
  end
  return value
end

local function find(variable)
  local name = variable.name
  local text = (variable.scope and variable.scope .. "::" or "") .. name
  if not variable.scope and registered[name] then
    local value = sections.copy(registered[name])
    value.dims = { value.dims[1] and sections.copy(value.dims[1]) }
    return value, text
  end
  local value = about(text, dwarf.find, name, variable.scope)
  if value then return value, text end
  local has_object, object = pcall(dwarf.find, "this")
  if has_object and object and not variable.scope then
    local is_member, member = pcall(take_member, object, name, "this", text)
    if is_member then return member, text end
  end
  local names = variables.names()
  fail(
    "there is no variable '%s' here%s",
    text,
    hint(name, names)
      or #dwarf.names() == 0 and "; the program has no debug information, so build it with -g"
      or "; variables() lists some"
  )
end

function variables.find(variable)
  local value, before = find(variable)
  for _, step in ipairs(variable.steps) do
    if step.member then
      value = take_member(value, step.member, before, step.text)
    elseif step.follows then
      value = follow(containers.open(collapse(value, before), before), before)
    else
      value = subscript(value, step, before)
    end
    before = step.text
  end
  if value.sort == "record" then
    value = containers.open(collapse(value, before), before)
    if value.count then value = variables.as_array(value, before) end
  end
  if value.dims[1] then value.dims[1].lead = value.dims[1].lead or before end
  return value
end

local NUMBERS = { integer = true, unsigned = true, real = true, quad = true, boolean = true }

function variables.is_numeric(value)
  return (NUMBERS[value.sort] or value.sort == "complex") and not value.width
end

function variables.section(value, text)
  if not variables.is_numeric(value) then
    fail(
      "%s is not made of numbers%s",
      text,
      value.sort == "pointer"
          and ("; it is a pointer, so give a range such as %s[0:10]"):format(text)
        or ""
    )
  end
  local section = {
    address = value.address,
    sort = value.sort,
    size = value.size,
    axes = {},
    is_fortran = value.is_fortran,
    tail = value.tail,
  }
  for number, dim in ipairs(value.dims) do
    local count = dim.picked
      or not dim.is_guess and dim.count
      or fail("the length of %s is not known, so give a range", text)
    local axis =
      sections.whole_axis((dim.from or 0) + count * (dim.step or 1), dim.stride, dim.lower)
    axis.from, axis.count, axis.step = dim.from or 0, count, dim.step or 1
    axis.is_fixed, axis.lead = dim.is_fixed, dim.lead
    section.axes[number] = axis
  end
  if value.sort == "complex" then
    section.sort, section.size = "real", value.size // 2
    table.insert(section.axes, sections.whole_axis(2, section.size))
    section.is_complex = true
  end
  return section
end

function variables.integer(term)
  return sections.integer(term, function(variable)
    local value =
      memory.numbers(variables.section(variables.find(variable), variable.text), variable.text)
    return math.type(value) == "integer" and value or fail("%s is not an integer", variable.text)
  end)
end

variables.collapse = collapse

return variables
