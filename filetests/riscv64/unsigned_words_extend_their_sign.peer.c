// These see the whole registers.
#define HIGH (-0x80000000L)
long high(void);
int both_are_high(long first, long b, long c, long d, long e, long f, long g, long h, long last) {
  return first == HIGH && last == HIGH;
}
int high_is_returned(void) { return high() == HIGH; }
