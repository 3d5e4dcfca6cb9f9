// Every kind of constraint and modifier, with values live across the clobbers.
// only: x86_64
#include <stdio.h>

static volatile long seed = 7;
static int counter[3];

int main(void) {
  long a = seed, b = seed * 3, c = seed + 100, sum;
  __asm__("leaq %c3(%1,%2), %0" : "=r"(sum) : "r"(a), "r"(b), "i"(40));
  printf("plain %ld\n", sum);

  long tied = a;
  __asm__("addq %1, %0; addq %1, %0" : "+&r"(tied) : "r"(a) : "cc");
  __asm__("movq $1, %0; addq %1, %0; subq $%n2, %0" : "=&r"(sum) : "r"(b), "n"(2) : "cc");
  printf("tied %ld early %ld\n", tied, sum);

  unsigned long low, high;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "0"(-a), "rm"(b) : "cc");
  printf("fixed %lx %lx\n", high, low);

  __asm__ volatile("movq $-1, %%rbx; movq $-1, %%r12; movq $-1, %%rax; movq %1, %0"
                   : "=r"(sum) : "r"(c) : "rbx", "r12", "rax");
  printf("clobbers %ld %ld %ld\n", sum, a, b);

  __asm__ volatile("addl %1, %0" : "+m"(counter[seed & 1]) : "ir"(5));
  printf("memory %d\n", counter[1]);

  unsigned parts = 0x11223344 + a;
  __asm__("xchgb %h0, %b0; rolw $4, %w0; notl %k0" : "+a"(parts));
  printf("parts %x\n", parts);

  char from[4] = "abc", to[4], *source = from, *target = to;
  long count = 4;
  __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory");
  printf("string %s %ld\n", to, count);

  double root;
  __asm__("sqrtsd %1, %0" : "=x"(root) : "x"((double)(a * a)));
  register long chosen __asm__("r10") = c;
  __asm__("jmp .Lover%=; ud2; .Lover%=: {addq $1, %%r10|add r10, 1}" : "+r"(chosen));
  printf("float %g named %ld\n", root, chosen);
  return 0;
}
