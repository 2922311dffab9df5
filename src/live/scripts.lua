-- Users' scripts inside the program. They get no files, no way to load code, and no metatables,
-- whose finalisers would run outside the limit on time.
local elements = require "parlens.elements"
local fail = require "parlens.fail"
local journal = require "parlens.journal"
local kernels = require "parlens.kernels"
local layouts = require "parlens.layouts"
local memory = require "parlens.memory"
local npy = require "parlens.npy"
local sections = require "parlens.sections"
local services = require "parlens.services"
local show = require "parlens.show"
local summarise = require "parlens.summaries"
local values = require "parlens.values"

local scripts = { all = {} }

local KEPT_IN_PORT = 64

local here
local sent = {}

local function is_known_here(name)
  return select(2, layouts.find(name, here, true))
end

-- Of an array of all ranks, the own part without its halo.
local function array_of(what)
  if type(what) ~= "string" then
    local section = elements.of_table(what, "what is sent")
    return section, section.data, sections.shape(section)
  end
  local section = layouts.numbers(what, here)
  local shape = {}
  for _, axis in ipairs(section.axes) do
    if not axis.is_fixed then
      shape[#shape + 1] = kernels.count { sort = "real", size = 8, axes = { axis } }
    end
  end
  if kernels.count(section) == 0 then shape = { 0 } end
  return section, memory.about(what, kernels.pack, section), shape
end

local offered = {}

function offered.get(name)
  return values.read(is_known_here(name), name)
end

function offered.set(name, value)
  values.write(is_known_here(name), value, name)
end

function offered.stats(name)
  local section = layouts.numbers(name, here)
  section.summary = memory.about(name, kernels.summarise, section)
  section.summary.rank = here.rank
  return summarise { section }
end

function offered.send(port, what)
  if type(port) ~= "string" or #port > 100 or not port:find("^[%w_.-]+$") then
    fail("the name of a port has letters, digits, '_', '.' and '-', unlike '%s'", tostring(port))
  end
  local section, bytes, shape = array_of(what)
  local names, name = sent[port] or {}, ("%012d-%d.npy"):format(here.visit, here.rank)
  sent[port] = names
  if names[#names] ~= name then table.insert(names, name) end
  services.post(
    port,
    name,
    npy.header(section, shape) .. bytes,
    #names > KEPT_IN_PORT and table.remove(names, 1) or nil
  )
end

function offered.record(name, value)
  if type(name) ~= "string" or type(value) ~= "number" then
    fail("record takes a name and a number")
  end
  journal.value(here, name, value)
end

function offered.print(...)
  journal.add("print", here, { text = show.line(...) })
end

function offered.pause()
  services.want_stop()
end

local function new_globals()
  local globals = sections.copy(offered)
  local harmless = "assert error ipairs next pairs pcall select tonumber tostring type"
  for name in harmless:gmatch("%S+") do
    globals[name] = _G[name]
  end
  for name, library in pairs { math = math, string = string, table = table, utf8 = utf8 } do
    globals[name] = sections.copy(library)
  end
  return globals
end

-- All scripts share them, and they last from visit to visit.
local globals = new_globals()

-- `code` is {text, is_binary}.
function scripts.compile(code)
  local mode = code.is_binary and "b" or "t"
  local body, problem = load(code.text, "=script", mode, globals)
  return code.is_binary and body
    or not code.is_binary and load("return " .. code.text, "=script", mode, globals)
    or body
    or fail("%s", problem)
end

local function call(body, at)
  here = at
  globals.rank, globals.ranks, globals.visit, globals.point = at.rank, at.ranks, at.visit, at.point
  return services.limited(body)
end

function scripts.evaluate(code, at)
  local worked, result = call(scripts.compile(code), at)
  if worked then return result end
  collectgarbage()
  fail("%s", show.line(result))
end

-- One that fails is taken off.
function scripts.run(id, at)
  local script = scripts.all[id]
  if script.point and script.point ~= at.point then return nil end
  local worked, problem = call(script.body, at)
  if worked then return nil end
  scripts.all[id] = nil
  collectgarbage()
  return show.line(problem)
end

function scripts.visit(at)
  local ids = {}
  for id in pairs(scripts.all) do
    ids[#ids + 1] = id
  end
  table.sort(ids)
  for _, id in ipairs(ids) do
    local problem = scripts.run(id, at)
    if problem then journal.add("error", at, { script = id, text = problem }) end
  end
end

return scripts
