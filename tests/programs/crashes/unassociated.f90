! Writes through a null pointer. The runtime's handler prints a backtrace.
program unassociated
  implicit none
  integer, pointer, volatile :: nowhere => null()
  nowhere = 1 ! @store
end program
