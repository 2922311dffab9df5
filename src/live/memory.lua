-- Small reads of the program's memory.
local dwarf = require "parlens.dwarf"
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local kernels = require "parlens.kernels"
local sections = require "parlens.sections"

local memory = {}

-- Calls a function in C, whose errors are words that follow a variable's name.
function memory.about(text, call, ...)
  local worked, result = pcall(call, ...)
  if worked then return result end
  fail(result == "not enough memory" and "%s is too large: %s" or "%s %s", text, result)
end

function memory.span(address, size)
  return { address = address, sort = "unsigned", size = 1, axes = { sections.whole_axis(size, 1) } }
end

function memory.bytes(address, size)
  return kernels.pack(memory.span(address, size))
end

function memory.word(address)
  return (string.unpack("<j", memory.bytes(address, 8)))
end

function memory.numbers(section, text)
  local shape, size = sections.shape(section)
  if size > elements.MOST then fail("%s has too many elements for a table", text) end
  return elements.decode(memory.about(text, kernels.pack, section), section, shape)
end

-- The last of that name, which hides those of base classes; and all names.
function memory.member(record, name, text)
  local found, names = nil, {}
  for i, member in ipairs(memory.about(text, dwarf.members, record.type, record.address)) do
    names[i] = member.name
    if member.name == (record.is_fortran and name:lower() or name) then found = member end
  end
  return found, names
end

return memory
