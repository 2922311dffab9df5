! The calls of parlens.h for Fortran. Trailing blanks are no part of a name. The module has no code,
! so a program in fixed form may also call them without it. Axes and indices count from 1.
module parlens
  implicit none
  integer, parameter :: parlens_int = 0, parlens_int64 = 1, parlens_float = 2, parlens_double = 3
  integer, parameter :: parlens_read_only = 0, parlens_writable = 1
  integer, parameter :: parlens_block = 0, parlens_cyclic = 1
  interface
    subroutine parlens_region_begin(name)
      character(len=*), intent(in) :: name
    end subroutine
    subroutine parlens_region_end(name)
      character(len=*), intent(in) :: name
    end subroutine
    subroutine parlens_phase(name)
      character(len=*), intent(in) :: name
    end subroutine
    subroutine parlens_counter_add(name, amount)
      use, intrinsic :: iso_c_binding, only: c_double
      character(len=*), intent(in) :: name
      real(c_double), intent(in) :: amount
    end subroutine
    subroutine parlens_counter_set(name, value)
      use, intrinsic :: iso_c_binding, only: c_double
      character(len=*), intent(in) :: name
      real(c_double), intent(in) :: value
    end subroutine
    subroutine parlens_point(name)
      character(len=*), intent(in) :: name
    end subroutine
    ! The variable must be contiguous, and have the attribute target or volatile.
    subroutine parlens_variable(name, variable, type, count, access)
      use, intrinsic :: iso_c_binding, only: c_int
      character(len=*), intent(in) :: name
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: variable
      !DIR$ IGNORE_TKR variable
      type(*), dimension(*), target :: variable
      integer(c_int), intent(in) :: type, count, access
    end subroutine
    subroutine parlens_axis(name, axis, size, ranks, block, halo)
      use, intrinsic :: iso_c_binding, only: c_int
      character(len=*), intent(in) :: name
      integer(c_int), intent(in) :: axis, size, ranks, block, halo
    end subroutine
    subroutine parlens_axis_range(name, axis, size, first, count, halo)
      use, intrinsic :: iso_c_binding, only: c_int
      character(len=*), intent(in) :: name
      integer(c_int), intent(in) :: axis, size, first, count, halo
    end subroutine
  end interface
end module
