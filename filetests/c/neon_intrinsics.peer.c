#define PEER
#include "neon_intrinsics.c"
