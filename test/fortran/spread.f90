! The sizes lie on both sides of the slot on the stack, and of a block of the heap.
! REQUIRES: llvm-22-or-later
! RUN: %same-output %s -O2 -g1 | FileCheck %s
module parts
contains
  subroutine distances(p, total)
    real(8) :: p(:), total(:)
    ! CHECK-DAG: spread.f90:[[@LINE+2]]:{{.*}} read the source of spread in place of its result
    ! CHECK-DAG: spread.f90:[[@LINE+1]]:{{.*}} tiled
    total = sum(abs(spread(p, 2, size(p)) - spread(p, 1, size(p))), dim=1)
  end subroutine

  subroutine sources_written(a, n)
    real(8) :: a(n, n)
    ! CHECK-DAG: spread.f90:[[@LINE+1]]:{{.*}} read the source of spread
    a = a - spread(a(:, 1), 2, n) * spread(a(1, n:1:-1), 1, n)
  end subroutine

  ! The subscripts of a shift hold the result's own extents.
  subroutine shifted(a, x, n)
    real(8) :: a(n, n), x(n)
    ! CHECK-DAG: spread.f90:[[@LINE+1]]:{{.*}} {{read the source|built the result}} of spread
    a = a + cshift(spread(x, 2, n), 1, 1)
  end subroutine

  subroutine whole(w, x, copies)
    complex(4), allocatable :: w(:, :, :)
    complex(4) :: x(:)
    integer :: copies
    ! CHECK-DAG: spread.f90:[[@LINE+1]]:{{.*}} built the result of spread a block at a time
    w = spread(spread(x, 1, 3), 2, copies)
  end subroutine

  subroutine any_axis(a, x, dim)
    real(8) :: a(:, :), x(:)
    integer :: dim
    ! CHECK-DAG: spread.f90:[[@LINE+1]]:{{.*}} the dimension is not known at compile time
    a = a + spread(x, dim, size(x))
  end subroutine
end module

program main
  use parts
  integer, parameter :: sizes(*) = [0, 1, 2, 7, 128, 129, 512, 513]
  real(8), allocatable :: a(:, :), x(:), total(:)
  complex(4), allocatable :: w(:, :, :)
  do k = 1, size(sizes)
    n = sizes(k)
    x = [(mod(i * i, 97), i=1, 2 * n)]
    a = reshape([(mod(i, 31), i=1, n * n)], [n, n])
    total = x(:n)
    call distances(x(:n), total)
    print *, digest(total)
    call distances(x(::2), total)
    print *, digest(total)
    if (n > 0) call sources_written(a, n)
    call shifted(a, x, n)
    call any_axis(a, x(:n), 1 + mod(k, 2))
    print *, digest(sum(a, 1)), digest(sum(a, 2))
    call whole(w, cmplx(x, 1, 4), k - 3)
    print *, lbound(w), ubound(w), digest(sum(real(w(2, :, :), 8), 1))
  end do
contains
  ! All values are whole numbers, since the library sums in another way at -O0.
  real(8) function digest(values)
    real(8) :: values(:)
    digest = sum(values * [(i, i=1, size(values))])
  end function
end program
! CHECK: same output
