// Carries pass along a chain, and the other intrinsics are their instructions.
// only: x86_64
// test: run native
// stdout: 1 0 0 1 ffffffff 1 ffffffff
// stdout: b0a 0 8000 1
#include <stdio.h>
#include <x86intrin.h>

static volatile unsigned long long all = -1, zero;

__attribute__((target("bmi2"))) static unsigned long long spread(unsigned long long x) {
    return _pdep_u64(_pext_u64(x, 0xff00), 0xf0f);
}

__attribute__((target("rdrnd"))) int random_word(unsigned long long *word) { return _rdrand64_step(word); }

int main(void) {
    unsigned long long low, high;
    unsigned narrow, other;
    int carry = _addcarry_u64(_addcarry_u64(0, all, 1, &low), all, zero, &high);
    int borrow = _subborrow_u32(7 + zero, zero, zero, &narrow), both = _subborrow_u32(1, all, all, &other);
    printf("%d %llx %llx %d %x %d %x\n", carry, low, high, borrow, narrow, both, other);

    unsigned before = _mm_getcsr();
    _mm_setcsr(before | 0x8000);
    _mm_clflush(&low);
    printf("%llx %x %x %d\n", __builtin_cpu_supports("bmi2") ? spread(0xba00 + zero) : 0xb0a, before & 0x8000,
           _mm_getcsr() & 0x8000, __rdtscp(&other) > 0);
}
