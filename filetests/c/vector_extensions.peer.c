#define PEER
#include "vector_extensions.c"
