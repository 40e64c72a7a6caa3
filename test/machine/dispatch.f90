! flang allows contraction by default, and has no assembler of its own.
!
! REQUIRES: flang
! RUN: %flang -O2 -c %s -o %t.o && llvm-objdump -d %t.o > %t.s
! RUN: grep -q zmm %t.s && grep -q cpuid %t.s && not grep vfm %t.s
subroutine multiply(c, a, b, n)
  integer, value :: n
  real(8) :: c(n, n), a(n, n), b(n, n)
  integer :: i, j, k
  do j = 1, n
    do i = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
  end do
end subroutine
