-- Arrays that were kept in the run, as snapshots/NAME@VISIT.npy, and answers about them.
local client = require "parlens.client"
local fail = require "parlens.fail"
local kernels = require "parlens.kernels"
local npy = require "parlens.npy"
local parse = require "parlens.expression"
local sections = require "parlens.sections"

local snapshots = {}

function snapshots.directory()
  return client.paths() .. "/snapshots"
end

function snapshots.path(name, visit)
  local escaped = name:gsub("[^%w_.,:()%[%]-]", function(byte)
    return ("%%%02X"):format(byte:byte())
  end)
  return ("%s/%s@%d.npy"):format(snapshots.directory(), escaped, visit)
end

function snapshots.list()
  local all = {}
  for _, file in ipairs(client.list(snapshots.directory())) do
    local escaped, digits = file:match("^(.+)@(%d+)%.npy$")
    if escaped and math.tointeger(tonumber(digits)) then
      local name = escaped:gsub("%%(%x%x)", function(hex)
        return string.char(tonumber(hex, 16))
      end)
      all[#all + 1] = { name = name .. "@" .. digits, array = name, visit = tonumber(digits) }
    end
  end
  table.sort(all, function(a, b)
    return a.array < b.array or a.array == b.array and a.visit < b.visit
  end)
  return all
end

function snapshots.read(path)
  local file <close>, problem = io.open(path, "rb")
  return file and npy.read(file:read("a") or "", path), problem
end

local function constant(term)
  return sections.integer(term, function(variable)
    fail("a snapshot knows no variable such as %s", variable.text)
  end)
end

local latest = {}

function snapshots.forget()
  latest = {}
end

-- The section that a name such as u@120[3, :] stands for, and its visit; nil for any other name.
function snapshots.find(text)
  local name, digits, rest = (type(text) == "string" and text or ""):match("^(.-)@(%d+)(.*)$")
  if not name then return nil end
  local visit = math.tointeger(tonumber(digits)) or -1
  local path = snapshots.path(name, visit)
  if latest.path ~= path then
    latest = {
      path = path,
      section = snapshots.read(path)
        or fail("there is no snapshot %s@%s; snapshots() lists them", name, digits),
    }
  end
  return sections.select(latest.section, parse.name("snapshot" .. rest).steps, constant), visit
end

-- As a rank would.
function snapshots.answer(section, request)
  if request.slab then section = sections.slab(section, table.unpack(request.slab)) end
  if request.ask == "read" then
    if select(2, sections.shape(section)) > request.most then
      fail("%s has too many elements for a table; take a slice", request.name)
    end
    section.bytes = kernels.pack(section)
  elseif request.ask == "summarise" then
    section.summary = kernels.summarise(section)
  elseif request.ask == "reduce" then
    if request.method == "owner" then fail("a snapshot does not say which rank had what") end
    section.cells =
      kernels.reduce(section, sections.coarser(section, request.most), request.method, 0)
  end
  return section
end

return snapshots
