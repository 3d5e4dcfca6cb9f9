#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

long subject(long path, long kept);
int main(void);

static _Unwind_Reason_Code look_for_main(struct _Unwind_Context *context, void *found) {
  if (_Unwind_GetRegionStart(context) == (_Unwind_Ptr)main) *(int *)found = 1;
  return _URC_NO_REASON;
}

long probe(long value) {
  int found = 0;
  _Unwind_Backtrace(look_for_main, &found);
  if (!found) abort();
  return value;
}

// Its frame pointer is what the unwinder must get back to step past it.
__attribute__((noinline)) static long call(long path) {
  volatile char *room = __builtin_alloca(path + 16);
  *room = 0;
  return subject(path, 100) + *room;
}

int main(void) {
  int paths = 0;
  for (long path = 0; path < 5; path++) paths += call(path) == 100 + path;
  printf("%d paths unwound\n", paths);
  return 0;
}
