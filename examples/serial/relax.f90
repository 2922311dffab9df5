! relax [N]: Bratu's equation on N x N points, by Jacobi sweeps and then by Gauss-Seidel.
program relax
  implicit none
  real(8), allocatable :: u(:, :), next(:, :)
  real(8) :: change, source
  integer :: n, i, j, sweep
  character(16) :: word

  n = 500
  call get_command_argument(1, word)
  if (word /= '') read (word, *) n
  allocate(u(n, n), next(n, n))
  u = 0
  do sweep = 1, 100
    change = 0
    do j = 2, n - 1
      do i = 2, n - 1
        source = exp(u(i, j)) * (2 + sin(u(i, j))) / n**2
        next(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + source) / 4
        change = max(change, abs(next(i, j) - u(i, j)))
      end do
    end do
    do j = 2, n - 1
      u(2:n - 1, j) = next(2:n - 1, j)
    end do
  end do
  do sweep = 1, 10
    do j = 2, n - 1
      do i = 2, n - 1
        u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + exp(u(i, j)) / n**2) / 4
      end do
    end do
  end do
  print '(2es14.6)', change, u(n / 2, n / 2)
end program
