// Each test lists its cases as `CASE(name, type, expression)`, over the 64 bytes at `a`, `b` and `c`. Its peer
// includes it, so gcc compiles them too, and compares the results of the two on many inputs.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifndef TARGET
#define TARGET
#endif
#define AS(type, bytes) ({ type loaded; memcpy(&loaded, bytes, sizeof loaded); loaded; })
#define HEADER(name) void name(char *out, const char *a, const char *b, const char *c)
#define DEFINE(name, type, ...) TARGET HEADER(name) { type result = __VA_ARGS__; memcpy(out, &result, sizeof result); }

#ifndef PEER
#define CASE(name, ...) DEFINE(nilas_##name, __VA_ARGS__)
#else
static uint64_t state = 1;
static uint64_t next(void) { return (state = state * 6364136223846793005u + 1442695040888963407u) >> 24; }

// The name of a case on floats starts with `f_`, or `d_` for doubles. It gets numbers that every operation agrees on.
static void fill(char *bytes, char kind) {
  static const char edges[] = {0, 0, 1, 5, 15, 0x7f, -0x80, -1, -1};
  int style = next() % 3;
  for (int i = 0; i < 64; i++) bytes[i] = style == 0 ? next() : style == 1 ? edges[next() % sizeof edges] : i % 8 ? 0 : next() % 70;
  for (int i = 0; i < 16 && kind == 'f'; i++) memcpy(bytes + 4 * i, &(float){((int)(next() % 41) - 20) * 1.5f + 0.25f}, 4);
  for (int i = 0; i < 8 && kind == 'd'; i++) memcpy(bytes + 8 * i, &(double){((int)(next() % 41) - 20) * 1.5 + 0.25}, 8);
}

static int compared;
static void compare(const char *name, HEADER((*ours)), HEADER((*theirs))) {
  for (int round = 0; round < 200; round++) {
    char in[3][64], out[2][128] = {0};
    for (int i = 0; i < 3; i++) fill(in[i], name[1] == '_' ? name[0] : 0);
    ours(out[0], in[0], in[1], in[2]);
    theirs(out[1], in[0], in[1], in[2]);
    if (memcmp(out[0], out[1], sizeof out[0])) { printf("%s differs\n", name); return; }
  }
  compared++;
}

#define CASE(name, ...) \
  HEADER(nilas_##name); \
  static DEFINE(gcc_##name, __VA_ARGS__) \
  __attribute__((constructor)) static void test_##name(void) { if (IS_POSSIBLE) compare(#name, nilas_##name, gcc_##name); }
#define IS_POSSIBLE 1

int main(void) { puts(compared ? "done" : "nothing was compared"); }
#endif
