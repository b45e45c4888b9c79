// `opener FILE FUNCTION` prints what that function answers. This is built as a library, so that
// `dlopen` has to know its caller to search the right RUNPATH.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** words) {
    void* library = dlopen(words[1], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    int (*function)(int, int*) = dlsym(library, words[2]);
    int answer = 0, status = function(0, &answer);
    printf("%d", answer);
    return status || dlerror() || dlclose(library);
}
