// A jump restores a frame that is both realigned and dynamic, and the registers of that frame's callers.
// only: x86_64
// test: run native
// stdout: 3 42 7 1 2 3 4 5
#include <stdio.h>

static void *buffer[5];
static volatile int jumps, one = 1;

__attribute__((noinline)) void jump(volatile char *bytes) {
    __asm__ volatile("xorl %%ebx, %%ebx; xorl %%r12d, %%r12d; xorl %%r15d, %%r15d" : : : "rbx", "r12", "r15");
    if (bytes[0]) __builtin_longjmp(buffer, 1);
}

__attribute__((noinline)) int land(int length) {
    _Alignas(64) volatile int aligned = 42;
    volatile char bytes[length];
    bytes[0] = 7;
    if (__builtin_setjmp(buffer)) jumps++;
    if (jumps < 3) jump(bytes);
    return printf("%d %d %d", jumps, aligned, bytes[0]);
}

int main(void) {
    int a = one, b = 2 * one, c = 3 * one, d = 4 * one, e = 5 * one;
    land(100 * one);
    printf(" %d %d %d %d %d\n", a, b, c, d, e);
}
