! REQUIRES: flang
! RUN: %same-output %s -O2 | FileCheck %s

module filters
contains
  subroutine resonate(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(inout) :: y(:)
    ! CHECK: assumed-shape.f90:[[@LINE+1]]:{{.*}} with values kept in registers
    do i = 4, size(x)
      y(i) = x(i) - x(i - 1) + 0.5d0 * y(i - 1) - 0.25d0 * y(i - 3)
    end do
  end subroutine
end module

program main
  use filters
  real(8) :: x(300), y(300)
  integer, volatile :: stride
  x = [(mod(i * 37, 101), i = 1, 300)]
  do n = 0, 100, 5
    y = 1
    stride = 1 + mod(n, 3)
    !dir$ noinline
    call resonate(x(:n), y(::stride))
    !dir$ noinline
    call resonate(x(:n), y(300:1:-stride))
    print '(z16)', iparity(transfer(y, [1_8]))
  end do
end program
