// For macOS, clang turns these loops into `llvm.experimental.memset.pattern`.
// only: aarch64-apple-darwin
// stdout: 7 7 0 | 2.5 2.5 0
#include <stdio.h>

int whole[40];
double real[40];

__attribute__((noinline)) void fill(int count) {
    for (int i = 0; i < count; i++) whole[i] = 7;
    for (int i = 0; i < count; i++) real[i] = 2.5;
}

int main(int count, char **words) {
    fill(36 + count);
    printf("%d %d %d | %g %g %g\n", whole[0], whole[36], whole[37], real[0], real[36], real[37]);
}
