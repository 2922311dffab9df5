-- Statistics of an array, from those of its parts.
local sections = require "parlens.sections"

-- Each part is a section with a `summary`: the result of kernels.summarise, and a `rank`.
return function(parts)
  local all, squares = { count = 0, nans = 0, sum = 0.0 }, 0.0
  for _, section in ipairs(parts) do
    local part = section.summary
    all.nans = all.nans + part.nans
    if part.count > 0 then
      local gap = all.count > 0 and part.sum / part.count - all.sum / all.count or 0
      squares = squares
        + part.squares
        + gap * gap * all.count * part.count / (all.count + part.count)
      all.count, all.sum = all.count + part.count, all.sum + part.sum
      for key, sign in pairs { min = -1, max = 1 } do
        if not all[key] or sign * part[key] > sign * all[key] then
          all[key], all[key .. "_rank"] = part[key], part.rank
          all[key .. "_at"] = sections.subscripts(section, part[key .. "_index"])
        end
      end
    end
  end
  if all.count > 0 then
    all.mean, all.stddev = all.sum / all.count, math.sqrt(math.max(squares / all.count, 0))
  end
  all.count = all.count + all.nans
  return all
end
