-- Values as bytes: for tasks, replies and journals.
local fail = require "parlens.fail"

local wire = {}

local DEEPEST = 40

local function put(value, out, depth)
  local sort = math.type(value) or type(value)
  if sort == "integer" then
    out[#out + 1] = string.pack("<c1j", "i", value)
  elseif sort == "float" then
    out[#out + 1] = string.pack("<c1d", "d", value)
  elseif sort == "string" then
    out[#out + 1] = string.pack("<c1T", "s", #value)
    out[#out + 1] = value
  elseif sort == "boolean" or sort == "nil" then
    out[#out + 1] = value and "t" or value == nil and "n" or "f"
  elseif sort ~= "table" then
    fail("a %s cannot pass between the program and a client", sort)
  elseif depth > DEEPEST then
    fail("a table that holds itself, or is nested %d deep, cannot pass", DEEPEST)
  else
    out[#out + 1] = "{"
    for key, member in pairs(value) do
      put(key, out, depth + 1)
      put(member, out, depth + 1)
    end
    out[#out + 1] = "n"
  end
end

function wire.pack(value)
  local out = {}
  put(value, out, 0)
  return table.concat(out)
end

local FORMATS = { i = "<j", d = "<d", s = "<s" }

local function take(bytes, at, depth)
  local tag = bytes:sub(at, at)
  at = at + 1
  if FORMATS[tag] then
    return string.unpack(FORMATS[tag], bytes, at)
  elseif tag == "t" or tag == "f" then
    return tag == "t", at
  elseif tag == "n" then
    return nil, at
  elseif tag ~= "{" or depth > DEEPEST then
    fail("a message from the job is damaged")
  end
  local value = {}
  while true do
    local key
    key, at = take(bytes, at, depth + 1)
    if key == nil then return value, at end
    value[key], at = take(bytes, at, depth + 1)
  end
end

function wire.unpack(bytes)
  return (take(bytes, 1, 0))
end

return wire
