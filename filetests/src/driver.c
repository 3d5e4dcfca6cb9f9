/* Makes the calls of a filetest's `run:` lines. driver.rs writes the files, and the thunks.
 *
 * Both files are made of cells. For each call, the first holds a header and the arguments, and the
 * second gets the signal that ended the call, or 0, and the results.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 Cell;
typedef struct { uint32_t callee, arguments, results, unused; } Header;
typedef struct { void (*thunk)(void *callee, Cell *cells); void *callee; } Entry;

extern const Entry filetest_entries[];
static sigjmp_buf escape;

static void on_signal(int number) { siglongjmp(escape, number); }

static void catch_signals(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER};
    int numbers[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaction(numbers[i], &action, NULL);
}

static int call(const Entry *entry, Cell *cells) {
    int number = sigsetjmp(escape, 0);
    if (number == 0) entry->thunk(entry->callee, cells);
    return number;
}

/* The link has --wrap=main, so that the test may have a `main` of its own. */
int __wrap_main(int argc, char **argv) {
    if (argc != 3) return 2;
    FILE *calls = fopen(argv[1], "rb"), *outcomes = fopen(argv[2], "wb");
    if (!calls || !outcomes) return 2;
    catch_signals();
    for (Header header; fread(&header, sizeof header, 1, calls) == 1;) {
        Cell *cells = calloc(1 + header.arguments + header.results, sizeof(Cell));
        if (fread(cells + 1, sizeof(Cell), header.arguments, calls) != header.arguments) return 2;
        cells[0] = call(&filetest_entries[header.callee], cells + 1);
        fwrite(cells, sizeof(Cell), 1 + header.results, outcomes);
        free(cells);
    }
    return fclose(outcomes) != 0;
}
