-- Saves arrays as .npy or legacy VTK, a slab at a time, and reads ports.
local arrays = require "parlens.arrays"
local client = require "parlens.client"
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local kernels = require "parlens.kernels"
local npy = require "parlens.npy"
local ranks = require "parlens.ranks"
local sections = require "parlens.sections"
local snapshots = require "parlens.snapshots"

local files = {}

local ELEMENTS_IN_SLAB = 1 << 22
local VTK_INTEGERS = { [1] = "char", [2] = "short", [4] = "int", [8] = "long" }

-- x is the axis that runs fastest in memory.
local function vtk_header(section, shape, name)
  if #shape > 3 then fail("VTK takes three dimensions at most, and %s has %d", name, #shape) end
  local lengths, size = { 1, 1, 1 }, elements.size(section)
  for i, length in ipairs(shape) do
    lengths[section.is_fortran and i or #shape + 1 - i] = length
  end
  local is_real = section.sort == "real" or section.sort == "quad"
  local type = is_real and (size == 4 and "float" or "double")
    or (section.sort == "integer" and "" or "unsigned_") .. VTK_INTEGERS[size]
  return (
    "# vtk DataFile Version 3.0\nSaved by Parlens\nBINARY\nDATASET STRUCTURED_POINTS\n"
    .. "DIMENSIONS %s\nORIGIN 0 0 0\nSPACING 1 1 1\nPOINT_DATA %d\nSCALARS %s %s 1\n"
    .. "LOOKUP_TABLE default\n"
  ):format(
    table.concat(lengths, " "),
    lengths[1] * lengths[2] * lengths[3],
    name:match("[%a_][%w_]*") or "values",
    type
  )
end

local function write_slabs(file, name, rank, section, is_vtk)
  local shape, size = sections.shape(section)
  assert(file:write((is_vtk and vtk_header or npy.header)(section, shape, name)))
  local slowest = shape[section.is_fortran and #shape or 1] or 1
  local thickness = math.max(ELEMENTS_IN_SLAB * slowest // math.max(size, 1), 1)
  for first = 0, size > 0 and slowest - 1 or -1, thickness do
    local bytes = kernels.join((arrays.ask {
      ask = "read",
      name = name,
      rank = rank,
      slab = { first, thickness },
      most = math.maxinteger,
    }))
    assert(file:write(is_vtk and client.swap(bytes, elements.size(section)) or bytes))
  end
  assert(file:write(is_vtk and "\n" or ""))
  assert(file:flush())
end

-- `path_at` gives the file's name for the visit. A file that is there stays until the new is whole.
local function save(name, rank, path_at)
  local _ <close> = not snapshots.find(name) and ranks.hold() or nil
  local parts, _, visit = arrays.ask { ask = "describe", name = name, rank = rank }
  local path = path_at(visit)
  local draft = ("%s.%x.part"):format(path, math.random(0))
  local file <close>, problem = io.open(draft, "wb")
  local worked = file ~= nil
  if worked then
    worked, problem = pcall(write_slabs, file, name, rank, parts[1], path:find("%.vtk$"))
  end
  if worked then
    worked, problem = os.rename(draft, path)
  end
  if worked then return visit end
  os.remove(draft)
  fail(
    "cannot save %s: %s",
    path,
    problem:sub(1, #draft) == draft and problem:sub(#draft + 3) or problem
  )
end

function files.save(name, path, rank)
  if type(path) ~= "string" or not (path:find("%.npy$") or path:find("%.vtk$")) then
    fail("save takes a name, and a file that ends in .npy or .vtk")
  end
  save(name, rank, function()
    return path
  end)
end

function files.snapshot(name)
  client.make_directory(snapshots.directory())
  snapshots.forget()
  return ("%s@%d"):format(
    name,
    save(name, nil, function(visit)
      return snapshots.path(name, visit)
    end)
  )
end

local taken = {}

local function next_message(directory, seen, rank)
  for _, name in ipairs(client.list(directory)) do
    local visit, sender = name:match("^(%d+)%-(%d+)%.npy$")
    visit, sender = tonumber(visit), tonumber(sender)
    if visit and sender == (rank or sender) and visit > (seen[sender] or 0) then
      seen[sender] = visit
      local section = snapshots.read(directory .. "/" .. name)
      if section then
        return elements.decode(kernels.pack(section), section, sections.shape(section)),
          visit,
          sender
      end
    end
  end
end

function files.receive(port, rank, seconds)
  if type(port) ~= "string" or not port:find("^[%w_.-]+$") then
    fail("receive takes the name of a port")
  end
  local directory = select(2, client.paths()) .. "/port-" .. port
  local deadline = client.now() + (seconds or client.patience())
  taken[port], rank = taken[port] or {}, ranks.check(rank)
  while true do
    local is_last_look = client.now() >= deadline or client.look().state == "ended"
    local data, visit, sender = next_message(directory, taken[port], rank)
    if data or is_last_look then return data, visit, sender end
    client.sleep(0.01)
  end
end

return files
