! The calls of parlens.h for Fortran. Trailing blanks are no part of a name. The module has no code,
! so a program in fixed form may also call them without it.
module parlens
  implicit none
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
  end interface
end module
