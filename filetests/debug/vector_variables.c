// All sixteen bytes of a vector are found, though a call keeps only half of a register.
// test: gdb
// command: break stop
// command: run
// command: up
// command: print doubled
// check: = {2, 4, 6, 8}
typedef int Ints __attribute__((vector_size(16)));

Ints input = {1, 2, 3, 4}, output;

__attribute__((noinline)) void stop(void) { __asm__ volatile("" ::: "memory"); }

int main(void) {
  Ints doubled = input + input;
  stop();
  output = doubled;
  return 0;
}
