#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

long touch(char *end);

int main(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *start = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + page, page, PROT_NONE)) return 1;
    memset(start, 0x41, page);
    touch(start + page);
    puts("done");
}
