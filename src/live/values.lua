-- Reads and writes variables of any type as Lua's values.
local containers = require "parlens.containers"
local dwarf = require "parlens.dwarf"
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local kernels = require "parlens.kernels"
local memory = require "parlens.memory"
local sections = require "parlens.sections"
local variables = require "parlens.variables"

local about = memory.about
local values = {}

local LONGEST_TEXT = 4096
local MOST_PARTS = 100000
local DEEPEST = 4
local LONGEST_INNER_ARRAY = 256

local function offset_of(value)
  local offset = 0
  for _, dim in ipairs(value.dims) do
    offset = offset + (dim.from or 0) * dim.stride
  end
  return offset
end

-- Its address and length, if it is one text of Fortran or a whole row of char.
local function text_in(value)
  local last = value.dims[#value.dims]
  local is_row = value.is_char and last and not last.from and last.count
  for i = 1, #value.dims - (is_row and 1 or 0) do
    if not value.dims[i].is_fixed then return nil end
  end
  if is_row or value.sort == "text" then
    return value.address + offset_of(value), is_row or value.size
  end
end

function values.is_text(value)
  return text_in(value) ~= nil
end

function values.is_numeric(value)
  return variables.is_numeric(value) and not text_in(value)
end

local function read_pointer(pointer)
  local address = memory.word(pointer.address)
  local is_described, target = pcall(dwarf.describe, pointer.target, address)
  if not (is_described and target.is_char and #target.dims == 0) or address == 0 then
    return ("0x%x"):format(address)
  end
  local text = ""
  while #text < LONGEST_TEXT and not text:find("\0", 1, true) do
    text = text .. memory.bytes(address + #text, 64 - (address + #text) % 64)
  end
  return text:match("^[^\0]*")
end

local function read_bits(field)
  local size = (field.bit % 8 + field.width + 7) // 8
  local bits = string.unpack("<I" .. size, memory.bytes(field.address + field.bit // 8, size))
      >> field.bit % 8
    & (1 << field.width) - 1
  if field.sort == "boolean" then return bits ~= 0 end
  return field.sort == "integer" and bits >> field.width - 1 == 1 and bits - (1 << field.width)
    or bits
end

local read

local function read_member(member, text, depth, budget)
  local value = containers.open(about(text, dwarf.describe, member.type, member.address), text)
  if value.count then value = variables.as_array(value, text) end
  value.bit, value.width = member.bit, member.width
  local size, shape = 1, {}
  for i, dim in ipairs(value.dims) do
    size, shape[i] = size * (dim.count or 0), dim.count or "?"
  end
  if (size > LONGEST_INNER_ARRAY or size == 0) and not text_in(value) then
    return ("(%s elements)"):format(table.concat(shape, " x "))
  end
  return read(value, text, depth + 1, budget)
end

local function read_record(record, text, depth, budget)
  if depth >= DEEPEST then return "(...)" end
  local fields = {}
  for _, member in ipairs(about(text, dwarf.members, record.type, record.address)) do
    if not member.name:find("^_vptr") then
      local worked, result = pcall(read_member, member, "it", depth, budget)
      if not worked then result = ("(%s)"):format(result:match("^it ([^;]*)") or result) end
      fields[member.name] = result
    end
  end
  return fields
end

local function read_list(value, dim, text, depth, budget)
  local list, before = {}, sections.copy(dim)
  local count = dim.picked
    or not dim.is_guess and dim.count
    or fail("the length of %s is not known, so give a range", text)
  for i = 1, count do
    dim.from, dim.is_fixed = (before.from or 0) + (i - 1) * (before.step or 1), true
    list[i] = read(value, text, depth, budget)
  end
  dim.from, dim.is_fixed = before.from, false
  return list
end

function read(value, text, depth, budget)
  budget.left = budget.left - 1
  if budget.left < 0 then fail("%s has too many parts; take a slice, or one member", text) end
  local address, length = text_in(value)
  if address then
    local bytes = about(text, memory.bytes, address, math.min(length, LONGEST_TEXT))
    return value.sort == "text" and bytes:match("^(.-) *$") or bytes:match("^[^\0]*")
  elseif variables.is_numeric(value) then
    return memory.numbers(variables.section(value, text), text)
  end
  for _, dim in ipairs(value.dims) do
    if not dim.is_fixed then return read_list(value, dim, text, depth, budget) end
  end
  if value.width then
    local field = sections.copy(value)
    field.address = value.address + offset_of(value)
    return about(text, read_bits, field)
  end
  local element = containers.open(variables.collapse(value, text), text)
  if element.count then element = variables.as_array(element, text) end
  if element.sort == "record" and #element.dims == 0 then
    return read_record(element, text, depth, budget)
  elseif element.sort == "pointer" and #element.dims == 0 then
    return about(text, read_pointer, element)
  elseif element.sort == "other" then
    fail("%s has a type that cannot be shown; clang may need -fstandalone-debug", text)
  end
  return read(element, text, depth, budget)
end

function values.read(value, text)
  return read(value, text, 0, { left = MOST_PARTS })
end

function values.check_writable(value, text)
  if value.is_read_only then fail("the program has registered %s as read-only", text) end
  if value.is_const then fail("%s is a constant", text) end
end

function values.write_numbers(section, new, text, only_checks)
  local bytes = elements.encode(new, section, sections.shape(section), text)
  if section.is_complex and type(new) ~= "table" then
    fail("%s is complex, and takes {real, imaginary}", text)
  end
  about(text, kernels.assign, section, bytes, only_checks)
end

function values.write(value, new, text, only_checks)
  values.check_writable(value, text)
  local address, length = text_in(value)
  if address and type(new) == "string" then
    if value.dims[1] and value.dims[1].is_counted and #new ~= length then
      fail("%s can be given only a text of its present length, %d", text, length)
    end
    local is_padded = value.sort == "text" or value.dims[1].is_counted
    local room = length - (is_padded and 0 or 1)
    if #new > room then fail("%s holds %d characters at most", text, room) end
    new = new .. (is_padded and " " or "\0"):rep(length - #new)
    about(text, kernels.assign, memory.span(address, length), new, only_checks)
  elseif variables.is_numeric(value) then
    values.write_numbers(variables.section(value, text), new, text, only_checks)
  else
    fail(
      "%s cannot be set: %s",
      text,
      address and "it takes a text"
        or value.width and "it is a bit field"
        or value.sort == "pointer" and "it is a pointer; set what it points to"
        or "set its members one by one"
    )
  end
end

return values
