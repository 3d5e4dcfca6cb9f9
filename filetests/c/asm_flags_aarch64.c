// Flag outputs, and an immediate that is too large for its instruction.
// only: aarch64
// test: run native
// stdout: 10 1 123456
#include <stdio.h>

__attribute__((noinline)) int compare(long a, long b) {
    int less, lower;
    __asm__("cmp %2, %3" : "=@cclt"(less), "=@cclo"(lower) : "r"(a), "r"(b));
    return less * 10 + lower;
}

int main(void) {
    long x = 1;
    __asm__("add %0, %0, %1" : "+r"(x) : "rI"(123455L));
    printf("%d %d %ld\n", compare(-1, 1), compare(1, -1), x);
}
