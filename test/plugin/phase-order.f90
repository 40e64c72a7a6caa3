! REQUIRES: flang
! RUN: %same-output %s -O2 -Rpass='nestfold|loop-vectorize' | FileCheck %s

module fields
contains
  ! Every stride comes from a descriptor.
  subroutine relax(a, b)
    real :: a(:, :), b(:, :)
    ! CHECK-DAG: phase-order.f90:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on {{.*}}rows without gaps
    do j = 1, size(a, 2)
      ! CHECK-DAG: phase-order.f90:[[@LINE+1]]:{{.*}} vectorized loop
      do i = 1, size(a, 1)
        a(i, j) = a(i, j) + 2 * b(i, j)
      end do
    end do
  end subroutine

  subroutine scale(a, n, m)
    real :: a(m, n)
    ! CHECK-DAG: phase-order.f90:[[@LINE+1]]:{{.*}} flattened 2 loops into one
    a = a * 3
  end subroutine
end module

program main
  use fields
  real :: a(3, 20), b(3, 20)
  a = 1
  b = reshape([(real(k), k = 1, 60)], [3, 20])
  call relax(a, b)
  call relax(a(1:2, :), b(2:3, :))
  call relax(a(1:3:2, :), b(1:2, 20:1:-1))
  call scale(a, 20, 3)
  print *, a
end program
