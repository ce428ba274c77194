/* The server of a box for native programs. ../servers.py describes the protocol.
 *
 * Written in C because a child's peak memory starts at its parent's, and because vfork from a
 * process this small costs almost nothing.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 1024, MAX_STREAMS = 4, HEADER_WORDS = 3 };

static char request[1 << 16];
static char *words[MAX_WORDS + 1];
static int streams[MAX_STREAMS], stream_count;

static int receive(void) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof streams)];
    } control;
    struct iovec body = {request, sizeof request - 1};
    struct msghdr message;
    memset(&message, 0, sizeof message);
    message.msg_iov = &body;
    message.msg_iovlen = 1;
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
    ssize_t size = recvmsg(0, &message, MSG_CMSG_CLOEXEC);
    if (size <= 0) return 0;
    request[size] = 0;
    int count = 0;
    for (char *word = request; word <= request + size && count < MAX_WORDS;
         word += strlen(word) + 1)
        words[count++] = word;
    words[count] = NULL;
    stream_count = (int)((control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    memcpy(streams, CMSG_DATA(&control.header), stream_count * sizeof(int));
    return 1;
}

static void limit(int resource, const char *bytes) {
    struct rlimit both;
    getrlimit(resource, &both);
    both.rlim_cur = strtoull(bytes, NULL, 10);
    /* Programs ask for more stack and fail if refused. The memory limit binds them all the same. */
    if (resource != RLIMIT_STACK) both.rlim_max = both.rlim_cur;
    setrlimit(resource, &both);
}

static void become_program(void) {
    for (int number = 0; number < stream_count; number++) dup2(streams[number], number);
    limit(RLIMIT_STACK, words[0]);
    limit(RLIMIT_FSIZE, words[1]);
    if (chdir(words[2]) == 0) execv(words[HEADER_WORDS], words + HEADER_WORDS);
    perror(words[HEADER_WORDS]);
    _exit(127);
}

static void send_text(const char *text) { send(0, text, strlen(text), 0); }

int main(void) {
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    send_text("ready");
    while (receive()) {
        pid_t child = vfork();
        if (child == 0) become_program();
        if (child < 0) return 1;
        for (int number = 0; number < stream_count; number++) close(streams[number]);

        int status = 0, flags = 0, any_status;
        long peak_kb = 0, cpu_us = 0;
        struct rusage used;
        for (pid_t ended; (ended = wait4(-1, &any_status, flags | __WALL, &used)) >= 0;) {
            if (ended == 0) {
                send_text("orphans");
                flags = 0;
                continue;
            }
            if (ended == child) status = any_status, flags = WNOHANG;
            if (used.ru_maxrss > peak_kb) peak_kb = used.ru_maxrss;
            cpu_us += (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000L;
            cpu_us += used.ru_utime.tv_usec + used.ru_stime.tv_usec;
        }
        char report[80];
        snprintf(report, sizeof report, "%d %ld %ld", status, peak_kb, cpu_us);
        send_text(report);
    }
    return 0;
}
