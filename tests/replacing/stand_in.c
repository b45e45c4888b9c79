// Plays NVIDIA's cuBLAS, of a release 99, or with -DNEIGHBOUR some library that is not replaced.
#ifdef NEIGHBOUR
int neighbour(int which, int* answer) { return *answer = 7, 0; }
#else
int cublasGetProperty(int which, int* major) { return *major = 99, 0; }
#endif
