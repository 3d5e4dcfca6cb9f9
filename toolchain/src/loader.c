/* Runs an arm64 Mach-O program on aarch64 Linux: `loader PROGRAM ARGUMENT...`.
 *
 * It does as much of dyld's work as the tests need, and binds imports to Linux's libraries. The two ABIs
 * agree on most of their functions; those that are variadic, or that only macOS has, are here.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FAILED = 125, MAX_IMAGE_BYTES = 1 << 30, THREAD_BYTES = 1 << 17 };
enum { LC_SEGMENT = 0x19, LC_MAIN = 0x80000028, LC_EXPORTS = 0x80000033, LC_CHAINED_FIXUPS = 0x80000034 };
enum { S_TERMINATORS = 0xa, S_THREAD_DATA = 0x11, S_THREAD_ZEROS = 0x12, S_INIT_OFFSETS = 0x16 };
enum { IMPORT = 1, IMPORT_ADDEND = 2, POINTER_ADDRESS = 2, NO_FIXUPS = 0xffff };

typedef struct { uint32_t magic, cpu, subtype, type, commands, bytes, flags, unused; } Header;
typedef struct { uint32_t kind, size; union { uint32_t offset; uint64_t entry; }; } Command;
typedef struct { char name[16], segment[16]; uint64_t address, size; uint32_t others[4], flags, unused[3]; } Section;
typedef struct {
    uint32_t kind, size;
    char name[16];
    uint64_t address, bytes, offset, file_bytes;
    uint32_t most_rights, rights, count, flags;
    Section sections[];
} Segment;
typedef struct { uint32_t version, starts, imports, names, count, format; } Fixups;
typedef struct { uint32_t size; uint16_t page_bytes, format; uint64_t offset; uint32_t unused; uint16_t pages, first[]; } Starts;

/* Where the program's first byte is, and where it was linked to be. */
static char *image;
static uint64_t linked_at;

/* With no registers left, Linux's `va_list` walks the stack as Apple's does. */
#define ON_STACK(stack) ((va_list){.__stack = (stack)})
#define VARIADIC(last, call) { va_list own; va_start(own, last); va_list list = ON_STACK(own.__stack); return call; }
static int apple_printf(char *format, ...) VARIADIC(format, vprintf(format, list))
static int apple_fprintf(FILE *to, char *format, ...) VARIADIC(format, vfprintf(to, format, list))
static int apple_sprintf(char *to, char *format, ...) VARIADIC(format, vsprintf(to, format, list))
static int apple_snprintf(char *to, size_t size, char *format, ...) VARIADIC(format, vsnprintf(to, size, format, list))
static int apple_vprintf(char *format, void *list) { return vprintf(format, ON_STACK(list)); }
static int apple_vfprintf(FILE *to, char *format, void *list) { return vfprintf(to, format, ON_STACK(list)); }
static int apple_vsnprintf(char *to, size_t size, char *format, void *list) { return vsnprintf(to, size, format, ON_STACK(list)); }
static void apple_memset_pattern16(char *to, char *pattern, size_t size) { while (size--) to[size] = pattern[size % 16]; }

/* The program's thread-locals. A descriptor's third word is an offset into them. */
__thread _Alignas(256) char thread_data[THREAD_BYTES] = {1};
void apple__tlv_bootstrap(void);
__asm__("apple__tlv_bootstrap: ldr x0, [x0, 16]; mrs x16, tpidr_el0; add x0, x0, x16\n"
        "add x0, x0, :tprel_hi12:thread_data, lsl 12; add x0, x0, :tprel_lo12_nc:thread_data; ret");

/* They are this program's only ones, so the template of new threads' is just theirs. */
static int copy_to_template(struct dl_phdr_info *self, size_t size, void *unused) {
    for (int i = 0; i < self->dlpi_phnum; i++)
        if (self->dlpi_phdr[i].p_type == PT_TLS)
            memcpy((char *)self->dlpi_addr + self->dlpi_phdr[i].p_vaddr, thread_data, THREAD_BYTES);
    return 1;
}

static void *find(const char *name, int is_weak) {
#define OWN(stem) if (!strcmp(name, "_" #stem)) return apple_##stem;
    OWN(printf) OWN(fprintf) OWN(sprintf) OWN(snprintf) OWN(vprintf) OWN(vfprintf) OWN(vsnprintf)
    OWN(memset_pattern16) OWN(_tlv_bootstrap)
    void *found = *name == '_' ? dlsym(RTLD_DEFAULT, name + 1) : NULL;
    const char *libraries[] = {"libm.so.6", "libgcc_s.so.1", "libatomic.so.1", "libstdc++.so.6"};
    for (int i = 0; i < 4 && !found && *name == '_'; i++) found = dlsym(dlopen(libraries[i], RTLD_LAZY), name + 1);
    if (!found && !is_weak) errx(FAILED, "nothing defines %s", name);
    return found;
}

static uint64_t read_leb128(uint8_t **at) {
    uint64_t number = 0;
    for (int shift = 0, goes_on = 1; goes_on; shift += 7) {
        number |= (uint64_t)(**at & 0x7f) << shift;
        goes_on = *(*at)++ >> 7;
    }
    return number;
}

