! Faults and their look-alikes through the module mpi_f08.
module programs
  use mpi_f08
  implicit none
  integer :: rank, ranks, next, previous, e, i, got(4), given(4) = 0
  real :: reals(4) = 0
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: world
  type(MPI_Status) :: status
contains
  subroutine barrier_against_receive()
    if (rank == 0) call MPI_Barrier(world) ! @deadlock
    call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, world, status) ! @deadlock
  end subroutine

  subroutine synchronous_sends() ! mpich
    call MPI_Ssend(given, 1, MPI_INTEGER, next, 0, world) ! @deadlock
    call MPI_Recv(got, 1, MPI_INTEGER, next, 0, world, status)
  end subroutine

  subroutine ring_sends_first() ! ranks=3
    call MPI_Send(given, 1, MPI_INTEGER, next, 0, world) ! @possible_deadlock
    call MPI_Recv(got, 1, MPI_INTEGER, previous, 0, world, status)
  end subroutine

  subroutine sizes_differ()
    call MPI_Bcast(got, 2 + rank, MPI_INTEGER, 0, world) ! @collective_mismatch
  end subroutine

  subroutine row_of_another_element() ! mpich
    type(MPI_Datatype) :: row
    call MPI_Type_contiguous(2, MPI_INTEGER, row)
    call MPI_Type_commit(row)
    if (rank == 0) call MPI_Send(given, 1, row, 1, 0, world) ! @type_mismatch
    if (rank == 1) call MPI_Recv(reals, 2, MPI_REAL, 0, 0, world, status) ! @type_mismatch
  end subroutine

  subroutine receive_is_never_matched()
    call MPI_Irecv(got, 1, MPI_INTEGER, next, 0, world, requests(1)) ! @leaked_request
  end subroutine

  subroutine late_for_the_barrier()
    if (rank == 1) call sleep(2)
    call MPI_Barrier(world)
  end subroutine

  subroutine ring_of_sendrecv() ! ranks=3
    call MPI_Sendrecv_replace(got, 1, MPI_INTEGER, next, 0, previous, 0, world, status)
  end subroutine

  subroutine strided_section() ! mpich
    if (rank == 0) call MPI_Send(given(1:4:2), 2, MPI_INTEGER, 1, 0, world)
    if (rank == 1) call MPI_Recv(got, 4, MPI_INTEGER, 0, 0, world, status)
  end subroutine

  subroutine cancelled_receive()
    call MPI_Irecv(got, 1, MPI_INTEGER, next, 0, world, requests(1))
    call MPI_Cancel(requests(1))
    call MPI_Wait(requests(1), status)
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
  case ('barrier_against_receive')
    call barrier_against_receive()
  case ('synchronous_sends')
    call synchronous_sends()
  case ('ring_sends_first')
    call ring_sends_first()
  case ('sizes_differ')
    call sizes_differ()
  case ('row_of_another_element')
    call row_of_another_element()
  case ('receive_is_never_matched')
    call receive_is_never_matched()
  case ('late_for_the_barrier')
    call late_for_the_barrier()
  case ('ring_of_sendrecv')
    call ring_of_sendrecv()
  case ('strided_section')
    call strided_section()
  case ('cancelled_receive')
    call cancelled_receive()
  case default
    error stop 'no such program'
  end select
  call MPI_Finalize(e)
end program
