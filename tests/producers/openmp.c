// GCC's OpenMP offload. Its runtime calls through pointers, waits at named barriers in called
// functions, and has all 32 lanes of a warp do one thread's work in lockstep.
#include <omp.h>
#include <stdio.h>

#pragma omp declare target
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
#pragma omp end declare target

int main(void) {
    int on_device = 0, squares[1000], count = 0, tasks = 0;
    long sum = 0;
    double halves = 0;

#pragma omp target map(from : on_device)
    on_device = !omp_is_initial_device();

#pragma omp target parallel for schedule(dynamic, 7) map(from : squares)
    for (int i = 0; i < 1000; i++) squares[i] = i * i;

#pragma omp target teams distribute parallel for map(to : squares) reduction(+ : sum)
    for (int i = 0; i < 1000; i++) sum += squares[i];

#pragma omp target teams distribute parallel for simd reduction(+ : halves)
    for (int i = 0; i < 1000; i++) halves += 0.5 * i;

#pragma omp target parallel for map(tofrom : count)
    for (int i = 0; i < 12; i++) {
        int number = fibonacci(i);
#pragma omp critical
        count += number;
    }

#pragma omp target parallel map(tofrom : tasks)
#pragma omp single
    {
        for (int i = 1; i <= 10; i++) {
#pragma omp task
#pragma omp atomic
            tasks += i;
        }
#pragma omp taskwait
        printf("tasks %d\n", tasks);
    }
    printf("device %d, sum %ld, halves %.0f, count %d\n", on_device, sum, halves, count);
}
