#include <assert.h>
#include <string.h>

extern int last_number, tentative;
extern __thread int per_thread;
extern void *const pointers[2];
int sum(void), chosen(void), follow_relative(void);
double grouped(double, int);

int replaced(void) { return 100; }

int main(void) {
  per_thread += 1;
  assert(last_number == 3 && tentative == 9);
  assert(*(int *)pointers[0] == 2 && strcmp(pointers[1], "text") == 0);
  assert(sum() == 107 && chosen() == 11 && follow_relative() == 77);
  assert(grouped(2, 0) == 5 && grouped(2, 0x7fffffff) == -1);
  return 0;
}
