// The intrinsics of NEON give what they do with gcc.
// only: aarch64
// stdout: done
#include <arm_acle.h>
#include <arm_neon.h>
#include "vector_cases.h"

// An operation at one type, on halves and on whole vectors.
#define SAME(op, T, t, n, nq) CASE(op##_##t, T##x##n##_t, v##op##_##t(AS(T##x##n##_t, a), AS(T##x##n##_t, b))) \
  CASE(op##q_##t, T##x##nq##_t, v##op##q_##t(AS(T##x##nq##_t, a), AS(T##x##nq##_t, b)))
#define INTS(op) SAME(op, uint8, u8, 8, 16) SAME(op, int16, s16, 4, 8) SAME(op, uint32, u32, 2, 4)
#define LONGS(op) INTS(op) SAME(op, int64, s64, 1, 2)
#define FLOATS(op) CASE(f_##op, float32x4_t, v##op##q_f32(F(a), F(b))) CASE(d_##op, float64x2_t, v##op##q_f64(D(a), D(b)))
#define ACROSS(op) CASE(op##_u8, int, v##op##q_u8(B(a))) CASE(op##_s16, int, v##op##_s16(AS(int16x4_t, a))) \
  CASE(op##_s32, long, v##op##q_s32(AS(int32x4_t, a)))
#define LONG(op) CASE(op##_u8, uint16x8_t, v##op##_u8(AS(uint8x8_t, a), AS(uint8x8_t, b))) \
  CASE(op##_s32, int64x2_t, v##op##_high_s32(AS(int32x4_t, a), AS(int32x4_t, b)))
#define NARROW(op) CASE(op, uint8x8_t, (uint8x8_t)v##op(AS(int16x8_t, a)))
#define NARROW_BY(op) CASE(op, uint8x8_t, (uint8x8_t)v##op(AS(int16x8_t, a), 4))
#define STRUCTURES(n) CASE(ld##n, uint8x16x##n##_t, vld##n##q_u8((const uint8_t *)a)) \
  CASE(ld##n##_half, uint16x4x##n##_t, vld##n##_u16((const uint16_t *)a)) \
  CASE(ld1x##n, uint8x8x##n##_t, vld1_u8_x##n((const uint8_t *)a)) \
  CASE(ld##n##_dup, uint32x4x##n##_t, vld##n##q_dup_u32((const uint32_t *)a)) \
  CASE(ld##n##_lane, uint16x8x##n##_t, vld##n##q_lane_u16((const uint16_t *)b, AS(uint16x8x##n##_t, a), 5)) \
  CASE(st##n, char, (vst##n##q_u8((uint8_t *)out + 1, AS(uint8x16x##n##_t, a)), 0)) \
  CASE(st##n##_half, char, (vst##n##_u32((uint32_t *)out + 1, AS(uint32x2x##n##_t, a)), 0)) \
  CASE(st1x##n, char, (vst1_u8_x##n((uint8_t *)out + 1, AS(uint8x8x##n##_t, a)), 0)) \
  CASE(st##n##_lane, char, (vst##n##q_lane_u16((uint16_t *)out + 1, AS(uint16x8x##n##_t, a), 3), 0)) \
  CASE(tbl##n, uint8x16_t, vqtbl##n##q_u8(AS(uint8x16x##n##_t, a), B(b))) \
  CASE(tbx##n, uint8x8_t, vqtbx##n##_u8(AS(uint8x8_t, c), AS(uint8x16x##n##_t, a), AS(uint8x8_t, b)))
#define B(p) AS(uint8x16_t, p)
#define H(p) AS(int16x8_t, p)
#define F(p) AS(float32x4_t, p)
#define D(p) AS(float64x2_t, p)

INTS(mul) INTS(min) INTS(max) INTS(hadd) INTS(rhadd) INTS(hsub) INTS(abd) INTS(padd) INTS(pmax) INTS(pmin) INTS(zip1)
INTS(uzp2) INTS(trn1) INTS(bic)
LONGS(add) LONGS(qadd) LONGS(qsub)
FLOATS(sub) FLOATS(min) FLOATS(maxnm) FLOATS(padd) FLOATS(pmax) FLOATS(abd) FLOATS(recps)
ACROSS(addv) ACROSS(addlv) ACROSS(maxv) ACROSS(minv)
LONG(mull) LONG(addl) LONG(abdl)
NARROW(movn_s16) NARROW(qmovn_s16) NARROW(qmovun_s16)
NARROW_BY(shrn_n_s16) NARROW_BY(rshrn_n_s16) NARROW_BY(qshrn_n_s16) NARROW_BY(qrshrun_n_s16)
STRUCTURES(2) STRUCTURES(3) STRUCTURES(4)
CASE(tbl1, uint8x16_t, vqtbl1q_u8(B(a), B(b)))
CASE(find, uint64_t, vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(vceqq_u8(B(a), B(b))), 4)), 0))
CASE(choose, uint8x16_t, vbslq_u8(vtstq_u8(B(a), B(b)), vextq_u8(B(a), B(c), 3), vrev64q_u8(vcntq_u8(B(c)))))
CASE(shifts, int16x8_t, vshlq_s16(vrshrq_n_s16(H(a), 3), vqshlq_n_s16(H(b), 2)))
CASE(inserts, uint8x16_t, vsliq_n_u8(vsriq_n_u8(B(a), B(b), 3), B(c), 6))
CASE(unsigned_shift, uint16x8_t, vqshluq_n_s16(H(a), 3))
CASE(fractions, int16x8_t, vqrdmulhq_s16(vqdmulhq_s16(H(a), H(b)), vqabsq_s16(H(c))))
CASE(counts, int16x8_t, vsubq_s16(vclzq_s16(H(a)), vclsq_s16(vabsq_s16(H(b)))))
CASE(pairs, uint32x4_t, vpadalq_u16(AS(uint32x4_t, b), vpaddlq_u8(B(a))))
CASE(accumulate, uint64x2_t, vmlal_u32(AS(uint64x2_t, c), vmovn_u64(AS(uint64x2_t, a)), vshrn_n_u64(AS(uint64x2_t, b), 32)))
CASE(clamp, uint16x8_t, vqmovn_high_u32(vaddhn_u32(AS(uint32x4_t, a), AS(uint32x4_t, b)), AS(uint32x4_t, c)))
CASE(to_ints, int32x4_t, vaddq_s32(vcvtq_s32_f32(F(a)), vcvtnq_s32_f32(F(b))))
CASE(f_fused, float32x4_t, vfmaq_laneq_f32(vrndnq_f32(F(a)), vrecpeq_f32(F(b)), F(c), 2))
CASE(f_across, float, vaddvq_f32(F(a)) * vmaxvq_f32(F(b)))
CASE(d_narrow, float32x2_t, vcvt_f32_f64(D(a)))

#undef TARGET
#define TARGET __attribute__((target("arch=armv8.2-a+crc+crypto+dotprod")))
CASE(rounded, int16x8_t, vqrdmlahq_s16(H(a), H(b), H(c)))
CASE(checksum, uint32_t, __crc32cd(__crc32b(7, a[0]), AS(uint64_t, b)))
CASE(dot, uint32x4_t, vdotq_u32(AS(uint32x4_t, c), B(a), B(b)))
CASE(cipher, uint8x16_t, vaesmcq_u8(vaeseq_u8(B(a), B(b))))
CASE(carryless, poly128_t, vmull_p64(AS(poly64_t, a), AS(poly64_t, b)))
