program named
  use parlens
  implicit none
  character(len=20) :: padded = 'update'
  integer :: step
  call parlens_phase('main phase')
  do step = 1, 3
    call parlens_region_begin(padded)
    call parlens_counter_add('cells', 2d0)
    call parlens_region_end('update')
  end do
  print '(a)', 'done'
end program
