#include <assert.h>
#include <stdio.h>
#include <string.h>

typedef struct { char bytes[11]; } Odd;
typedef struct { double real; int whole; } Mixed;
typedef struct { float x, y, z; } Floats;
typedef struct { __int128 value; } Wide;
typedef struct { _Float128 value; } Extended;
typedef struct { long words[5]; } Big;

/* `USED` is the size without padding. */
#define CHECK(S, USED)                                                                 \
    S first_##S(long, S, S);                                                           \
    long last_##S(S *, int, ...);                                                      \
    S second_##S(long x, long y, long z, S a, S b, long n) {                           \
        assert(x == 1 && y == 2 && z == 3);                                            \
        return n ? a : b;                                                              \
    }                                                                                  \
    static void check_##S(void) {                                                      \
        S a, b, out;                                                                   \
        for (unsigned i = 0; i < sizeof a; i++)                                        \
            ((char *)&a)[i] = i + 1, ((char *)&b)[i] = i + 51;                         \
        out = first_##S(0, a, b);                                                      \
        assert(!memcmp(&out, &a, USED));                                               \
        out = first_##S(1, a, b);                                                      \
        assert(!memcmp(&out, &b, USED));                                               \
        assert(last_##S(&out, 2, b, a, 7L) == 7 && !memcmp(&out, &a, USED));           \
        assert(last_##S(&out, 9, a, a, a, a, a, a, a, a, b, 8L) == 8);                 \
        assert(!memcmp(&out, &b, USED));                                               \
    }

CHECK(Odd, 11)
CHECK(Mixed, 12)
CHECK(Floats, 12)
CHECK(Wide, 16)
CHECK(Extended, 16)
CHECK(Big, 40)

__int128 sum_scalars(int, ...);

int main(void) {
    check_Odd(), check_Mixed(), check_Floats(), check_Wide(), check_Extended(), check_Big();
    __int128 wide = (__int128)3 << 70;
    assert(sum_scalars(3, wide, 1.0, 2, wide, 4.0, 8, wide, 16.0, -32) == 3 * wide - 1);
    puts("ok");
}
