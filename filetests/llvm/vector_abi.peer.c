#include <stdio.h>

struct point {
    float x, y, z;
};
typedef int lanes __attribute__((vector_size(16)));

struct point rotate(struct point);
int total(lanes);

int main(void) {
    struct point p = rotate((struct point){8, 4, 3});
    printf("%g %g %g %d\n", p.x, p.y, p.z, total((lanes){1, 2, 3, 4}));
}
