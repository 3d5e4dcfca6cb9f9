// C variables, in slots or in registers, and static ones.
// test: gdb clang-O0 -O0
// command: break stop if round == 2
// command: run
// command: up
// command: print i
// command: print total
// command: print box
// command: print *cursor
// command: print calls
// check: = 2
// nextln: = 103
// nextln: = {width = 3, height = 2, flag = 1}
// nextln: = 30
// nextln: = 2
// test: gdb
// command: break stop if round == 2
// command: run
// command: up
// command: print total
// command: print box.width
// command: print limit
// command: print table
// check: = 103
// nextln: = 3
// nextln: = 4
// nextln: = {10, 20, 30, 40}
// test: lldb
// command: breakpoint set -n stop -i 2
// command: run
// command: up
// command: frame variable total limit
// check: total = 103
// check: limit = 4

struct box {
    int width, height;
    unsigned flag : 1;
};

int table[4] = {10, 20, 30, 40};
volatile int sink;

__attribute__((noinline)) void stop(int round) { sink = round; }

__attribute__((noinline)) int walk(int start, int limit, int width) {
    static int calls;
    int total = start;
    for (int i = 0; i < limit; i++) {
        struct box box = {width, i, 1};
        int *cursor = &table[i];
        stop(i);
        calls++;
        total += box.width * box.height + (*cursor > 1000);
    }
    return total + calls;
}

int main(void) { return walk(100, 4, 3) != 122; }
