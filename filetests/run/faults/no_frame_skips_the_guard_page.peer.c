#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

void few_pages(void), many_pages(void), dynamic(void);

static sigjmp_buf escape;

static void on_fault(int number) { siglongjmp(escape, number); }

/* Runs a function on a small stack, below which lie a guard page and then writable memory. */
static const char *outcome(void (*function)(void)) {
    long page = sysconf(_SC_PAGESIZE), below = 1 << 20;
    char *start = mmap(0, below + 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + below, page, PROT_NONE)) return "unmapped";
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = start + below + page, .ss_size = 2048};
    inner.uc_link = &outer;
    makecontext(&inner, function, 0);
    if (sigsetjmp(escape, 1)) return "stopped";
    swapcontext(&outer, &inner);
    return "skipped";
}

int main(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    printf("%s %s %s\n", outcome(few_pages), outcome(many_pages), outcome(dynamic));
}
