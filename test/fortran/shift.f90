! Lines on both sides of the shortest, and shifts past either end.
! REQUIRES: llvm-22-or-later
! RUN: %same-output %s -O2 -g1 | FileCheck %s
! RUN: %same-output %s -O3 -g1 | FileCheck %s
module parts
  real(4) :: field(64, 3), next(64, 3), short(3, 64), other(3, 64)
contains
  subroutine neighbors(v, u, by)
    real(8) :: v(:, :), u(:, :)
    integer :: by
    ! CHECK-DAG: shift.f90:[[@LINE+2]]:{{.*}} read a shifted array in place of its copy
    ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} read a shifted array in place of its copy
    v = cshift(u, by, 1) - 2 * eoshift(u, -by, 0.5d0, 1) + cshift(u, -1, 2)
  end subroutine

  subroutine overlapping(v, u, by)
    real(8), pointer :: v(:), u(:)
    integer :: by
    ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} read a shifted array
    v = 2 * cshift(u, by)
  end subroutine

  ! Without nestfold, flang 22 gets the first element of this wrong.
  subroutine second_difference(v, u, n)
    real(8) :: v(n), u(n)
    ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} read a shifted array
    v = cshift(u, 1) - 2 * u + cshift(u, -1)
  end subroutine

  subroutine in_place(u, n)
    real(8) :: u(n)
    ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} reads elements that it has already assigned
    u = u + cshift(u, 1)
  end subroutine

  subroutine constant_shapes()
    do i = 1, 3
      ! CHECK-DAG: shift.f90:[[@LINE+2]]:{{.*}} read a shifted array
      ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} read a shifted array
      next = cshift(field, 1, 1) - eoshift(field, -2, dim=1)
      field = next + i
    end do
    ! CHECK-DAG: shift.f90:[[@LINE+1]]:{{.*}} the first axis is short
    other = cshift(short, 1, 1) + short
  end subroutine

  ! The second round reads what the first has copied.
  subroutine kept(v, u, n)
    real(8) :: v(n), u(n), work(64)
    integer :: length
    do length = n, n - 1, -1
      work(:length) = u(:length)
      v = 2 * work(:n)
    end do
  end subroutine

  ! The copy outlives its source, which is large enough to be unmapped.
  subroutine freed(v, u)
    real(8), allocatable :: u(:)
    real(8) :: v(100), work(100)
    work = u(:100)
    deallocate(u)
    v = 2 * work
  end subroutine

  subroutine packed(v, u, wanted)
    real(8) :: v(100), u(100), work(100)
    logical :: wanted(100)
    work = pack(u, wanted)
    v = 2 * work
  end subroutine
end module

program main
  use parts
  integer, parameter :: sizes(*) = [0, 1, 47, 48, 61]
  real(8), allocatable, target :: u(:, :), v(:, :)
  real(8), pointer :: p(:), q(:)
  real(8), allocatable :: line(:)
  real(8) :: doubled(100), again(100)
  do k = 1, size(sizes)
    n = sizes(k)
    do iby = -n - 1, n + 1, 1 + n / 24
      u = reshape([(mod(i * i, 101), i=1, 6 * n)], [2 * n, 3])
      v = u
      call neighbors(v(:n, :), u(:n, :), iby)
      call neighbors(v(n + 1:, :), u(::2, :), iby)
      call second_difference(v(:, 1), u(:, 2), n)
      call in_place(u(:, 3), n)
      p => u(:n, 1)
      q => u(1 + min(abs(iby), n):min(abs(iby), n) + n, 1)
      call overlapping(p, q, iby)
      call kept(v(:, 2), u(:, 3), n)
      print *, sum((u + 3 * v) * reshape([(i, i=1, 6 * n)], shape(u)))
    end do
  end do
  field = reshape([(mod(i * i, 53), i=1, 192)], shape(field))
  short = transpose(field)
  call constant_shapes()
  print *, next, other
  line = [(i, i=1, 100000)]
  call freed(doubled, line)
  call packed(again, doubled, doubled > 0)
  print *, doubled, again
end program
! CHECK: same output
