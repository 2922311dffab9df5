! Faults and their look-alikes through mpif.h.
module programs
  implicit none
  include 'mpif.h'
  integer :: rank, ranks, next, previous, e, i, got(4), given(4) = 0
  real :: reals(4) = 0
  integer :: requests(2)
  integer :: world
  integer :: status(MPI_STATUS_SIZE)
contains
  subroutine both_receive_first()
    call MPI_Recv(got, 1, MPI_INTEGER, next, 0, world, status, e) ! @deadlock
    call MPI_Send(given, 1, MPI_INTEGER, next, 0, world, e)
  end subroutine

  subroutine both_send_first() ! mpich
    call MPI_Send(given, 1, MPI_INTEGER, next, 0, world, e) ! @possible_deadlock
    call MPI_Recv(got, 1, MPI_INTEGER, next, 0, world, status, e)
  end subroutine

  subroutine integers_as_reals()
    if (rank == 0) call MPI_Send(given, 2, MPI_INTEGER, 1, 0, world, e) ! @type_mismatch
    if (rank == 1) call MPI_Recv(reals, 2, MPI_REAL, 0, 0, world, status, e) ! @type_mismatch
  end subroutine

  subroutine two_roots()
    call MPI_Bcast(got, 1, MPI_INTEGER, rank, world, e) ! @collective_mismatch
  end subroutine

  subroutine send_is_never_awaited() ! mpich
    call MPI_Isend(given, 1, MPI_INTEGER, next, 0, world, requests(1), e) ! @leaked_request
    call MPI_Recv(got, 1, MPI_INTEGER, next, 0, world, status, e)
  end subroutine

  subroutine slow_sender()
    if (rank == 1) call sleep(2)
    if (rank == 1) call MPI_Send(given, 1, MPI_INTEGER, 0, 0, world, e)
    if (rank == 0) call MPI_Recv(got, 1, MPI_INTEGER, 1, 0, world, status, e)
  end subroutine

  subroutine receive_is_posted_first() ! mpich
    call MPI_Irecv(got, 1, MPI_INTEGER, next, 0, world, requests(1), e)
    call MPI_Send(given, 1, MPI_INTEGER, next, 0, world, e)
    call MPI_Wait(requests(1), status, e)
  end subroutine

  subroutine root_gathers_in_place()
    if (rank == 0) call MPI_Gather(MPI_IN_PLACE, 3, MPI_REAL, got, 1, MPI_INTEGER, 0, world, e)
    if (rank == 1) call MPI_Gather(given, 1, MPI_INTEGER, got, 3, MPI_REAL, 0, world, e)
  end subroutine
end module

program main
  use programs
  implicit none
  character(64) :: name
  call get_command_argument(1, name)
  world = MPI_COMM_WORLD
  call MPI_Init(e)
  call MPI_Comm_rank(world, rank, e)
  call MPI_Comm_size(world, ranks, e)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  select case (name)
  case ('both_receive_first')
    call both_receive_first()
  case ('both_send_first')
    call both_send_first()
  case ('integers_as_reals')
    call integers_as_reals()
  case ('two_roots')
    call two_roots()
  case ('send_is_never_awaited')
    call send_is_never_awaited()
  case ('slow_sender')
    call slow_sender()
  case ('receive_is_posted_first')
    call receive_is_posted_first()
  case ('root_gathers_in_place')
    call root_gathers_in_place()
  case default
    error stop 'no such program'
  end select
  call MPI_Finalize(e)
end program
