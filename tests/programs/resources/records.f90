program records
  implicit none
  real(8) :: field(100000) = 1
  open(10, file='field.bin', form='unformatted', access='stream')
  write(10) field ! @write
  close(10)
end program
