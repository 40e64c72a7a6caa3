! A program's own arrays and loops can look like those of an array statement.
! REQUIRES: llvm-22-or-later
! RUN: %same-output %s -O2 | FileCheck %s
! CHECK: same output
module parts
contains
  subroutine two_exits(a, b)
    integer :: a(64), b(64), t(64)
    t = a
    do i = 1, 64
      if (a(i) == 3) then
        a(i) = -1
        exit
      end if
      if (a(i) > 1000) exit
    end do
    b = t + 1
  end subroutine

  subroutine counts_down(a, b)
    integer :: a(64), b(64), t(64)
    integer(8) :: k
    t(1:32) = a(33:64)
    t(33:64) = a(1:32)
    k = 64
    do while (k > 0)
      b(k) = t(65 - k)
      k = k - 1
    end do
  end subroutine

  subroutine finished_counter(a, b, c, n)
    integer :: a(200), b(64), c(*), t(64)
    integer(8) :: i, n
    t(1:32) = a(1:32)
    do i = 1, n
      c(i) = 0
    end do
    t(33:64) = a(i:i + 31)
    b = t + 1
  end subroutine

  subroutine two_ranks(a, b, c)
    integer :: a(64, 8), b(64, 8), c(64, 8), t(64, 8), u(64)
    integer(8) :: j
    t = a
    do j = 1, 8
      u = c(:, j)
      b(:, j) = t(:, j) + u
    end do
  end subroutine

  subroutine two_entries(a, b, k)
    integer :: a(64), b(64), t(64)
    t = a
    if (k > 5) goto 20
10  k = k - 1
20  b = t + b
    a = a + 1
    k = k - 1
    if (k > 0) goto 10
  end subroutine

  recursive subroutine deep(x, depth, total)
    real :: x(:)
    integer :: depth
    if (depth == 0) return
    total = total + sum(spread(x, 1, depth / 100000 + 2) * spread(x, 1, depth / 100000 + 2))
    call deep(x, depth - 1, total)
    total = total * 0.999
  end subroutine
end module

program main
  use parts
  integer, volatile :: count = 100, turns = 6
  integer :: a(512), b(512), c(512)
  a = [(i, i=1, 512)]
  c = 1000 * a
  call two_ranks(a, b, c)
  print *, b
  call two_exits(a, b)
  print *, b(:64)
  call counts_down(a, b)
  print *, b(:64)
  call finished_counter(a, b, c, int(count, 8))
  print *, b(:64)
  k = turns
  call two_entries(a, b, k)
  print *, b(:64)
  total = 0
  call deep([1., 2., 3.], 100 * count, total)
  print *, total
end program
