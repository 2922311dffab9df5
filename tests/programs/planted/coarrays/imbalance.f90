! Image 2 has three times the work of image 1 in one subroutine. A larger, even one follows it.
!
! @wait barrier 8
include 'main.inc'

module uneven
  use planted
  implicit none

contains

  subroutine assemble()
    call work(merge(8, merge(12, 4, this_image() == 2), fixed)) ! @fault imbalance assemble
  end subroutine

  subroutine solve()
    call work(10)
  end subroutine

  subroutine step()
    call assemble()
    call solve()
    sync all
  end subroutine

end module

program imbalance
  use uneven
  implicit none
  call take_steps(step)
end program
