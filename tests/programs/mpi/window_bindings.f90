! Two ranks put and fetch through the mpi_f08 binding.
program window_bindings
  use mpi_f08
  implicit none
  integer, asynchronous :: cells(1024), own(3), got
  integer :: rank
  integer(MPI_ADDRESS_KIND), parameter :: start = 0, bytes = 4096
  type(MPI_Win) :: window

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  own = rank + 1
  call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window) ! @window
  call MPI_Win_fence(0, window)
  call MPI_Put(own, 3, MPI_INTEGER, 1 - rank, start, 3, MPI_INTEGER, window) ! @put
  call MPI_Win_fence(MPI_MODE_NOSUCCEED, window)
  call MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window)
  call MPI_Fetch_and_op(own, got, MPI_INTEGER, 1 - rank, start, MPI_NO_OP, window) ! @fetch
  call MPI_Win_unlock(1 - rank, window)
  if (got /= rank + 1) error stop 'wrong value'
  call MPI_Win_free(window)
  call MPI_Finalize()
end program
