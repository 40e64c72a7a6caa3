subroutine amplify(pixels, count, channels) bind(c)
  integer, value :: count, channels
  integer :: pixels(channels, count), p, c
  do p = 1, count
    do c = 1, channels
      pixels(c, p) = 2 * pixels(c, p)
    end do
  end do
end subroutine
