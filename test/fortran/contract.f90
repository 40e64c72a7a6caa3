! The target has the right shape, another, or none, and may be an operand too.
! REQUIRES: llvm-22-or-later
! RUN: %same-output %s -O2 -g1 | FileCheck %s
! RUN: %same-output %s -O3 -g1 | FileCheck %s
module parts
  type state
    real(4), allocatable :: u(:, :)
  end type
contains
  subroutine fresh(c, a)
    real(4), allocatable, target :: c(:, :)
    real(4), target :: a(:, :)
    ! CHECK-DAG: contract.f90:[[@LINE+1]]:{{.*}} computed an allocatable array without a temporary
    c = 2 * a + 1
  end subroutine

  subroutine update(s, a)
    type(state) :: s
    real(4) :: a(:, :)
    ! CHECK-DAG: contract.f90:[[@LINE+1]]:{{.*}} computed an allocatable array
    s%u = a + s%u / 2
  end subroutine

  subroutine turn(c)
    real(4), allocatable :: c(:, :)
    ! CHECK-DAG: contract.f90:[[@LINE+1]]:{{.*}} computed an allocatable array
    c = transpose(c)
  end subroutine

  subroutine multiply(c, a)
    real(4), allocatable :: c(:, :), a(:, :)
    ! CHECK-DAG: contract.f90:[[@LINE+1]]:{{.*}} computed an allocatable array
    c = matmul(a, transpose(a))
    ! CHECK-DAG: contract.f90:[[@LINE+1]]:{{.*}} reads elements that it has already assigned
    c = c + transpose(c)
  end subroutine

  subroutine show(c)
    real(4), allocatable :: c(:, :)
    print *, lbound(c), ubound(c), c
  end subroutine
end module

program main
  use parts
  real(4), allocatable, target :: a(:, :), c(:, :)
  type(state) :: s
  do n = 0, 9, 3
    do m = 0, 9, 3
      a = reshape([(mod(i * i, 17), i=1, n * m)], [n, m])
      call fresh(c, a)
      call show(c)
      deallocate (c)
      allocate (c(-1:n - 2, 5:m + 4))
      call fresh(c, a)
      call show(c)
      call fresh(c, a(n:1:-1, :))
      call show(c)
      call fresh(c, c(n - 2:-1:-1, :))
      call fresh(c, c(:, m + 4:5:-1))
      call show(c)
      call turn(c)
      call show(c)
      call multiply(c, a)
      call show(c)
      s%u = a
      call update(s, a)
      call show(s%u)
      deallocate (c)
    end do
  end do
end program
! CHECK: same output
