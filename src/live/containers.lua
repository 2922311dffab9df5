-- Sees through the containers of libstdc++ and libc++, and Fortran's polymorphic variables.
local dwarf = require "parlens.dwarf"
local memory = require "parlens.memory"

local containers = {}

local DEEPEST = 6

-- The first member, at any depth, that has one of the names and is no record.
local function leaf(record, names, depth)
  for _, member in ipairs(dwarf.members(record.type, record.address)) do
    local part = dwarf.describe(member.type, member.address)
    local is_named = names:find(" " .. member.name .. " ", 1, true)
    if is_named and (part.sort ~= "record" or #part.dims > 0) then return part end
    local inner = part.sort == "record"
      and #part.dims == 0
      and (depth or 0) < DEEPEST
      and leaf(part, names, (depth or 0) + 1)
    if inner then return inner end
  end
end

local function counted(pointer, count)
  if not pointer or pointer.sort ~= "pointer" or not count then return nil end
  pointer.count = count
  return pointer
end

local function word_of(record, names)
  local member = leaf(record, names)
  return member and memory.word(member.address)
end

local OPENERS = {}

function OPENERS.vector(record)
  local first, last = leaf(record, " _M_start __begin_ "), word_of(record, " _M_finish __end_ ")
  if not (first and first.target and last) then return nil end
  local start = memory.word(first.address)
  local element = dwarf.describe(first.target, start)
  if start ~= 0 then return counted(first, (last - start) // math.max(element.bytes or 1, 1)) end
  table.insert(element.dims, 1, { count = 0, stride = 0, lower = 0 })
  return element
end

function OPENERS.valarray(record)
  return counted(leaf(record, " _M_data "), word_of(record, " _M_size "))
end

function OPENERS.basic_string(record)
  return counted(leaf(record, " _M_p "), word_of(record, " _M_string_length "))
end

function OPENERS.array(record)
  return leaf(record, " _M_elems __elems_ ")
end

function OPENERS.complex(record)
  return leaf(record, " _M_value ")
end

function OPENERS.atomic(record)
  return leaf(record, " _M_i _M_fp __a_value ")
end

function OPENERS.shared_ptr(record)
  return leaf(record, " _M_ptr __ptr_ ")
end

function OPENERS.unique_ptr(record)
  return leaf(record, " _M_head_impl __value_ ")
end

local function open(record)
  local name = record.type_name or ""
  if record.is_fortran and name:find("^__class_") then
    local data = memory.member(record, "_data", name)
    return data and dwarf.describe(data.type, data.address)
  end
  local opener = OPENERS[name:match("^([%w_]+)<") or ""]
  return opener and opener(record)
end

-- A pointer, with a `count` if that is known, or an array or number; else the value as it is.
function containers.open(value, text)
  return value.sort == "record" and #value.dims == 0 and memory.about(text, open, value) or value
end

-- The same for std::array alone, so that a row of those is an array of more dimensions.
function containers.open_in_place(value, text)
  return (value.type_name or ""):find("^array<") and containers.open(value, text) or value
end

return containers
