// Every `half` widens exactly, and arithmetic and narrowing round to even.
#include <stdint.h>
#include <stdio.h>

typedef union { _Float16 value; uint16_t bits; } Half;
typedef union { double value; uint64_t bits; } Double;

_Float16 peer_last(_Float16 a, int b, _Float16 c);

static uint64_t hash;
static void mix(uint64_t word) { hash = (hash ^ word) * 1099511628211u + (hash >> 40); }
static void mix_half(_Float16 x) { mix(x != x ? 0x7e00 : (Half){x}.bits); }
static void report(const char *what) { printf("%s %016llx\n", what, (unsigned long long)hash); }
static _Float16 half(unsigned bits) { return (Half){.bits = bits}.value; }

int main(void) {
    for (unsigned bits = 0; bits < 1 << 16; bits++) {
        double wide = half(bits);
        mix(wide != wide ? 1 : (Double){wide}.bits);
        mix(__builtin_isnormal(half(bits)) + 2 * __builtin_isinf(half(bits)));
    }
    report("widen");
    for (unsigned bits = 0; bits < 0x7c00; bits++) {
        double tie = ((double)half(bits) + (bits < 0x7bff ? half(bits + 1) : 65536.0)) / 2;
        for (int nudge = -1; nudge <= 1; nudge++) mix_half(-(Double){.bits = (Double){tie}.bits + nudge}.value);
        mix_half((float)tie * 3);
    }
    report("narrow");
    for (unsigned i = 0; i < 20000; i++) {
        _Float16 a = half(i * 40503), b = half(i * 9973 + 7);
        mix_half(a + b), mix_half(a * b), mix_half(a / b), mix_half(-a), mix_half(__builtin_elementwise_sqrt(a));
        mix_half(__builtin_fabsf16(b)), mix_half((int)i * 7 - 70000), mix(a < b);
        if (a > -1000 && a < 1000) mix((int)a);
    }
    report("compute");
    printf("%g\n", (double)peer_last(1.5, 2, 0.25));
}
