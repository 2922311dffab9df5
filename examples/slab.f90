! Heat in a slab whose columns are split among the ranks. It knows nothing of Parlens, and is
! steered at the line of its MPI_Allreduce; slab.lua says how its array is shared.
!
!     mpifort -O2 -g slab.f90 -o slab
!     parlens run -o job --point slab.f90:40 --pause -- mpirun -n 4 ./slab [SIZE [STEPS [CHANGE [FAULT]]]]
!
! At step CHANGE it halves `diffusion` by itself, and at step FAULT it makes a NaN.
module slab_state
  implicit none
  real(8) :: diffusion = 0.2d0, change_per_step = 0
  integer :: n, first, last, step
  real(8), allocatable :: t(:, :) ! the own columns are first to last, inside a halo
end module

program slab
  use mpi
  use slab_state
  implicit none
  integer :: rank, ranks, left, right, steps, change, fault, code
  real(8), allocatable :: next(:, :)
  real(8) :: squares

  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)
  n = argument(1, 128)
  steps = argument(2, 1000000)
  change = argument(3, 0)
  fault = argument(4, 0)
  first = n * rank / ranks + 1
  last = n * (rank + 1) / ranks
  left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
  right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
  allocate(t(0:n + 1, first - 1:last + 1), next(n, first:last))
  t = 0
  t(0, :) = 100
  if (rank == 0) t(:, 0) = 50

  do step = 1, steps
    call MPI_Allreduce(MPI_IN_PLACE, change_per_step, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD, code) ! @point
    if (step == change) diffusion = diffusion / 2
    call shift(first, left, last + 1, right)
    call shift(last, right, first - 1, left)
    next = t(1:n, first:last) + diffusion * (t(0:n - 1, first:last) + t(2:n + 1, first:last) &
      + t(1:n, first - 1:last - 1) + t(1:n, first + 1:last + 1) - 4 * t(1:n, first:last))
    change_per_step = maxval(abs(next - t(1:n, first:last)))
    t(1:n, first:last) = next
    if (step == fault .and. n * 3 / 4 >= first .and. n * 3 / 4 <= last) then
      t(n / 4, n * 3 / 4) = sqrt(-1 - t(n / 4, n * 3 / 4)) ! @fault
    end if
  end do

  squares = sum(t(1:n, first:last)**2)
  call MPI_Allreduce(MPI_IN_PLACE, squares, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, code)
  if (rank == 0) print '(a, i0, a, es24.17)', 'sum of squares after ', steps, ' steps: ', squares
  call MPI_Finalize(code)

contains

  integer function argument(number, fallback)
    integer, intent(in) :: number, fallback
    character(len=20) :: text
    argument = fallback
    call get_command_argument(number, text)
    if (text /= '') read (text, *) argument
  end function

  subroutine shift(from, to, into, source)
    integer, intent(in) :: from, to, into, source
    call MPI_Sendrecv(t(1, from), n, MPI_REAL8, to, 0, t(1, into), n, MPI_REAL8, source, 0, &
      MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
  end subroutine

end program
