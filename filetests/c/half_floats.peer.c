#ifdef __FLT16_MAX__
_Float16 peer_last(_Float16 a, int b, _Float16 c) { return a * b + c; }
#else
// This gcc lacks the type. A half travels in a float's register, below ones. The numbers here are normal.
typedef union { float value; unsigned bits; } Float;
static float widen(float half) {
  unsigned bits = (Float){half}.bits;
  if (bits >> 16 != 0xffff) __builtin_trap();
  return (Float){.bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13}.value * 0x1p112f;
}
float peer_last(float a, int b, float c) {
  unsigned bits = (Float){(widen(a) * b + widen(c)) * 0x1p-112f}.bits;
  return (Float){.bits = 0xffff0000 | (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff)}.value;
}
#endif
