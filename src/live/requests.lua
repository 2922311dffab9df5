-- What a client can ask of a rank. Each function takes the request and where the rank is.
--
-- A request with a `rank` is for that one alone, and for its own variable. One that `only_checks`
-- comes first, so that a change is made on all ranks or on none.
local fail = require "parlens.fail"
local journal = require "parlens.journal"
local kernels = require "parlens.kernels"
local layouts = require "parlens.layouts"
local memory = require "parlens.memory"
local parse = require "parlens.expression"
local scripts = require "parlens.scripts"
local sections = require "parlens.sections"
local services = require "parlens.services"
local values = require "parlens.values"
local variables = require "parlens.variables"
local watches = require "parlens.watches"

local requests = {}
local tracked = {}
local last_id = 0

-- With no rank, a variable is rank 0's, unless the request is `of_each`.
local function find(request, here)
  local is_shared = not request.rank and layouts.all[parse.name(request.name).name]
  if not (is_shared or request.rank or request.of_each or here.rank == 0) then return nil end
  return layouts.find(request.name, here, request.rank or request.is_local)
end

local function numbers(request, here)
  local section, value = find(request, here)
  return section or value and variables.section(value, request.name)
end

requests.describe = numbers

function requests.read(request, here)
  local section, value = find(request, here)
  if value and not request.slab and not values.is_numeric(value) then
    return { value = values.read(value, request.name) }
  end
  section = section or value and variables.section(value, request.name)
  if not section then return nil end
  if request.slab then section = sections.slab(section, table.unpack(request.slab)) end
  local size = select(2, sections.shape(section))
  if size > request.most then
    fail(
      "%s has %d elements, too many for a table; take a slice, or use stats, picture or save",
      request.name,
      size
    )
  end
  section.bytes = memory.about(request.name, kernels.pack, section)
  return section
end

function requests.write(request, here)
  local section, value = layouts.find(request.name, here, request.rank)
  if not section then
    return values.write(value, request.value, request.name, request.only_checks)
  end
  values.check_writable(section, request.name)
  return values.write_numbers(section, request.value, request.name, request.only_checks)
end

function requests.summarise(request, here)
  local section = numbers(request, here)
  if not section then return nil end
  section.summary = memory.about(request.name, kernels.summarise, section)
  return section
end

function requests.reduce(request, here)
  local section = numbers(request, here)
  if not section then return nil end
  section.cells = memory.about(
    request.name,
    kernels.reduce,
    section,
    sections.coarser(section, request.most),
    request.method,
    here.rank
  )
  return section
end

function requests.distribute(request, here)
  local section = layouts.section(request.name, here, request.layout)
  if not request.only_checks then layouts.all[request.name] = request.layout end
  return section
end

local function entry_for(name, here, is_local)
  local section, value = layouts.find(name, here, is_local)
  if value and not values.is_numeric(value) then
    local entry = { name = name, sort = value.sort, type = value.type_name }
    if values.is_text(value) then
      entry.sort, entry.value = "text", values.read(value, name)
    elseif value.sort == "record" and #value.dims == 0 then
      entry.members = select(2, memory.member(value, "", name))
    end
    return entry
  end
  section = section or variables.section(value, name)
  local shape = sections.shape(section)
  local entry = {
    name = name,
    sort = section.sort,
    shape = shape,
    type = value and value.type_name,
    is_distributed = section.is_distributed,
    is_fortran = section.is_fortran or nil,
  }
  if #shape == 0 and kernels.count(section) == 1 then
    entry.value = memory.numbers(section, name)
  end
  return entry
end

function requests.variables(request, here)
  local entries, names = {}, {}
  local function add(name, is_local)
    local worked, entry = pcall(entry_for, name, here, is_local)
    entries[#entries + 1] = worked and entry or { name = name, problem = entry }
  end
  for _, name in ipairs(request.names or {}) do
    add(name, false)
  end
  for name in pairs(layouts.all) do
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(names) do
    add(name, false)
  end
  for _, name in ipairs(variables.names()) do
    if #entries < request.most and not layouts.all[name] then add(name, true) end
  end
  return entries
end

function requests.evaluate(request, here)
  return scripts.evaluate(request.code, here)
end

-- The first run is part of the request, so that most faults show at once.
function requests.attach(request, here)
  local body = scripts.compile(request.code)
  if request.only_checks then return last_id end
  last_id, scripts.all[request.id] = request.id, { body = body, point = request.point }
  local problem = scripts.run(request.id, here)
  if problem then fail("%s", problem) end
end

function requests.detach(request)
  for id in pairs(scripts.all) do
    if id == (request.id or id) then scripts.all[id] = nil end
  end
end

function requests.watch(request, here)
  if request.only_checks then return watches.add(request, here, true) or last_id end
  last_id = request.id
  return watches.add(request, here)
end

function requests.unwatch(request)
  watches.remove(request.id)
end

local function track(request, here)
  local section = numbers(request, here)
  if section and select(2, sections.shape(section)) ~= 1 then
    fail("%s is not one number; a script can record() any figure", request.name)
  elseif section and kernels.count(section) == 1 then
    local value = memory.numbers(section, request.name)
    while type(value) == "table" do
      value = value[1]
    end
    journal.value(here, request.name, value == true and 1 or value or 0)
  end
  return section and true
end

function requests.track(request, here)
  tracked[request.name] = track(request, here) and request or nil
end

function requests.untrack(request)
  for name in pairs(tracked) do
    if name == (request.name or name) then tracked[name] = nil end
  end
end

function requests.measure(request)
  if
    (request.include or request.exclude)
    and not services.set_filters(request.include, request.exclude)
  then
    fail("the program has no functions to filter; build it with parlens cc --functions")
  end
  if request.sample_rate then services.set_sample_rate(request.sample_rate) end
  if request.trace ~= nil and not services.set_tracing(request.trace) then
    fail("the trace has reached its limit, or measuring has stopped")
  end
end

-- Beside the requests: what they have left to do at each visit.
local standing = {}

function standing.exists()
  return next(tracked) or next(scripts.all) or next(watches.all)
end

function standing.visit(here)
  watches.visit(here)
  scripts.visit(here)
  for _, request in pairs(tracked) do
    pcall(track, request, here)
  end
end

return { answers = requests, standing = standing }
