#define PEER
#include "sse_intrinsics.c"
