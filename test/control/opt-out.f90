! Older versions of flang do not know the directive.
! REQUIRES: flang, llvm-21-or-later
! RUN: %flang -O2 -Rpass=nestfold -mllvm -nestfold-dispatch=false -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=remark:
subroutine twice(a, b, n, m)
  integer, value :: n, m
  integer :: a(m, n), b(m, n), i, j
  !dir$ novector
  do i = 1, n
    do j = 1, m
      a(j, i) = 2 * a(j, i)
    end do
  end do
  ! CHECK: opt-out.f90:[[@LINE+1]]:{{.*}} remark: flattened
  do i = 1, n
    do j = 1, m
      b(j, i) = 3 * b(j, i)
    end do
  end do
end subroutine
