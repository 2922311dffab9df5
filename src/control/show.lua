-- Values as text, for print.
local show = {}

-- The fewest digits that give the same number back.
function show.number(value)
  if math.type(value) == "integer" then return tostring(value) end
  if value ~= value then return "nan" end
  for digits = 14, 17 do
    local text = ("%." .. digits .. "g"):format(value)
    if tonumber(text) == value then return text:find("^-?%d+$") and text .. ".0" or text end
  end
  return tostring(value)
end

local function by_text(a, b)
  return tostring(a) < tostring(b)
end

local function inside(value, open)
  if type(value) == "number" then return show.number(value) end
  if type(value) == "string" then return (("%q"):format(value):gsub("\n", "n")) end
  if type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return tostring(value)
  end
  if open[value] then return "{...}" end
  open[value] = true
  local parts, keys = {}, {}
  for i, member in ipairs(value) do
    parts[i] = inside(member, open)
  end
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 0 or key > #parts then keys[#keys + 1] = key end
  end
  if value[0] ~= nil then table.insert(parts, 1, "[0] = " .. inside(value[0], open)) end
  table.sort(keys, by_text)
  for _, key in ipairs(keys) do
    local is_word = type(key) == "string" and key:find("^[%a_][%w_]*$")
    parts[#parts + 1] = (is_word and key or "[" .. inside(key, open) .. "]")
      .. " = "
      .. inside(value[key], open)
  end
  open[value] = nil
  return "{" .. table.concat(parts, ", ") .. "}"
end

function show.line(...)
  local parts = table.pack(...)
  for i = 1, parts.n do
    parts[i] = type(parts[i]) == "string" and parts[i] or inside(parts[i], {})
  end
  return table.concat(parts, "\t")
end

return show
