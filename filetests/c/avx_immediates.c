// AVX reads bits of these immediates that SSE's instructions do not.
// only: x86_64
// test: run native
// stdout: 0 28 16 12
// stdout: -1 0 0 -1 6 -1 8
#include <immintrin.h>
#include <stdio.h>

static volatile __v32qu ramp = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static volatile __v4si ones = {0x3f800000, 6, 7, 8}, twos = {0x40000000, 1, 2, 3};

// nilas makes SSE 4.1 of these, so the test runs without AVX.
__attribute__((target("avx2"))) int main(void) {
    __v16hu sums = (__v16hu)_mm256_mpsadbw_epu8((__m256i)ramp, (__m256i)ramp, 6 << 3);
    printf("%d %d %d %d\n", sums[0], sums[7], sums[8], sums[15]);
    __v4si is_more = (__v4si)_mm_cmp_ss((__m128)twos, (__m128)ones, _CMP_GT_OQ);
    __v4si never = (__v4si)_mm_cmp_ss((__m128)ones, (__m128)twos, _CMP_FALSE_OQ);
    __v4si is_at_least = (__v4si)_mm_cmp_ss((__m128)ones, (__m128)twos, _CMP_GE_OS);
    __v4si always = (__v4si)_mm_cmp_sd((__m128d)ones, (__m128d)ones, _CMP_TRUE_UQ);
    __v4si is_equal = (__v4si)_mm_cmp_ss((__m128)ones, _mm_set_ss(__builtin_nanf("")), _CMP_EQ_UQ);
    printf("%d %d %d %d %d %d %d\n", is_more[0], never[0], is_at_least[0], is_equal[0], is_equal[1], always[1], always[3]);
}
