-- NumPy's .npy format, version 1.0, for the arrays that Parlens itself writes.
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local sections = require "parlens.sections"

local npy = {}

local MAGIC = "\x93NUMPY\1\0"
local LETTERS = { integer = "i", unsigned = "u", real = "f", quad = "f", boolean = "u" }
local SORTS = { i = "integer", u = "unsigned", f = "real" }

function npy.header(array, shape)
  local text = ("{'descr': '<%s%d', 'fortran_order': %s, 'shape': (%s%s), }"):format(
    LETTERS[array.sort],
    elements.size(array),
    array.is_fortran and "True" or "False",
    table.concat(shape, ", "),
    #shape == 1 and "," or ""
  )
  return MAGIC .. string.pack("<s2", text .. (" "):rep(-(#text + #MAGIC + 3) % 64) .. "\n")
end

-- The section of a file's contents.
function npy.read(bytes, path)
  local length = #bytes >= #MAGIC + 2
      and bytes:sub(1, #MAGIC) == MAGIC
      and string.unpack("<I2", bytes, #MAGIC + 1)
    or 0
  local letter, size, order, lengths = bytes:sub(#MAGIC + 3, #MAGIC + 2 + length):match(
    "^{'descr': '[<|]([iuf])([1248])', 'fortran_order': (%a+), 'shape': %(([%d, ]*)%)"
  )
  if not letter then fail("%s is not an array as Parlens saves them", path) end
  local shape, needed = {}, tonumber(size) + 0.0
  for digits in lengths:gmatch("%d+") do
    shape[#shape + 1], needed = tonumber(digits), needed * tonumber(digits)
  end
  local start = #MAGIC + 2 + length
  if needed > #bytes - start then fail("%s is cut short", path) end
  local array = { sort = SORTS[letter], size = tonumber(size), is_fortran = order == "True" }
  return sections.over(bytes, start, array, shape)
end

return npy
