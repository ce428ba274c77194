/* Compiled as C++, and linked into a program that was compiled with -fsanitize-coverage=trace-pc.
 *
 * Descriptor 3 brings 64-bit words: the most blocks to run, then the start and end of each of the
 * program's own functions. It takes back: finished, heap, stack, used cells, changing cells,
 * whether the input ran out, and then a `struct site` for each block that ran.
 */
#include <iostream>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern "C" {

typedef uint64_t word;
enum { SLOTS = 1 << 15, MAX_WORDS = 1 << 13, PAGE = 4096 };

/* Work in the library is also charged to the program's own block that ran last. */
struct site { word address, own, runs, library_runs, bytes; };

/* Mapped rather than static, so that it is not taken for the program's data. */
static struct {
    word settings[MAX_WORDS], words, blocks, used, stack, local_arrays;
    int64_t heap, peak;
    char *top, *bottom;
    struct site *caller, *slots[SLOTS], sites[SLOTS / 2];
} *state;
static __thread char *thread_top;
static int report_fd;
extern char __data_start[], _end[];

/* Cells that hold something, and cells that differ from the last: memset(-1) fills all alike. */
static void count_cells(char *from, char *to, word *used, word *changing) {
    uint32_t last = 0;
    for (word page = (word)from & -(word)PAGE; page < (word)to; page += PAGE) {
        unsigned char present = 1;
        if (page > (word)from + 64 * PAGE) mincore((void *)page, PAGE, &present);
        if (!(present & 1)) continue;
        for (uint32_t *cell = (uint32_t *)page; (word)cell < page + PAGE; last = *cell++) {
            if ((char *)cell < from || (char *)cell >= to) continue;
            *used += *cell != 0;
            *changing += *cell != last;
        }
    }
}

static void report(word finished) {
    word head[6] = {finished, (word)state->peak, state->stack, 0, 0, feof(stdin) || std::cin.eof()};
    count_cells(__data_start, _end, head + 3, head + 4);
    /* The top of the stack is left out, since it varies between runs. */
    if (state->local_arrays) count_cells(state->bottom, state->top - 2 * PAGE, head + 3, head + 4);
    if (ftruncate(report_fd, 0) || pwrite(report_fd, head, sizeof head, 0) < 0) _exit(1);
    if (pwrite(report_fd, state->sites, state->used * sizeof(struct site), sizeof head) < 0)
        _exit(1);
}

__attribute__((constructor(101))) static void begin(void) {
    void *room = mmap(0, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) _exit(1);
    state = (__typeof__(state))room;
    report_fd = dup(3);
    state->words = pread(report_fd, state->settings, sizeof state->settings, 0) / sizeof(word);
    if (ftruncate(report_fd, 0)) _exit(1);
    state->caller = state->sites + state->used++;
    state->top = state->bottom = thread_top = (char *)__builtin_frame_address(0);
}

__attribute__((destructor(101))) static void end(void) { report(1); }

static struct site *site_at(word address) {
    word slot = address * 0x9E3779B97F4A7C15u >> 49;
    for (; state->slots[slot]; slot = (slot + 1) % SLOTS)
        if (state->slots[slot]->address == address) return state->slots[slot];
    if (state->used >= SLOTS / 2) return state->sites;
    struct site *site = state->slots[slot] = state->sites + state->used++;
    site->address = address;
    for (word at = 1; at + 1 < state->words; at += 2)
        site->own |= state->settings[at] <= address && address < state->settings[at + 1];
    return site;
}

void __sanitizer_cov_trace_pc(void) {
    if (!state) return;
    struct site *site = site_at((word)__builtin_return_address(0));
    site->runs++;
    if (site->own) {
        char *frame = (char *)__builtin_frame_address(0);
        if (!thread_top) thread_top = frame;
        if (thread_top - frame > (int64_t)state->stack) {
            state->stack = thread_top - frame;
            if (thread_top == state->top) {
                state->local_arrays |= state->bottom - frame > 3 * PAGE;
                state->bottom = frame;
            }
        }
        state->caller = site;
    } else {
        state->caller->library_runs++;
    }
    if (++state->blocks > state->settings[0]) {
        report(0);
        _exit(0);
    }
}

static void touch(word bytes) {
    if (!state) return;
    state->caller->bytes += bytes;
    state->blocks += bytes / 64;
}

static void *hold(void *block, int sign) {
    if (state && block) {
        state->heap += sign * (int64_t)malloc_usable_size(block);
        if (state->heap > state->peak) state->peak = state->heap;
    }
    return block;
}

#define WRAP(type, name, parameters, arguments, effect) \
    type __real_##name parameters;                      \
    type __wrap_##name parameters {                     \
        type result = __real_##name arguments;          \
        effect;                                         \
        return result;                                  \
    }
typedef const char *text;

static word shared(text a, text b, word limit, int to_nul) {
    word length = 0;
    while (length < limit && a[length] == b[length] && (a[length] || !to_nul)) length++;
    return length;
}

WRAP(size_t, strlen, (text s), (s), touch(result))
WRAP(void *, memcpy, (void *to, text from, size_t n), (to, from, n), touch(n))
WRAP(void *, memmove, (void *to, text from, size_t n), (to, from, n), touch(n))
WRAP(void *, memset, (void *to, int c, size_t n), (to, c, n), touch(n))
WRAP(text, memchr, (text s, int c, size_t n), (s, c, n), touch(result ? result - s : n))
WRAP(int, memcmp, (text a, text b, size_t n), (a, b, n), touch(shared(a, b, n, 0)))
WRAP(int, strcmp, (text a, text b), (a, b), touch(shared(a, b, -1, 1)))
WRAP(int, strncmp, (text a, text b, size_t n), (a, b, n), touch(shared(a, b, n, 1)))
WRAP(text, strchr, (text s, int c), (s, c), touch(result ? result - s : __real_strlen(s)))
WRAP(text, strstr, (text s, text t), (s, t), touch(result ? result - s : __real_strlen(s)))
WRAP(text, strcpy, (char *to, text from), (to, from), touch(__real_strlen(to)))
WRAP(text, strcat, (char *to, text from), (to, from), touch(__real_strlen(to)))
WRAP(void *, malloc, (size_t n), (n), hold(result, 1))
WRAP(void *, calloc, (size_t n, size_t size), (n, size), (touch(n * size), hold(result, 1)))
WRAP(void *, aligned_alloc, (size_t to, size_t n), (to, n), hold(result, 1))
WRAP(void *, realloc, (void *old, size_t n), (hold(old, -1), n), hold(result, 1))

void __real_free(void *block);
void __wrap_free(void *block) { __real_free(hold(block, -1)); }

}
