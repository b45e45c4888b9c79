// Calls functions that anywarp lacks, twice each, and exits with its argument. None reads its own.
#include <stdio.h>
#include <stdlib.h>

int cublasXtSetCpuRoutine(void), cublasLtCtxInit(void), cudnnGetBackdoor(void), nvmlUnitGetPsuInfo(void);

int main(int count, char** words) {
    for (int round = 0; round < 2; round++)
        printf("%d %d %d %d ", cublasXtSetCpuRoutine(), cublasLtCtxInit(), cudnnGetBackdoor(), nvmlUnitGetPsuInfo());
    return atoi(words[1]);
}
