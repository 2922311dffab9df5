-- Parses the names that users type, such as grid.cells[3], *p, mod::u(2:n-1, j)%x.
--
-- The result is {text, name, scope, steps}. A step is {member = NAME}, {follows = true} or
-- {subscripts = {...}, is_inclusive}; each has the `text` up to itself. A subscript is {at} or
-- {from, to, step}. Those are integers, results of this module, or {operator, left, right}.
local fail = require "parlens.fail"

local DEEPEST = 32
local LONGEST = 4096

local Parser = {}
Parser.__index = Parser

function Parser:take(pattern)
  local token, after = self.text:match("^%s*(" .. pattern .. ")()", self.at)
  self.at = after or self.at
  return token
end

function Parser:expect(pattern, what)
  return self:take(pattern) or self:refuse(what)
end

function Parser:refuse(what)
  local rest = self.text:match("^%s*(.*)", self.at)
  fail(
    "'%s' is no name of a variable: expected %s %s",
    self.text,
    what,
    rest == "" and "at its end" or ("before '%s'"):format(rest)
  )
end

function Parser:word()
  return self:expect("[%a_$\128-\255][%w_$\128-\255]*", "a name")
end

function Parser:nested(parse)
  self.depth = self.depth + 1
  if self.depth > DEEPEST then fail("a name may be nested %d deep at most", DEEPEST) end
  local result = parse(self)
  self.depth = self.depth - 1
  return result
end

function Parser:factor()
  if self:take("%-") then return { operator = "-", left = 0, right = self:nested(self.factor) } end
  local digits = self:take("%d+")
  if digits then
    return math.tointeger(tonumber(digits)) or fail("%s is too large for an index", digits)
  end
  if not self:take("%(") then return self:nested(self.variable) end
  local inner = self:nested(self.sum)
  self:expect("%)", "')'")
  return inner
end

function Parser:chain(operators, operand)
  local left = operand(self)
  for operator in
    function()
      return self:take(operators)
    end
  do
    left = { operator = operator, left = left, right = operand(self) }
  end
  return left
end

function Parser:sum()
  return self:chain("[-+]", function()
    return self:chain("[*/]", self.factor)
  end)
end

function Parser:bound()
  if not self.text:match("^%s*[]:,)]", self.at) then return self:sum() end
end

function Parser:subscript()
  self.in_subscript = self.in_subscript + 1
  local subscript = { from = self:bound() }
  if self:take(":") then
    subscript.to = self:bound()
    subscript.step = self:take(":") and self:bound() or 1
  else
    subscript = { at = subscript.from or self:refuse("an index") }
  end
  self.in_subscript = self.in_subscript - 1
  return subscript
end

function Parser:step()
  local opening = self:take("[[(]")
  if opening then
    local subscripts = {}
    repeat
      subscripts[#subscripts + 1] = self:subscript()
    until not self:take(",")
    self:expect(opening == "[" and "]" or "%)", opening == "[" and "']'" or "')'")
    return { subscripts = subscripts, is_inclusive = opening == "(" }
  end
  if self:take("[.%%]") or self:take("%->") then return { member = self:word() } end
end

function Parser:name()
  local variable = { name = self:word(), steps = {} }
  -- In a subscript, n::2 is a range.
  while self.in_subscript == 0 and self:take("::") do
    variable.scope = (variable.scope and variable.scope .. "::" or "") .. variable.name
    variable.name = self:word()
  end
  return variable
end

function Parser:variable()
  local start = self.text:match("^%s*()", self.at)
  local variable
  if self:take("%*") then
    variable = self:nested(self.variable)
    table.insert(variable.steps, { follows = true, text = self.text:sub(start, self.at - 1) })
  elseif self:take("%(") then
    variable = self:nested(self.variable)
    self:expect("%)", "')'")
  else
    variable = self:name()
  end
  for step in
    function()
      return self:step()
    end
  do
    step.text = self.text:sub(start, self.at - 1)
    table.insert(variable.steps, step)
  end
  variable.text = self.text:sub(start, self.at - 1)
  return variable
end

local function parse(text, rule)
  if type(text) ~= "string" then
    fail('the name of a variable must be a string such as "dt", not %s', tostring(text))
  elseif #text > LONGEST then
    fail("a name may have %d bytes at most", LONGEST)
  end
  local parser = setmetatable({ text = text, at = 1, depth = 0, in_subscript = 0 }, Parser)
  local result = rule(parser)
  if text:find("%S", parser.at) then parser:refuse("nothing more") end
  return result
end

return {
  name = function(text)
    return parse(text, Parser.variable)
  end,
  sum = function(text)
    return parse(text, Parser.sum)
  end,
}
