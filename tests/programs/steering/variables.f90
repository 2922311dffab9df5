! Modules, common blocks, derived types and arrays of every sort.
module fields
  implicit none
  type :: zone
    integer :: id = 4
    real, allocatable :: depth(:)
  end type
  type(zone), target :: zones(2)
  class(zone), pointer :: chosen
  real(8), allocatable, target :: a(:, :), never(:)
  real(8), pointer :: stripe(:), loose(:) => null()
  integer, allocatable :: lone
  character(len=8) :: label = 'ocean'
  character(len=:), allocatable :: motto
  logical :: wet = .true.
  complex(8) :: z = (1, -1)
contains
  subroutine work(part, n, fixed)
    use parlens
    real(8), intent(inout) :: part(:, :)
    integer, intent(in) :: n
    integer, intent(in) :: fixed(n)
    call parlens_point('work')
    part(1, 1) = part(1, 1) + fixed(n)
  end subroutine
end module

program variables
  use fields
  use parlens
  implicit none
  integer :: i, j
  integer, target :: ring(6) = [1, 2, 3, 4, 5, 6]
  real :: tide, moon(2)
  common /sea/ tide, moon
  tide = 1.5
  moon = [2, 3]
  allocate(a(-1:2, 3))
  a = reshape([((10 * i + j, i = -1, 2), j = 1, 3)], [4, 3])
  stripe => a(0, ::2)
  zones(2)%depth = [7, 8]
  chosen => zones(2)
  lone = 9
  motto = 'go on'
  call parlens_variable('wheel', ring, parlens_int, 6, parlens_writable)
  call parlens_axis('wheel', 1, 2, 1, parlens_block, 0)
  call parlens_axis_range('wheel', 2, 3, 1, 3, 0)
  call work(a(1:2, 2:3), 3, [5, 6, 7])
  print '(f0.1, 1x, f0.1, 1x, a, 1x, l1, 1x, i0)', a(1, 2), tide, trim(label), wet, ring(4)
end program
