// Runs a command, and prints the CPU seconds of all its processes and the peak bytes of the largest.
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>

int main(int, char** arguments, char** environment) {
    // The compiler is no child of the program's, so it would not be counted with that.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t command;
    int status;
    if (posix_spawnp(&command, arguments[1], nullptr, nullptr, arguments + 1, environment) != 0) return 1;
    if (waitpid(command, &status, 0) != command || status != 0) return 1;
    while (waitpid(-1, nullptr, __WALL) > 0) {}

    rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
    printf("%g %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024);
}
