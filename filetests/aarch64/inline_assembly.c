// Every kind of constraint and modifier, with values live across the clobbers.
// elf: Apple's assembler takes `;` for a comment
// only: aarch64
// stdout: plain 68
// stdout: tied 21 early 20
// stdout: clobbers 107 7 21
// stdout: memory 5 zero 0
// stdout: float 7 named 108
// stdout: leaf 8
#include <stdio.h>

static volatile long seed = 7;
static int counter[3] = {1, 0, 1};

// The return address is saved although nothing is called.
__attribute__((noinline)) long loses_link_register(long x) {
  __asm__ volatile("bl 1f; 1: add %0, %0, 1" : "+r"(x) : : "x30");
  return x;
}

int main(void) {
  long a = seed, b = seed * 3, c = seed + 100, sum;
  __asm__("add %0, %1, %2; add %0, %0, %3" : "=r"(sum) : "r"(a), "r"(b), "I"(40));
  printf("plain %ld\n", sum);

  long tied = a;
  __asm__("add %0, %0, %1; add %0, %0, %1" : "+&r"(tied) : "r"(a));
  __asm__("mov %w0, 1; add %x0, %x0, %1; add %0, %0, %n2" : "=&r"(sum) : "r"(b), "n"(2));
  printf("tied %ld early %ld\n", tied, sum);

  __asm__ volatile("mov x19, -1; mov x0, -1; movi v8.16b, 1; mov %0, %1" : "=r"(sum) : "r"(c) : "x19", "x0", "v8");
  printf("clobbers %ld %ld %ld\n", sum, a, b);

  __asm__ volatile("stlr %w1, %0" : "=Q"(counter[seed & 1]) : "r"(5));
  __asm__ volatile("str %w1, %0" : "=m"(counter[2]) : "ri"(0));
  printf("memory %d zero %d\n", counter[1], counter[2]);

  double root;
  __asm__("fsqrt %d0, %d1" : "=w"(root) : "w"((double)(a * a)));
  register long chosen __asm__("x10") = c;
  __asm__("b .Lover%=; brk 1; .Lover%=: add x10, x10, 1" : "+r"(chosen));
  printf("float %g named %ld\n", root, chosen);
  printf("leaf %ld\n", loses_link_register(a));
  return 0;
}
