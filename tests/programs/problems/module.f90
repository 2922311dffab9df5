! Faults and their look-alikes through the module mpi.
module programs
  use mpi
  implicit none
  integer :: rank, ranks, next, previous, e, i, got(4), given(4) = 0
  real :: reals(4) = 0
  integer :: requests(2)
  integer :: world
  integer :: status(MPI_STATUS_SIZE)
contains
  subroutine wrong_tag()
    call MPI_Irecv(got, 1, MPI_INTEGER, next, 1, world, requests(1), e)
    call MPI_Isend(given, 1, MPI_INTEGER, next, 2, world, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e) ! @deadlock
  end subroutine

  subroutine operations_differ() ! mpich
    i = merge(MPI_SUM, MPI_MAX, rank == 0)
    call MPI_Allreduce(given, got, 1, MPI_INTEGER, i, world, e) ! @collective_mismatch
  end subroutine

  subroutine precisions_differ() ! mpich
    double precision :: wide(2) = 0
    if (rank == 0) call MPI_Send(wide, 2, MPI_DOUBLE_PRECISION, 1, 0, world, e) ! @type_mismatch
    if (rank == 1) call MPI_Recv(reals, 4, MPI_REAL, 0, 0, world, status, e) ! @type_mismatch
  end subroutine

  subroutine never_received()
    if (rank == 0) call MPI_Send(given, 1, MPI_INTEGER, 1, 0, world, e) ! @unreceived_message
  end subroutine

  subroutine two_senders() ! ranks=3
    if (rank > 0) call MPI_Send(given, 1, MPI_INTEGER, 0, 0, world, e) ! @message_race
    do i = 1, merge(2, 0, rank == 0)
      call MPI_Recv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, world, status, e) ! @message_race
    end do
  end subroutine

  subroutine ordered_by_tags() ! ranks=3
    if (rank > 0) call MPI_Send(given, 1, MPI_INTEGER, 0, rank, world, e)
    do i = 1, merge(2, 0, rank == 0)
      call MPI_Recv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, i, world, status, e)
    end do
  end subroutine

  subroutine two_names_for_one_type() ! mpich
    double precision :: wide(2) = 0
    if (rank == 0) call MPI_Send(wide, 2, MPI_DOUBLE_PRECISION, 1, 0, world, e)
    if (rank == 1) call MPI_Recv(wide, 2, MPI_REAL8, 0, 0, world, status, e)
  end subroutine

  subroutine reduces_in_place()
    call MPI_Allreduce(MPI_IN_PLACE, given, 4, MPI_INTEGER, MPI_SUM, world, e)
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
  case ('wrong_tag')
    call wrong_tag()
  case ('operations_differ')
    call operations_differ()
  case ('precisions_differ')
    call precisions_differ()
  case ('never_received')
    call never_received()
  case ('two_senders')
    call two_senders()
  case ('ordered_by_tags')
    call ordered_by_tags()
  case ('two_names_for_one_type')
    call two_names_for_one_type()
  case ('reduces_in_place')
    call reduces_in_place()
  case default
    error stop 'no such program'
  end select
  call MPI_Finalize(e)
end program
