! Two images use each feature of coarrays, and check the results. Where one waits, it is image 1.
module features
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: event_type, lock_type
  implicit none
  integer :: me, other
  integer :: total[*] = 0
  type(event_type) :: ready[*]
  type(lock_type) :: guard[*]

  interface
    function usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
      integer(c_int) :: usleep
    end function
  end interface

contains

  subroutine dawdle()
    if (me == 1) return
    if (usleep(150000) /= 0) error stop 'woken'
  end subroutine

  subroutine transfers()
    real(8), allocatable :: field(:)[:]
    real(8) :: own(10), mean
    allocate (field(100)[*]) ! @field
    field = me
    own = 10 * me
    sync all
    field(1:10)[other] = own ! @send
    sync all
    own(1:5) = field(6:10)[other] ! @get
    mean = (field(50)[other] + field(50)) / 2 ! @implicit
    if (own(1) /= 10 * me .or. field(1) /= 10 * other .or. mean /= 1.5) error stop 'transfers'
    deallocate (field)
  end subroutine

  subroutine meetings()
    integer :: term
    call dawdle()
    sync all ! @all
    call dawdle()
    sync images (other) ! @images
    term = me
    call dawdle()
    call co_sum(term) ! @sum
    if (term /= 3) error stop 'meetings'
  end subroutine

  subroutine exclusion()
    critical
      total[1] = total[1] + 1 ! @counted
    end critical
    sync all
    if (total[1] /= 2) error stop 'exclusion'
    if (me == 2) lock (guard[1])
    sync all
    call dawdle()
    if (me == 1) lock (guard[1]) ! @lock
    unlock (guard[1])
    sync all
  end subroutine

  subroutine events()
    call dawdle()
    if (me == 2) event post (ready[1]) ! @post
    if (me == 1) event wait (ready) ! @event
    sync all
  end subroutine

end module

program coarrays
  use features
  implicit none
  me = this_image()
  other = 3 - me
  call transfers()
  call meetings()
  call exclusion()
  call events()
end program
