! Loops with known verdicts, which their marks give. All figures are whole numbers.
module fields
  implicit none
  integer, parameter :: n = 600, m = 24
  real(8) :: a(n), b(n), grid(m, m), saved
  integer :: repeating(n)
  type particle
    real(8) :: place, speed
  end type
contains
  subroutine reset()
    integer :: i
    print '(2i14)', nint(sum(a * repeating), 8), nint(sum(b * repeating), 8)
    do i = 1, n  ! @parallel
      a(i) = mod(i * 37, 101)
      b(i) = mod(i * 11, 53) + 1
      repeating(i) = mod(i * i, 10) + 1
    end do
  end subroutine

  real(8) function squared(x)
    real(8), intent(in) :: x
    real(8) :: parts(2)
    parts = x
    squared = parts(1) * parts(2)
  end function

  real(8) function remembered(x)
    real(8), intent(in) :: x
    remembered = saved
    saved = x
  end function

  subroutine halve(x, half)
    real(8), intent(in) :: x
    real(8), intent(out) :: half
    half = aint(x / 2)
  end subroutine

  subroutine dot(x, y, total)
    real(8), intent(in) :: x(:), y(:)
    real(8), intent(inout) :: total
    integer :: i
    do i = 1, size(x)  ! @reduction +:total
      total = total + x(i) * y(i)
    end do
  end subroutine

  subroutine elements()
    integer :: i
    type(particle) :: all(n)
    do i = n, 1, -1  ! @parallel
      a(i) = a(i) + b(i)
    end do
    do i = 2, n, 2  ! @parallel
      a(i) = a(i - 1)
    end do
    do i = 1, n  ! @parallel
      all(i) = particle(a(i), b(i))
    end do
    do i = 1, n  ! @parallel
      b(i) = all(i)%place + squared(all(i)%speed)
    end do
    do i = 2, n  ! @serial a flow 1
      a(i) = a(i) + a(i - 1)
    end do
    do i = 1, n - 4  ! @serial b anti 4
      b(i) = b(i + 4)
    end do
    do i = 2, n  ! @serial flow 1
      associate (y => b)
        y(i) = y(i - 1) + 1
      end associate
    end do
    do i = 2, n  ! @serial flow 1
      associate (y => all(1)%speed)
        y = mod(y + a(i), 7d0)
      end associate
    end do
    do i = 1, n  ! @serial saved
      a(i) = remembered(b(i))
    end do
  end subroutine

  subroutine temporaries()
    integer :: i, j
    real(8) :: t, half, last, row(8)
    real(8), allocatable :: work(:), own(:)
    do i = 1, n  ! @parallel private(t)
      t = a(i)
      a(i) = b(i)
      b(i) = t
    end do
    do i = 1, n  ! @parallel private(half)
      call halve(a(i), half)
      b(i) = b(i) + half
    end do
    do i = 1, n  ! @parallel lastprivate(last)
      last = a(i) + 1
      a(i) = 2 * last
    end do
    do i = 1, n  ! @parallel row
      do j = 1, 8  ! @parallel
        row(j) = a(i) + j
      end do
      b(i) = sum(row)
    end do
    allocate(work(4))
    do i = 1, n  ! @parallel private(work)
      work = b(i)
      a(i) = work(2) + work(4)
    end do
    do i = 1, n  ! @parallel private(own)
      allocate(own(3))
      own = a(i)
      b(i) = own(3) + 1
      deallocate(own)
    end do
    print '(i14)', nint(last)
  end subroutine

  subroutine reductions()
    integer :: i, hits, bins(10)
    real(8) :: total, most, least, product
    complex(8) :: z
    z = 0
    total = 1; most = -1; least = 1000; product = 1; hits = 0; bins = 0
    call dot(a(1:n:2), b(2:n:2), total)
    do i = 1, n  ! @reduction max:most
      most = max(most, a(i))
    end do
    do i = 1, n  ! @reduction min:least
      if (b(i) < least) least = b(i)
    end do
    do i = 1, 30  ! @reduction *:product
      product = product * (1 + mod(i, 2))
    end do
    do i = 1, n  ! @reduction +:hits
      if (a(i) > 50) hits = hits + 1
    end do
    do i = 1, n  ! @reduction +:bins
      bins(repeating(i)) = bins(repeating(i)) + 1
    end do
    do i = 1, n  ! @reduction +:z
      z = z + cmplx(a(i), b(i), 8)
    end do
    print '(2i9)', nint(real(z)), nint(aimag(z))
    do i = 1, n  ! @serial total
      total = total + a(i)
      b(i) = total
    end do
    print '(15i9)', nint(total), nint(most), nint(least), nint(product), hits, bins
  end subroutine

  subroutine pointing()
    integer :: i, j
    real(8), target :: cells(m)
    real(8), pointer :: cell
    do i = 1, m  ! @parallel lastprivate(cell)
      cell => cells(i)
      cell = a(i)
    end do
    do j = 1, m  ! @parallel private(i)
      do i = 1, m  ! @parallel
        grid(i, j) = cells(i) + j
      end do
    end do
    do i = 1, m  ! @serial i
      b(i) = hosted()
    end do
    print '(i14)', nint(cell)
  contains
    real(8) function hosted()
      hosted = grid(i, 2)
    end function
  end subroutine

  subroutine nests()
    integer :: i, j
    real(8) :: noise
    do j = 1, m  ! @parallel
      grid(:, j) = a(j:j + m - 1) + j
    end do
    do j = 2, m  ! @serial grid flow 1
      grid(:, j) = grid(:, j) + grid(:, j - 1)
    end do
    do j = 2, m  ! @serial grid flow 1
      do i = 2, m  ! @serial grid flow 1
        grid(i, j) = mod(grid(i - 1, j) + grid(i, j - 1), 97d0)
      end do
    end do
    do j = 1, m  ! @parallel
      b(j) = maxval(grid(j, :)) + dot_product(grid(:, j), grid(:, 1))
    end do
    do j = 1, 3  ! @serial file
      print '(i14)', nint(b(j))
    end do
    do j = 1, 9  ! @serial state
      call random_number(noise)
      a(j) = floor(noise)
    end do
    do i = 1, n  ! @serial early
      if (a(i) > 99) exit
      a(i) = 1
    end do
  end subroutine
end module

program loops
  use fields
  a = 0; b = 0; repeating = 0; saved = 0
  call reset(); call elements()
  call reset(); call temporaries()
  call reset(); call reductions()
  call reset(); call pointing()
  call reset(); call nests()
  call reset()
end program
