! Two ranks use the arguments that a binding must translate. Built with -cpp, and with -DHEADER for
! mpif.h, -DMODULE for mpi, or neither for mpi_f08.
#if defined(HEADER) || defined(MODULE)
#define HANDLE(kind) integer
#else
#define HANDLE(kind) type(kind)
#endif

module Binding
#if defined(MODULE)
  use mpi
#elif defined(HEADER)
  include 'mpif.h'
#else
  use mpi_f08
#endif
end module

module Halo
  use Binding
  implicit none
contains
  subroutine Swap_Values(peer, mine, other)
    integer :: peer, mine, other, e
    HANDLE(MPI_Request) :: requests(1)
    call MPI_Irecv(other, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), e)
    call MPI_Send(mine, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, e) ! @send
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, e) ! @waitall
  end subroutine
end module

program Sentinels
  use Halo
  implicit none
  integer :: rank, e
  integer, volatile :: other, total, far(3), gathered(2)
  integer(MPI_ADDRESS_KIND) :: address(1)
  HANDLE(MPI_Datatype) :: absolute

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call Swap_Values(1 - rank, rank, other)

  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e) ! @allreduce
  gathered = rank + 5
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, gathered, 1, MPI_INTEGER, MPI_COMM_WORLD, e)

  far = 7 * (1 - rank)
  call MPI_Get_address(far, address(1), e)
  call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, e)
  call MPI_Type_commit(absolute, e)
  if (rank == 0) call MPI_Ssend(MPI_BOTTOM, 1, absolute, 1, 0, MPI_COMM_WORLD, e)
  if (rank == 1) call MPI_Recv(MPI_BOTTOM, 1, absolute, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e) ! @recv
  if (rank == 1) print *, other, total, gathered, far
  call MPI_Finalize(e)
end program
