/* Compiled as C++, and linked into a program that was compiled with -fsanitize-coverage=trace-pc.
 *
 * The arguments are the start and end of each of the program's own functions. Descriptor 3 speaks
 * the protocol of ../meters/meter.py.
 */
#include <ctype.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

extern "C" {

typedef unsigned long word;
typedef const char *text;
enum { SLOTS = 1 << 15, MAX_BOUNDS = 1 << 13, MAX_READS = 1 << 13, PAGE = 4096 };

/* Work in the library is also charged to the program's own block that ran last. */
struct site { word address, own, runs, library_runs, bytes; };

/* Mapped rather than static, so that it is not taken for the program's data. */
static struct {
    word bounds[MAX_BOUNDS], bound_count, blocks, max_blocks, used, stack, local_arrays, clock;
    word started, paused, traced, hit_eof, bytes_read, read_count, reads[MAX_READS][2];
    int64_t heap, peak;
    int control;
    char *top, *bottom, report[SLOTS * 64];
    struct site *caller, *slots[SLOTS], sites[SLOTS / 2];
} *state;
static __thread char *thread_top;
extern char __data_start[], _end[];
ssize_t __real_read(int, void *, size_t);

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

static void report(text title, int finished) {
    word used = 0, changing = 0;
    count_cells(__data_start, _end, &used, &changing);
    /* The top of the stack is left out, since it varies between runs. */
    if (state->local_arrays) count_cells(state->bottom, state->top - 2 * PAGE, &used, &changing);
    state->paused = 1;
    char *end = state->report;
    end += sprintf(end,
        "%s {\"finished\":%s,\"hit_eof\":%s,\"bytes_read\":%lu,\"space\":{\"malloc\":%ld,"
        "\"stack\":%lu,\"static\":%lu,\"changed\":%lu},\"reads\":[",
        title, finished ? "true" : "false", state->hit_eof ? "true" : "false", state->bytes_read,
        state->peak, state->stack, 4 * used, 4 * changing);
    for (word at = 0; at < state->read_count; at++)
        end += sprintf(end, "%s[%lu,%lu]", at ? "," : "", state->reads[at][0], state->reads[at][1]);
    end += sprintf(end, "],\"sites\":[[0,0,0,0,0]");
    for (struct site *site = state->sites + 1; site < state->sites + state->used; site++)
        if (site->runs || site->library_runs || site->bytes)
            end += sprintf(end, ",[%lu,%lu,%lu,%lu,%lu]", site->address, site->runs,
                           site->library_runs, site->bytes, site->own);
    end += sprintf(end, "]}\n");
    if (write(state->control, state->report, end - state->report) < 0) _exit(1);
}

__attribute__((constructor(101))) static void begin(int count, char **arguments) {
    void *room = mmap(0, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) _exit(1);
    state = (__typeof__(state))room;
    state->caller = state->sites + state->used++;
    state->control = dup(3);
    state->max_blocks = -1;
    while (*++arguments && state->bound_count < MAX_BOUNDS)
        state->bounds[state->bound_count++] = atol(*arguments);
    state->top = state->bottom = thread_top = (char *)__builtin_frame_address(0);
}

__attribute__((destructor(101))) static void end(void) { report("counts", 1); }

/* At the first read of the input: wait for each request, and go on in a fork. */
static void start_runs(void) {
    if (state->started) return;
    state->started = 1;
    word paused = state->paused;
    report("setup", 1);
    for (struct site *site = state->sites; site < state->sites + state->used; site++)
        site->runs = site->library_runs = site->bytes = 0;
    state->blocks = state->stack = 0;
    state->peak = state->heap;
    for (;;) {
        char request[64] = "";
        if (__real_read(state->control, request, sizeof request - 1) <= 0) _exit(0);
        sscanf(request, "%lu %lu", &state->max_blocks, &state->traced);
        int status, child = gettid() == getpid() ? fork() : 0;
        if (!child) break;
        if (waitpid(child, &status, 0) < 0) _exit(1);
        dprintf(state->control, "\nstatus %d\n", status);
    }
    state->paused = paused;
}

/* For the driver of a bare class, whose own work is not counted. */
void upsolve_pause(int paused) { state->paused = paused; }

static int is_own(word address) {
    for (word at = 0; at + 1 < state->bound_count; at += 2)
        if (state->bounds[at] <= address && address < state->bounds[at + 1]) return 1;
    return 0;
}

static struct site *site_at(word address) {
    word slot = address * 0x9E3779B97F4A7C15u >> 49;
    for (; state->slots[slot]; slot = (slot + 1) % SLOTS)
        if (state->slots[slot]->address == address) return state->slots[slot];
    if (state->used >= SLOTS / 2) return state->sites;
    struct site *site = state->slots[slot] = state->sites + state->used++;
    site->address = address;
    site->own = is_own(address);
    return site;
}

void __sanitizer_cov_trace_pc(void) {
    if (!state || state->paused) return;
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
    if (++state->blocks > state->max_blocks) {
        report("counts", 0);
        _exit(0);
    }
}

static void touch(word bytes) {
    if (!state || state->paused) return;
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

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *call_stack) {
    word address = _Unwind_GetIP(frame);
    if (is_own(address)) *(word *)call_stack = (*(word *)call_stack * 1000003 + address) % 2147483647;
    return _URC_NO_REASON;
}

static size_t next_token_bytes(size_t most) {
    char ahead[PAGE];
    ssize_t length = 0, found = pread(0, ahead, most < PAGE ? most : PAGE, state->bytes_read);
    while (length < found && !isspace(ahead[length++])) continue;
    return length;
}

/* Every file that is read is the input. The C library's own calls go to __read. */
ssize_t __wrap_read(int file, void *to, size_t most) {
    start_runs();
    /* A program that calls read itself may expect everything at once. */
    if (state->traced && !is_own((word)__builtin_return_address(0))) {
        most = next_token_bytes(most);
        if (state->read_count < MAX_READS) {
            word *entry = state->reads[state->read_count++];
            entry[0] = state->bytes_read;
            _Unwind_Backtrace(add_frame, entry + 1);
        }
    }
    ssize_t length = __real_read(file, to, most);
    if (length > 0) state->bytes_read += length;
    state->hit_eof |= !length;
    return length;
}
ssize_t __wrap___read(int, void *, size_t) __attribute__((alias("__wrap_read")));

int __real_fstat(int, struct stat *);
int __wrap_fstat(int file, struct stat *status) { /* before the input is mapped */
    start_runs();
    return __real_fstat(file, status);
}

/* Destroying a large global array of vectors is not the program's work. */
int __real_main(int, char **);
int __wrap_main(int count, char **arguments) {
    int status = __real_main(count, arguments);
    state->paused = 1;
    return status;
}

/* Named files are the standard streams. */
FILE *__wrap_freopen(text, text, FILE *stream) { return stream; }
FILE *__wrap_fopen(text, text mode) { return fdopen(dup(*mode != 'r'), *mode == 'r' ? "r" : "w"); }
FILE *__wrap_fopen64(text, text) __attribute__((alias("__wrap_fopen")));
int __wrap_open(text, int flags) { return dup((flags & O_ACCMODE) != O_RDONLY); }

/* Clocks follow the count, so that random seeds and timed loops are the same in every run. */
time_t __wrap_time(time_t *now) { return now ? *now = 1 << 30 : 1 << 30; }
clock_t __wrap_clock(void) { return state->blocks + ++state->clock; }
int __wrap_clock_gettime(clockid_t, struct timespec *now) {
    clock_t microseconds = __wrap_clock();
    *now = {1 + microseconds / 1000000, microseconds % 1000000 * 1000};
    return 0;
}
unsigned __wrap__ZNSt13random_device9_M_getvalEv(void *) { return ++state->clock * 2654435761u; }

}
