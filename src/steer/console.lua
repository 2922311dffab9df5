-- Runs a user's script, or what is typed at the prompt.
local api = require "parlens.api"
local client = require "parlens.client"
local fail = require "parlens.fail"
local show = require "parlens.show"

local console = {}

for name, body in pairs(api.functions) do
  _G[name] = body
end
-- What was said before this client came is no news.
api.news:read()

-- An error of Parlens gets the script's line in front, if it has none.
local function blame(name)
  return function(problem)
    local text = show.line(problem)
    for level = 2, name and 200 or 0 do
      local frame = debug.getinfo(level, "Sl")
      if
        frame
        and frame.source == "=" .. name
        and text:sub(1, #frame.short_src + 1) ~= frame.short_src .. ":"
      then
        return ("%s:%d: %s"):format(name, frame.currentline, text)
      end
    end
    return text
  end
end

function console.run(name, text)
  local body, problem = load(text:gsub("^#[^\n]*", "") .. "", "=" .. name, "t")
  local worked = body ~= nil
  if body then
    worked, problem = xpcall(body, blame(name ~= "-e" and name))
  end
  if not worked then fail("%s", problem) end
  api.tell_news()
end

-- Returns a text if more lines are needed.
function console.converse(typed)
  local body, problem = load("return " .. typed, "=typed", "t")
  if not body then
    body, problem = load(typed, "=typed", "t")
  end
  if not body then return problem:find("<eof>$") and problem or fail("%s", problem) end
  local results = table.pack(xpcall(body, blame(nil)))
  if not results[1] then fail("%s", (results[2]:gsub("^typed:%d+: ", ""))) end
  if results[2] == api.functions.help then
    api.functions.help()
  elseif results.n > 1 then
    api.functions.print(table.unpack(results, 2, results.n))
  end
  api.tell_news()
end

function console.prompt()
  local worked, problem = pcall(api.tell_news)
  if not worked then io.stderr:write("parlens: ", problem, "\n") end
  local now = client.look()
  return now.state == "stopped" and ("visit %d> "):format(now.visit) or now.state .. "> "
end

return console
