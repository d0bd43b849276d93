/* Preloaded into a process, it interrupts every write to a stored file half-way: DISK_FAULT is "kill" or "full". */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *bytes, size_t count) {
    char link[32], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/miopen-cl/programs/"))
        return syscall(SYS_write, file, bytes, count);
    syscall(SYS_write, file, bytes, count / 2);
    if (!strcmp(getenv("DISK_FAULT"), "kill")) raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}
