// A `memcmp` of each short length orders by the first differing byte, unsigned, and reads no further.
#include <stdio.h>
#include <string.h>

#define LENGTHS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(11) X(12) X(13) X(15) X(16) X(17)
#define DEFINE(N) \
    __attribute__((noinline)) int compare##N(const void *a, const void *b) { return memcmp(a, b, N); }
LENGTHS(DEFINE)

static int faults(int (*compare)(const void *, const void *), int length) {
    int count = 0;
    for (int first = 0; first < 20; first++) {
        unsigned char low[20], high[20];
        for (int i = 0; i < 20; i++) {
            low[i] = i < first ? i : i == first ? 0x7f : 0xff;
            high[i] = i < first ? i : i == first ? 0x80 : 0;
        }
        int up = compare(low, high), down = compare(high, low);
        count += first < length ? !(up < 0 && down > 0) : up != 0 || down != 0;
    }
    return count;
}

int main(void) {
#define CHECK(N) +faults(compare##N, N)
    printf("%d faults\n", 0 LENGTHS(CHECK));
}
