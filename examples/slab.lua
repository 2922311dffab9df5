-- Makes the ranks' parts of `t` in slab.f90 one array: parlens steer job slab.lua
-- luacheck: read globals distribute
distribute("t", {
  { size = "n", halo = 1 },
  { size = "n", first = "first", count = "last - first + 1", halo = 1 },
})
