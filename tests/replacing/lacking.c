// Calls functions that anywarp lacks, twice each, and exits with its argument.
#include <stdio.h>
#include <stdlib.h>

int cublasXtCreate(void**), cublasLtCtxInit(void), cudnnGetBackdoor(void), nvmlUnitGetPsuInfo(void);

int main(int count, char** words) {
    void* handle = &handle;
    for (int round = 0; round < 2; round++)
        printf("%d %d %d %d ", cublasXtCreate(&handle), cublasLtCtxInit(), cudnnGetBackdoor(), nvmlUnitGetPsuInfo());
    return handle == &handle ? atoi(words[1]) : 99;
}
