// The constraints and modifiers that C libraries and kernels use.
// only: riscv64
// stdout: 12 7 5 6.25 40 42 9
#include <stdio.h>

#define ADD(a, b) ({ long r; __asm__("add%i2 %0, %z1, %2" : "=r"(r) : "rJ"(a), "rI"(b)); r; })

int main(int count, char **words) {
  long cell = 40, old, stored;
  double square;
  __asm__("fmul.d %0, %1, %1" : "=f"(square) : "f"(count * 2.5));
  __asm__ volatile("amoadd.d %0, %2, %1" : "=r"(old), "+A"(cell) : "r"(2L) : "memory");
  register long pinned __asm__("t4") = 9;
  __asm__ volatile("sd t4, %0; li s3, 0; fmv.d.x fs2, zero" : "=m"(stored) : "r"(pinned) : "s3", "fs2", "ra");
  printf("%ld %ld %ld %g %ld %ld %ld\n", ADD(count + 4L, 7), ADD(0L, count + 6L), ADD(0L, 5), square, old, cell, stored);
}
