#include <stdio.h>

int sum(long, long, long, long, long, long, long, long, signed char, unsigned char, short, int);
int own(void);
extern int seven;
extern _Thread_local int bare __asm__("bare");

void show(long a, long b, long c, long d, long e, long f, long g, long h, signed char i, unsigned char j, short k, int l) {
    printf("%d %d %d %d\n", i, j, k, l);
}

int main(void) {
    int low = sum(0, 0, 0, 0, 0, 0, 0, 0, -1, 2, -3, 4);
    printf("%d %d %d\n", low, seven, own() & bare);
}
