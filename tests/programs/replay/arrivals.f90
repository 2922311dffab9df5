! Rank 0 prints who sent each message, and after how many polls. The arguments are the rank that
! is the slower, and optionally one that sends all messages.
program arrivals
  use mpi
  implicit none
  integer :: rank, slower, only, error, i, polls, which, requests(4), status(MPI_STATUS_SIZE)
  integer, asynchronous :: values(4)
  logical :: done
  character(8) :: word
  double precision :: start

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, word)
  read (word, *) slower
  only = 0
  call get_command_argument(2, word)
  if (word /= '') read (word, *) only
  if (rank == 0) then
    do i = 1, 4
      call MPI_Irecv(values(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(i), &
                     error)
    end do
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) then
    do i = 1, 4
      polls = 0
      done = .false.
      do while (.not. done)
        call MPI_Testany(4, requests, which, done, status, error)
        polls = polls + 1
      end do
      print *, status(MPI_SOURCE), which, polls
    end do
  else if (only == 0 .or. only == rank) then
    start = MPI_Wtime()
    do while (rank == slower .and. MPI_Wtime() < start + 0.02d0)
    end do
    do i = 1, merge(2, 4, only == 0)
      call MPI_Send(rank, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, error)
    end do
  end if
  call MPI_Finalize(error)
end program
