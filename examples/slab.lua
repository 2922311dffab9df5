-- Makes the ranks' parts of `t` in slab.f90 one array: parlens steer job slab.lua
distribute("t", {
  { size = "n", halo = 1 },
  { size = "n", first = "first", count = "last - first + 1", halo = 1 },
})
