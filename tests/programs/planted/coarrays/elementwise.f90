! The other image's edge is read one cell at a time.
include 'main.inc'

module edges
  use planted
  implicit none

  integer, parameter :: cells = 25000
  double precision :: edge(cells)[*], halo(cells)

contains

  subroutine exchange()
    integer :: other, i
    other = 3 - this_image()
    if (fixed) then
      halo(:) = edge(:)[other]
    else
      do i = 1, cells
        halo(i) = edge(i)[other] ! @fault small_messages exchange
      end do
    end if
  end subroutine

  subroutine step()
    call work(10)
    call exchange()
    sync all
  end subroutine

end module

program elementwise
  use edges
  implicit none
  edge = this_image()
  call take_steps(step)
  if (any(nint(halo) /= 3 - this_image())) error stop 'the halo is wrong'
end program
