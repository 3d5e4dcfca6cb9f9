// An operand that may be a register or memory, and is both read and written, comes as a tied pair.
// test: run
// stdout: 7 9
#include <stdio.h>

int main(void) {
    int kept = 7;
    long changed = 1;
    __asm__ volatile("" : "+g"(kept));
    __asm__ volatile("" : "=rm"(changed) : "0"(9L));
    printf("%d %ld\n", kept, changed);
}
