-- Packed numbers as Lua's values, and back. `array` has the sort, size and order of a section.
local fail = require "parlens.fail"

local elements = {}

elements.MOST = 1 << 24

function elements.size(array)
  return math.min(array.size, 8)
end

local function format_of(array)
  if array.sort == "real" or array.sort == "quad" then return array.size == 4 and "f" or "d" end
  return (array.sort == "integer" and "i" or "I") .. array.size
end

local function strides_of(array, shape)
  local strides, stride = {}, elements.size(array)
  for depth = 1, #shape do
    local number = array.is_fortran and depth or #shape + 1 - depth
    strides[number], stride = stride, stride * shape[number]
  end
  return strides
end

-- Nested lists, so that t[i][j] is in row i - 1 in C, and a(i, j) in Fortran.
function elements.decode(bytes, array, shape)
  local format, strides = "<" .. format_of(array), strides_of(array, shape)
  local unpack, is_boolean = string.unpack, array.sort == "boolean"
  local function part(depth, at)
    if depth > #shape then
      local value = unpack(format, bytes, at)
      if is_boolean then return value ~= 0 end
      return value
    end
    local list = {}
    for i = 1, shape[depth] do
      list[i] = part(depth + 1, at + (i - 1) * strides[depth])
    end
    return list
  end
  return part(1, 1)
end

local function encode_one(value, array, text)
  local format = format_of(array)
  if type(value) == "boolean" and format ~= "f" and format ~= "d" then value = value and 1 or 0 end
  if type(value) ~= "number" or array.sort == "boolean" and value ~= 0 and value ~= 1 then
    fail(
      "%s takes %s, not %s",
      text,
      array.sort == "boolean" and "true or false" or "a number",
      type(value) == "string" and ("the text '%s'"):format(value) or tostring(value)
    )
  elseif format == "f" and math.abs(value) > 0x1.fffffep127 and math.abs(value) ~= math.huge then
    fail("%s has single precision, and cannot hold %s", text, value)
  end
  local fits, bytes = pcall(string.pack, "<" .. format, value)
  if fits and (array.sort ~= "unsigned" or array.size == 8 or value >= 0) then return bytes end
  fail(
    "%s is %s integer of %d bits, and cannot hold %s",
    text,
    array.sort == "integer" and "an" or "an unsigned",
    8 * array.size,
    value
  )
end

-- One element, or with a table all of them. `text` names the variable.
function elements.encode(value, array, shape, text)
  if type(value) ~= "table" then return encode_one(value, array, text) end
  local out, strides, size = {}, strides_of(array, shape), elements.size(array)
  local function part(list, depth, at)
    if depth > #shape then
      out[at // size + 1] = encode_one(list, array, text)
      return
    elseif type(list) ~= "table" or #list ~= shape[depth] then
      fail("%s has %s elements, and the table has not", text, table.concat(shape, " x "))
    end
    for i = 1, #list do
      part(list[i], depth + 1, at + (i - 1) * strides[depth])
    end
  end
  if #shape == 0 then fail("%s is one number, and takes no table", text) end
  part(value, 1, 0)
  return table.concat(out)
end

-- The section of a table of numbers.
function elements.of_table(value, text)
  local shape, list = {}, value
  while type(list) == "table" and #shape < 8 do
    shape[#shape + 1], list = #list, list[1]
  end
  local array = { sort = "real", size = 8 }
  return require("parlens.sections").over(
    elements.encode(value, array, shape, text),
    0,
    array,
    shape
  )
end

return elements