static char *exported(uint8_t *trie, const char *name) {
    for (uint8_t *at = trie; at;) {
        uint64_t size = read_leb128(&at);
        if (!*name) return size ? (read_leb128(&at), image + read_leb128(&at)) : NULL;
        uint8_t *edge = at + size + 1, edges = at[size];
        for (at = NULL; edges-- && !at;) {
            size_t length = strlen((char *)edge);
            int matches = !strncmp((char *)edge, name, length);
            edge += length + 1;
            uint64_t child = read_leb128(&edge);
            if (matches) at = trie + child, name += length;
        }
    }
    return NULL;
}

/* A weak definition is bound by name too. In a program, its own wins. */
static char *import(Fixups *fixups, uint32_t index, uint8_t *trie) {
    if (fixups->format > IMPORT_ADDEND) errx(FAILED, "an addend is too large");
    uint32_t *entry = (uint32_t *)((char *)fixups + fixups->imports) + index * fixups->format;
    char *name = (char *)fixups + fixups->names + (*entry >> 9), *own = exported(trie, name);
    return (own ? own : (char *)find(name, *entry >> 8 & 1)) + (fixups->format == IMPORT ? 0 : (int32_t)entry[1]);
}

/* Each page has a chain of the words that hold addresses. */
static void fix_up(Fixups *fixups, uint8_t *trie) {
    uint32_t *segments = (uint32_t *)((char *)fixups + fixups->starts);
    for (uint32_t i = 1; i <= segments[0]; i++) {
        Starts *starts = (Starts *)((char *)segments + segments[i]);
        for (int page = 0; segments[i] && page < starts->pages; page++) {
            char *at = image + starts->offset + page * starts->page_bytes + starts->first[page];
            for (uint64_t step = starts->first[page] != NO_FIXUPS; step; at += 4 * step) {
                uint64_t word = *(uint64_t *)at, base = starts->format == POINTER_ADDRESS ? linked_at : 0;
                step = word >> 51 & 0xfff;
                if (word >> 63) *(char **)at = import(fixups, word & 0xffffff, trie) + (word >> 24 & 0xff);
                else *(char **)at = image + (word & 0xfffffffff) - base;
            }
        }
    }
}

static void prepare(Section *section) {
    char *start = image + section->address - linked_at;
    static char *threads_start;
    int kind = section->flags & 0xff;
    if (kind == S_THREAD_DATA || kind == S_THREAD_ZEROS) {
        if (!threads_start) threads_start = start;
        if (start + section->size - threads_start > THREAD_BYTES) errx(FAILED, "the thread-locals are too large");
        memcpy(thread_data + (start - threads_start), start, section->size);
    }
    if (!strcmp(section->name, "__eh_frame")) ((void (*)(void *))find("___register_frame", 0))(start);
    for (size_t i = 0; kind == S_TERMINATORS && i < section->size / 8; i++)
        atexit(((void (**)(void))start)[i]);
}

static void construct(Section *section) {
    uint32_t *offsets = (uint32_t *)(image + section->address - linked_at);
    for (size_t i = 0; (section->flags & 0xff) == S_INIT_OFFSETS && i < section->size / 4; i++)
        ((void (*)(void))(image + offsets[i]))();
}

/* The next load command of a kind, or the first if `after` is null. */
static void *next(Header *header, void *after, uint32_t kind) {
    char *at = after ? (char *)after + ((Command *)after)->size : (char *)(header + 1);
    for (; at < (char *)(header + 1) + header->bytes; at += ((Command *)at)->size)
        if (((Command *)at)->kind == kind) return at;
    return NULL;
}

/* The first segment only keeps address 0 unmapped. */
#define EACH_SEGMENT(it) for (Segment *it = next(header, NULL, LC_SEGMENT); (it = next(header, it, LC_SEGMENT));)
#define EACH_SECTION(visit) EACH_SEGMENT(it) for (uint32_t i = 0; i < it->count; i++) visit(&it->sections[i])

int main(int argc, char **argv) {
    FILE *stream = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!stream) errx(FAILED, "cannot read the program");
    char *file = mmap(NULL, MAX_IMAGE_BYTES, PROT_READ, MAP_PRIVATE, fileno(stream), 0);
    Header *header = (Header *)file;
    EACH_SEGMENT(it) {
        if (!image) {
            char *room = mmap(NULL, MAX_IMAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            image = room + (-(uintptr_t)room & 0xffff), linked_at = it->address;
        }
        if (mprotect(image + it->address - linked_at, it->bytes, PROT_READ | PROT_WRITE)) err(FAILED, "mprotect");
        memcpy(image + it->address - linked_at, file + it->offset, it->file_bytes);
    }
    Command *fixups = next(header, NULL, LC_CHAINED_FIXUPS), *exports = next(header, NULL, LC_EXPORTS);
    fix_up((Fixups *)(file + fixups->offset), (uint8_t *)file + exports->offset);
    EACH_SEGMENT(it) mprotect(image + it->address - linked_at, it->bytes, it->rights);
    thread_data[0] = 0;
    EACH_SECTION(prepare);
    dl_iterate_phdr(copy_to_template, NULL);
    EACH_SECTION(construct);
    Command *start = next(header, NULL, LC_MAIN);
    return ((int (*)(int, char **))(image + start->entry))(argc - 1, argv + 1);
}
