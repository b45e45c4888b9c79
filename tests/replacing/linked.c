// Prints the major version of the cuBLAS that it is linked to, and its own arguments.
#include <stdio.h>

int cublasGetProperty(int which, int* major);

int main(int count, char** words) {
    int major = 0, status = cublasGetProperty(0, &major);
    printf("%d", major);
    for (int at = 1; at < count; at++) printf("[%s]", words[at]);
    return status;
}
