! REQUIRES: flang
! RUN: %same-output %s -O3 | FileCheck %s
! CHECK: flattened 2 loops into one

! Two dummy arguments are apart within each call, but one call reads what the last one wrote.
subroutine sweep(a, b, k, n)
  integer, intent(in) :: k, n
  real(8), pointer, contiguous :: a(:, :), b(:, :)
  integer :: j
  do j = 1, n
    call add_column(a(:, j), b(:, j), k)
  end do
end subroutine

subroutine add_column(source, dest, k)
  integer, intent(in) :: k
  real(8), intent(in) :: source(k)
  real(8), intent(out) :: dest(k)
  integer :: i
  do i = 1, k
    dest(i) = source(i) + 1
  end do
end subroutine

program main
  interface
    subroutine sweep(a, b, k, n)
      integer, intent(in) :: k, n
      real(8), pointer, contiguous :: a(:, :), b(:, :)
    end subroutine
  end interface
  real(8), allocatable, target :: u(:, :)
  real(8), pointer, contiguous :: x(:, :), y(:, :)
  integer, volatile :: rows
  integer :: k
  do rows = 1, 40, 3
    k = rows
    allocate(u(k, 100))
    u = 1
    x => u(:, 1:99)
    y => u(:, 2:100)
    call sweep(x, y, k, 99)
    print *, u(1, 100), sum(u)
    deallocate(u)
  end do
end program
