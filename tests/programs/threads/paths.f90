! Every thread sleeps in `leaf`, from regions in a module, a subroutine and the program.
module work
  use iso_c_binding
  use omp_lib
  implicit none
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
contains
  subroutine leaf()
    if (usleep(10000) /= 0) stop 1
  end subroutine

  subroutine In_Module()
    integer(omp_nest_lock_kind) :: lock
    call omp_init_nest_lock(lock)
    !$omp parallel num_threads(2)
    call omp_set_nest_lock(lock) ! @lock
    call leaf()
    if (omp_test_nest_lock(lock) /= 2) stop 2
    call omp_unset_nest_lock(lock)
    call omp_unset_nest_lock(lock)
    !$omp end parallel
  end subroutine
end module

subroutine outside()
  use work
  integer :: i
  !$omp parallel do num_threads(2)
  do i = 1, 4
    call leaf()
  end do
end subroutine

program paths
  use work
  call In_Module()
  call outside()
  !$omp parallel num_threads(2)
  call leaf()
  !$omp barrier
  !$omp end parallel
  call inner()
contains
  subroutine inner()
    !$omp parallel num_threads(2)
    call leaf()
    !$omp barrier
    !$omp end parallel
  end subroutine
end program
