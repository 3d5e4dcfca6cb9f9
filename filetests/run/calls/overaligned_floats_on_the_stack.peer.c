#include <stdio.h>

struct Wide { _Alignas(32) double first; double second, third, last; };

#define NINE double a, double b, double c, double d, double e, double f, double g, double h, double i

double relay(NINE, struct Wide), last(NINE, struct Wide), last_variadic(NINE, ...);

double c_sum(NINE, struct Wide wide) { return wide.first + wide.second + wide.third + wide.last; }

int main(void) {
    struct Wide small = {1, 2, 3, 4}, large = {1, 2, 3, 10};
    printf("%g %g %g\n", relay(0, 0, 0, 0, 0, 0, 0, 0, 0, small), last(0, 0, 0, 0, 0, 0, 0, 0, 0, large),
           last_variadic(0, 0, 0, 0, 0, 0, 0, 0, 0, large));
}
