// Each of two locals with one slot is seen while it is alive.
// test: gdb
// command: break look
// command: run
// command: up
// command: print first[1]
// check: = 11
// command: continue
// command: up
// command: print second[1]
// check: = 22

__attribute__((noinline)) void look(int *numbers) { __asm__ volatile("" : : "r"(numbers) : "memory"); }

int main(void) {
    {
        int first[200];
        first[1] = 11;
        look(first);
    }
    {
        int second[100];
        second[1] = 22;
        look(second);
    }
    return 0;
}
