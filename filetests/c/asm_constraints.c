// Flag outputs, the x87 stack, sets of registers, and immediates that hold only some numbers.
// only: x86_64
#include <stdio.h>
#define OPAQUE __attribute__((noinline))

OPAQUE int compare(long a, long b) {
    int less;
    char equal;
    long below;
    __asm__("cmpq %4, %3" : "=@ccl"(less), "=@ccz"(equal), "=@ccb"(below) : "r"(a), "r"(b));
    return less * 100 + equal * 10 + below;
}

OPAQUE long add_wide(long x) {
    __asm__("addq %1, %0" : "+r"(x) : "er"(0x123456789));
    __asm__("addq %1, %0" : "+r"(x) : "er"(-9L));
    return x;
}

OPAQUE unsigned shift(unsigned x, unsigned char n) {
    __asm__("shll %b1, %0" : "+r"(x) : "cI"(n));
    __asm__("shll %b1, %0" : "+r"(x) : "Ic"((unsigned char)2));
    return x;
}

OPAQUE int register_or_memory(int x) {
    __asm__("incl %0" : "+rm"(x));
    __asm__("addl %1, %0" : "+g"(x) : "r"(x));
    __asm__ volatile("" : "+r,m"(x) : : "memory");
    return x;
}

long global = 42;
OPAQUE long through_symbol(void) {
    long *address;
    __asm__("movq %1, %0" : "=r"(address) : "ri"(&global));
    return *address;
}

OPAQUE unsigned swap_bytes(unsigned x, unsigned y) {
    __asm__("xchgb %h0, %b0\n\taddb %h1, %b0" : "+Q"(x) : "Q"(y) : "rax");
    return x;
}

OPAQUE long double x87(long double x, long double y) {
    long double root, product;
    int rounded;
    __asm__("fsqrt" : "=t"(root) : "0"(x));
    __asm__("fmul %2, %0" : "=t"(product) : "0"(root), "u"(y));
    __asm__("fistpl %0" : "=m"(rounded) : "t"(y) : "st");
    return product + rounded;
}

int main(void) {
    printf("%d %d %d\n", compare(-1, 1), compare(3, 3), compare(1, -1));
    printf("%lx %u %ld %x\n", add_wide(0), shift(1, 3), through_symbol(), swap_bytes(0x1234, 0x100));
    printf("%d\n", register_or_memory(4));
    long double sum = 0;
    // A register left on the stack would overflow it within nine rounds.
    for (int round = 0; round < 20; round++) sum += x87(16, 3);
    printf("%.1Lf\n", sum);
}
