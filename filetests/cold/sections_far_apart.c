// The cold section lies beyond the 128 MiB that an aarch64 `b` reaches, so the linker adds veneers both ways.
// linux: it needs its flags for the link
// link: -fuse-ld=lld -Wl,-z,keep-text-section-prefix,--section-start=.text=0x100000,--section-start=.text.unlikely=0x20000000
#include <stdio.h>
#define RARE(c) __builtin_expect(!!(c), 0)
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21)
#define LOAD(i) unsigned long v##i = in[i];
#define MIX(i) x = x * 31 + v##i;

static volatile unsigned long in[22];
static char *volatile cold_place;

__attribute__((cold, noinline)) static void mark(void) { cold_place = __builtin_return_address(0); }

// Enough values cross the veneers to fill every register that may hold one.
__attribute__((noinline)) unsigned long cross(unsigned long x) {
  EACH(LOAD)
  if (RARE(x == 0)) mark(), in[0]++;
  if (RARE(x & 8)) in[1]++, x += v3;
  if (RARE(x > 100)) in[2]++, x ^= v21;
  EACH(MIX)
  return x;
}

int main(void) {
  for (int i = 0; i < 22; i++) in[i] = i * i + 1;
  for (int x = 0; x < 120; x += 28) printf("%lx\n", cross(x));
  printf("far %d\n", cold_place - (char *)cross > 1 << 27);
  return 0;
}
