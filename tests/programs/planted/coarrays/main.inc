! What the planted faults in coarray Fortran share, on two images. See work.h.
! Each program includes this file, and hands its step to take_steps.
! Compile with -fno-inline to keep the subroutines apart: gfortran 12 has no attribute for that.
module planted
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  private
  public :: fixed, work, take_steps

  logical, protected :: fixed
  real(real64), volatile :: sink = 0

contains

  function milliseconds()
    real(real64) :: milliseconds
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    milliseconds = 1d3 * real(ticks, real64) / real(rate, real64)
  end function

  ! By the clock, so that it takes the same time on any machine.
  subroutine work(duration)
    integer, value :: duration
    real(real64) :: deadline
    integer :: i
    deadline = milliseconds() + duration
    do while (milliseconds() < deadline)
      do i = 1, 500
        sink = sink * 0.5d0 + 1
      end do
    end do
  end subroutine

  subroutine take_steps(step)
    interface
      subroutine step()
      end subroutine
    end interface
    character(32) :: word
    real(real64) :: start
    integer :: steps, number

    call get_command_argument(1, word)
    fixed = word == 'fixed'
    steps = 20
    if (command_argument_count() > 1) then
      call get_command_argument(2, word)
      read (word, *) steps
    end if

    sync all
    start = milliseconds()
    do number = 1, steps
      call step()
    end do
    write (word, '(f32.6)') (milliseconds() - start) / 1d3
    print '(2a)', 'seconds ', trim(adjustl(word))
  end subroutine

end module
