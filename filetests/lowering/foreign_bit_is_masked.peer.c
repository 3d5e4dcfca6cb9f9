#include <stdio.h>

int through_result(int), through_parameter(int);
int as_bit(int byte) { return byte; }

int main(void) {
  printf("%d %d %d %d\n", through_result(0xfe), through_result(0xff), through_parameter(0x82), through_parameter(3));
  return 0;
}
