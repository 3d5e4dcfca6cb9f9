/* Every reference starts at numbers[0], and moves to the next number at each of the five polls. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct entry {
    int32_t return_address;
    int16_t frame_pointer;
    int8_t slots, registers;
    int32_t link_offset, places[];
};
extern struct { int64_t count; char entries[]; } maps;

static int64_t numbers[] = {0, 1, 2, 3, 4, 5}, polls, register_roots;

static void move(int64_t **root) {
    if (*root != numbers + polls) abort();
    ++*root;
}

void collect(char **frame, int64_t **registers) {
    struct entry *entry = (struct entry *)maps.entries;
    frame += entry->link_offset / 8;
    while ((char *)entry + entry->return_address != frame[1])
        entry = (struct entry *)(entry->places + entry->slots + entry->registers);
    for (int i = 0; i < entry->slots; i++) move((int64_t **)(frame[0] - entry->frame_pointer + entry->places[i]));
    for (int i = 0; i < entry->registers; i++) move(registers + entry->places[entry->slots + i]);
    register_roots += entry->registers;
    polls++;
}

int64_t sum(int64_t *first, int64_t **references, int64_t rounds);

int main(void) {
    int64_t *references[16];
    for (int i = 0; i < 16; i++) references[i] = numbers;
    /* Each of the 17 reads 1 1 2 2 3 3 4 4 5. */
    int64_t total = sum(numbers, references, 9);
    printf("%ld, %s\n", (long)total, register_roots ? "with roots in registers" : "all in slots");
}
