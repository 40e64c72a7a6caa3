! The first axis has the shorter stride, whichever the address names first.
!
! RUN: %flang -O2 -mllvm -nestfold-count-guards %s -o %t && %t > %t.out 2> %t.counts
! RUN: flang -module-dir $(dirname %t) -O2 %s -o %t.stock && %t.stock | diff - %t.out
! RUN: FileCheck %s < %t.counts
! CHECK: nestfold-schedule: the guard passed {{[1-9][0-9]+}} of
! REQUIRES: llvm-22-or-later

module descriptor_strides
contains
  subroutine factorise(a)
    integer :: a(:, :), i, j
    do j = 1, size(a, 1)
      if (a(j, j) == 12345) return
      do i = j + 1, size(a, 1)
        a(i, j) = iand(a(i, j) - dot_product(a(i, 1:j - 1), a(j, 1:j - 1)), 255)
      end do
    end do
  end subroutine
end module

program main
  use descriptor_strides
  integer, allocatable :: a(:, :)
  allocate(a(300 + command_argument_count(), 300))
  a = 3
  !dir$ noinline
  call factorise(a)
  print *, sum(a)
end program
