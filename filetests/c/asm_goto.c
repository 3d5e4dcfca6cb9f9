// Assembly jumps to C's labels, with outputs that hold on every way out, and also when it is copied.
// test: run native
// stdout: 1001 12 23 10 3
#include <stdio.h>

#if defined(__x86_64__)
#define COMPARE "incl %0; cmpl %1, %0; jl %l[less]; je %l[same]"
#define UNLESS_ZERO "testl %0, %0; jnz %l[set]"
#elif defined(__aarch64__)
#define COMPARE "add %w0, %w0, #1\n cmp %w0, %w1\n b.lt %l[less]\n b.eq %l[same]"
#define UNLESS_ZERO "cbnz %w0, %l[set]"
#else
#define COMPARE "addiw %0, %0, 1; blt %0, %1, %l[less]; beq %0, %1, %l[same]"
#define UNLESS_ZERO "bnez %0, %l[set]"
#endif

__attribute__((noinline)) int compare(int x, int y) {
    int added = 20;
    __asm__ goto(COMPARE : "+&r"(x) : "r"(y) : "cc" : less, same);
    goto done;
less:
    return 1000 + x;
same:
    added = 10;
done:
    return x + added;
}

static inline int is_set(int x) {
    __asm__ goto(UNLESS_ZERO : : "r"(x) : "cc" : set);
    return 0;
set:
    return 1;
}

int main(int count, char **words) {
    int total = 0;
    for (int i = 0; i < 4 * count; i++) total += is_set(i);
    printf("%d %d %d %d %d\n", compare(0, 2), compare(1, 2), compare(2, 2), 10 * is_set(count) + is_set(0), total);
}
