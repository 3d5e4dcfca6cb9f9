// Vectors of every size, and vectorised loops, give what they do with gcc.
// stdout: done
#include "vector_cases.h"

#define VECTOR(name, lane, count) typedef lane name __attribute__((vector_size(count * sizeof(lane))));
#define CONVERT(from, to) CASE(from##_##to, to, __builtin_convertvector(AS(from, a), to))
#define INTS(T, lane, count) VECTOR(T, lane, count) \
  CASE(T##_arithmetic, T, (AS(T, a) * AS(T, b) ^ AS(T, c) >> 3) - (AS(T, b) << (AS(T, c) & 7))) \
  CASE(T##_division, T, AS(T, a) / 7 + AS(T, b) % ((AS(T, c) & 15) + 1)) \
  CASE(T##_masks, T, (T)((AS(T, a) < AS(T, b)) | (AS(T, b) == AS(T, c))) & AS(T, a)) \
  CASE(T##_lanes, T, ({ T x = AS(T, a); x[1] = x[b[0] & (count - 1)]; x[c[0] & (count - 1)] = 9; x; }))
#define FLOATS(T, lane, count) VECTOR(T, lane, count) \
  CASE(T##_arithmetic, T, -(AS(T, a) + AS(T, b)) / AS(T, c)) \
  CASE(T##_masks, __typeof__((T){} < (T){}), AS(T, a) <= AS(T, b))

INTS(u8x2, uint8_t, 2) INTS(s8x4, int8_t, 4) INTS(u8x8, uint8_t, 8) INTS(u8x32, uint8_t, 32)
INTS(u16x4, uint16_t, 4) INTS(s16x8, int16_t, 8) INTS(u32x2, uint32_t, 2) INTS(u32x4, uint32_t, 4)
INTS(u32x8, uint32_t, 8) INTS(u64x2, uint64_t, 2) INTS(u64x4, uint64_t, 4) INTS(u64x8, uint64_t, 8)
VECTOR(s32x2, int32_t, 2) VECTOR(s32x4, int32_t, 4) VECTOR(s64x4, int64_t, 4)
FLOATS(f_2, float, 2) FLOATS(f_4, float, 4) FLOATS(f_8, float, 8) FLOATS(d_2, double, 2) FLOATS(d_4, double, 4)

CONVERT(s8x4, u64x4) CONVERT(u8x8, u32x8) CONVERT(u8x2, u64x2) CONVERT(u32x8, u8x8) CONVERT(u64x8, s16x8)
CONVERT(u64x2, u8x2) CONVERT(u32x4, u16x4) CONVERT(s8x4, f_4) CONVERT(u32x8, f_8) CONVERT(u32x4, d_4)
CONVERT(s32x2, d_2) CONVERT(u64x4, f_4) CONVERT(f_4, s8x4) CONVERT(f_4, s64x4) CONVERT(d_4, s32x4)
CONVERT(f_4, d_4) CONVERT(d_4, f_4) CONVERT(d_2, f_2)

CASE(shorter, u8x8, __builtin_shufflevector(AS(u8x32, a), AS(u8x32, b), 63, 0, 17, 40, 41, 5, 31, 16))
CASE(longer, u32x8, __builtin_shufflevector(AS(u32x2, a), AS(u32x2, b), 3, 0, 1, 1, 2, 0, 3, 2))
CASE(as_scalar, uint64_t, (uint64_t)AS(u16x4, a) + (uint32_t)(AS(s8x4, b) + (s8x4)AS(uint32_t, c)))

// A vector that is too short for a register is still returned in one.
__attribute__((noinline)) static s8x4 negated(s8x4 x) { return -x; }
CASE(short_result, s8x4, negated(AS(s8x4, a)))

#define LOOP(name, type, count, ...) CASE(name, type, ({ \
  type total = 0; \
  _Pragma("clang loop vectorize_width(16)") for (int i = 0; i < count - (c[0] & 1); i++) { __VA_ARGS__; } \
  total; }))
#define U(p) ((const uint8_t *)p)
LOOP(sum, uint64_t, 64, total += U(a)[i] * U(b)[i])
LOOP(count, int, 64, total += U(a)[i] > U(b)[i])
LOOP(any, char, 64, total |= U(a)[i] == 5)
LOOP(least, int8_t, 64, if ((int8_t)a[i] < total) total = a[i])
LOOP(clamp, char, 64, int sum = U(a)[i] + 3 * U(b)[i] - 100; out[i + 1] = sum < 0 ? 0 : sum > 255 ? 255 : sum)
LOOP(stride, uint16_t, 21, total += U(a)[3 * i] ^ U(a)[3 * i + 2])
