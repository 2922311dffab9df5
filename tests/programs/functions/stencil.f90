module grids
  implicit none
contains
  subroutine smooth(a, b, n)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n)
    real(8), intent(out) :: b(n, n)
    integer :: i, j
    do j = 2, n - 1 ! @columns
      do i = 2, n - 1 ! @rows
        b(i, j) = sqrt(a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1))
      end do
    end do
  end subroutine
end module

program stencil
  use grids
  implicit none
  real(8), allocatable :: a(:, :), b(:, :)
  integer :: n, step
  n = 400 + command_argument_count()
  allocate(a(n, n), b(n, n))
  a = 1
  b = 1
  do step = 1, 400 ! @steps
    call smooth(a, b, n)
    call smooth(b, a, n)
  end do
  print *, sum(a)
end program
