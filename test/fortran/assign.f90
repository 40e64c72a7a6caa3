! Sections that may overlap are copied without the library, at every element
! size, in both directions, and on both sides of the guard.
! REQUIRES: llvm-22-or-later
! RUN: %same-output %s -O2 -g1 | FileCheck %s
module parts
contains
  subroutine move(q, to, from, n)
    integer(1) :: q(:, :)
    integer :: to, from, n
    ! CHECK-DAG: assign.f90:[[@LINE+1]]:{{.*}} copied an array without Fortran's library
    q(to:to + n - 1, :) = q(from:from + n - 1, :)
  end subroutine

  subroutine general(q, a, b, n)
    real(8) :: q(:, :, :)
    integer :: a(2, 3), b(2, 3), n(3)
    ! CHECK-DAG: assign.f90:[[@LINE+1]]:{{.*}} copied an array without Fortran's library
    q(a(1, 1):a(1, 1) + (n(1) - 1) * a(2, 1):a(2, 1), &
      a(1, 2):a(1, 2) + (n(2) - 1) * a(2, 2):a(2, 2), &
      a(1, 3):a(1, 3) + (n(3) - 1) * a(2, 3):a(2, 3)) = &
    q(b(1, 1):b(1, 1) + (n(1) - 1) * b(2, 1):b(2, 1), &
      b(1, 2):b(1, 2) + (n(2) - 1) * b(2, 2):b(2, 2), &
      b(1, 3):b(1, 3) + (n(3) - 1) * b(2, 3):b(2, 3))
  end subroutine

  subroutine words(a, b)
    character(:), allocatable :: a(:), b(:)
    ! CHECK-DAG: assign.f90:[[@LINE+1]]:{{.*}} copied an array without Fortran's library
    a = b
  end subroutine

  subroutine records()
    type box
      integer, allocatable :: held(:)
    end type
    type(box), allocatable :: a(:), b(:)
    allocate (a(2), b(2))
    b(1)%held = [1, 2]
    ! CHECK-DAG: assign.f90:[[@LINE+1]]:{{.*}} the elements have a derived type
    a = b
    b(1)%held(1) = 7
    print *, a(1)%held
  end subroutine
end module

program main
  use parts
  integer(1) :: bytes(160, 3)
  real(8) :: q(6, 5, 4)
  integer :: a(2, 3), b(2, 3), n(3), state
  integer(8) :: total
  character(:), allocatable :: s(:), t(:)
  do length = 0, 70
    total = 0
    do ito = 1, 81, 4
      bytes = reshape([(int(mod(7 * i, 127), 1), i=1, 480)], shape(bytes))
      call move(bytes, ito, 9, length)
      total = total * 3 + sum(bytes * reshape([(i, i=1, 480)], shape(bytes)))
    end do
    print *, total
  end do
  state = 1
  do iround = 1, 20000
    q = reshape([(i, i=1, 120)], shape(q))
    do k = 1, 3
      n(k) = draw(size(q, k) + 1)
      if (draw(3) == 0) n(k) = size(q, k)
      a(:, k) = axis(n(k), size(q, k))
      b(:, k) = axis(n(k), size(q, k))
      if (draw(3) == 0) b(:, k) = a(:, k)
    end do
    call general(q, a, b, n)
    total = mod(total, 10_8**15) * 3 + nint(sum(q * reshape([(i * i, i=1, 120)], shape(q))))
    if (mod(iround, 1000) == 0) print *, total
  end do
  t = ['abc', 'def']
  s = ['x', 'y']
  call words(s, t)
  t = ['ghi', 'jkl']
  print *, s
  call words(s, t)
  print *, s
  call records()
contains
  integer function draw(limit)
    state = mod(state * 75 + 74, 65537)
    draw = mod(state, limit)
  end function

  ! A first subscript and a step.
  function axis(length, extent)
    integer :: axis(2), length, extent, step, reach
    step = merge(2, 1, draw(2) == 0 .and. 2 * length - 1 <= extent)
    reach = max(length - 1, 0) * step
    axis = [1 + draw(extent - reach), step]
    if (draw(5) == 0) axis = [axis(1) + reach, -step]
  end function
end program
! CHECK: same output
