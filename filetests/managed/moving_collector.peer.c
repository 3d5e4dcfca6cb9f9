/* A copying collector that runs at every allocation, spoils the old space and aborts on a bad root. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    int32_t return_address;
    int16_t frame_pointer, slots;
    int32_t link_offset, offsets[];
};
extern struct { int64_t count; char entries[]; } maps;

enum { WORDS = 1 << 12, SPACES = 7 };
intptr_t spaces[SPACES][WORDS];
static intptr_t *old, *next;
char *main_frame;
intptr_t limit = INTPTR_MAX, collections, last_request;

static struct entry *find(char *return_address) {
    struct entry *entry = (struct entry *)maps.entries;
    for (int64_t i = 0; i < maps.count; i++, entry = (struct entry *)(entry->offsets + entry->slots))
        if ((char *)entry + entry->return_address == return_address) return entry;
    abort();
}

static void move(intptr_t *root) {
    intptr_t *object = (intptr_t *)*root;
    if (*root & 1) return;
    if (object <= old || object >= old + WORDS) abort();
    if (object[-1] > 0) {
        intptr_t *copy = memcpy(next, object - 1, object[-1]);
        next += object[-1] / 8;
        object[-1] = -(intptr_t)(copy + 1);
    }
    *root = -object[-1];
}

void *collect(char **frame, intptr_t bytes) {
    old = spaces[collections++ % SPACES];
    intptr_t *scan = next = spaces[collections % SPACES];
    /* Each frame's entry comes from its callee's return address. */
    int link = ((struct entry *)maps.entries)->link_offset / 8;
    for (frame += link; frame[0] != main_frame; frame = (char **)frame[0] + link) {
        struct entry *entry = find(frame[1]);
        for (int i = 0; i < entry->slots; i++)
            move((intptr_t *)(frame[0] - entry->frame_pointer + entry->offsets[i]));
    }
    for (; scan < next; scan += *scan / 8)
        for (intptr_t i = 1; i < *scan / 8; i++) move(scan + i);
    memset(old, 0x5a, sizeof spaces[0]);
    last_request = bytes;
    return next;
}
