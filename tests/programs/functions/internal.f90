program host
  implicit none
  integer :: total = 0
  call inner()
  call inner()
  print *, total
contains
  subroutine inner()
    total = total + 1
  end subroutine
end program
