// Threads of one warp or block that wait for each other, in the ways that programs write it. None of
// these kernels ends if lanes run in lockstep, or warps one after another.
// nvcc: -arch=compute_80
// variant debug_build: cuda13 -G
#include "check.cuh"

constexpr int THREADS = 70;
constexpr unsigned ALL = ~0u;

enum Lock { BY_EXCHANGE, BY_SUM, BY_INCREMENT, BY_BIT, AFTER_LOOKING, WITH_BACKOFF };

template <Lock kind>
__device__ void acquire(unsigned* lock) {
    unsigned pause = 8;
    if (kind == BY_EXCHANGE) while (atomicExch(lock, 1)) {}
    if (kind == BY_SUM) while (atomicAdd(lock, 1) != 0) {}
    if (kind == BY_INCREMENT) while (atomicInc(lock, ALL) > 0) {}
    if (kind == BY_BIT) while (atomicOr(lock, 4) & 4) {}
    if (kind == AFTER_LOOKING) while (*(volatile unsigned*)lock || atomicCAS(lock, 0, 1)) {}
    if (kind == WITH_BACKOFF) while (atomicCAS(lock, 0, 1)) __nanosleep(pause = min(2 * pause, 256));
    __threadfence();
}

// words[0] is the lock. Each thread gets the sum, once all have added to it.
template <Lock kind>
__global__ void locked_sum(unsigned* words, int* out) {
    volatile unsigned* sum = words + 1;
    acquire<kind>(words);
    *sum = *sum + threadIdx.x;
    __threadfence();
    atomicExch(words, 0);
    __syncthreads();
    out[threadIdx.x] = *sum;
}

// Each thread spins on a word of its own, which the thread ahead of it in the queue clears.
__global__ void queue_lock(unsigned* words, int* out) {
    __shared__ volatile unsigned next[THREADS + 1], is_waiting[THREADS + 1];
    volatile unsigned* sum = words + 1;
    unsigned me = threadIdx.x + 1;
    next[me] = 0, is_waiting[me] = 1;
    __threadfence();
    if (unsigned ahead = atomicExch(words, me)) {
        next[ahead] = me;
        while (is_waiting[me]) {}
    }
    __threadfence();
    *sum = *sum + threadIdx.x;
    __threadfence();
    if (atomicCAS(words, me, 0) != me) {
        while (!next[me]) {}
        is_waiting[next[me]] = 0;
    }
    __syncthreads();
    out[threadIdx.x] = *sum;
}

struct Semaphore {
    unsigned* users;
    int capacity;
};

// The compiler cannot tell that the counter that is raised is the one that is lowered.
__global__ void semaphore(unsigned* words, int* out) {
    auto gate = (Semaphore*)(words + 2);
    if (threadIdx.x == 0) *gate = {words, 4};
    __syncthreads();
    while ((int)atomicAdd(gate->users, 1) >= gate->capacity) {
        atomicSub(gate->users, 1);
        // Without a pause, a GPU's warps keep the count too high between them.
        __nanosleep(1000 + 100 * threadIdx.x);
    }
    out[threadIdx.x] = atomicAdd(&words[1], 1) < gate->capacity;
    __threadfence();
    atomicSub(&words[1], 1);
    __threadfence();
    atomicSub(gate->users, 1);
}

enum Read { VOLATILE, ADDING_ZERO, IN_A_CALL, THROUGH_MEMORY };

__device__ __noinline__ unsigned peek(volatile unsigned* word) { return *word; }
__device__ __noinline__ void copy(volatile unsigned* word, int* to) { *to = *word; }

// A running total passes from the last thread to the first.
template <Read how>
__global__ void relay(unsigned* words, int* out) {
    unsigned me = threadIdx.x, got = me == THREADS - 1;
    while (!got) {
        if (how == THROUGH_MEMORY) copy(&words[me], &out[me]);
        got = how == VOLATILE      ? *(volatile unsigned*)&words[me]
              : how == ADDING_ZERO ? atomicAdd(&words[me], 0)
              : how == IN_A_CALL   ? peek(&words[me])
                                   : out[me];
    }
    if (me) atomicExch(&words[me - 1], got + me);
    out[me] = got;
}

// Between whole warps, a fence is enough to make an ordinary load see the news.
__global__ void relay_by_fences(unsigned* words, int* out) {
    unsigned warp = threadIdx.x / 32;
    while (warp < THREADS / 32 && !words[warp]) __threadfence();
    out[threadIdx.x] = words[warp];
    if (warp) atomicExch(&words[warp - 1], words[warp] + 5);
}

// The even thread of each pair produces ten numbers, one at a time, and the odd one sums them.
__global__ void ping_pong(unsigned*, int* out) {
    __shared__ volatile int slots[THREADS / 2];
    int me = threadIdx.x, sum = 0;
    slots[me / 2] = 0;
    __syncthreads();
    if (me % 2) {
        for (int i = 0; i < 10; i++) {
            while (!slots[me / 2]) {}
            sum += slots[me / 2];
            slots[me / 2] = 0;
        }
    } else {
        for (int i = 1; i <= 10; i++) {
            slots[me / 2] = i * (me + 1);
            while (slots[me / 2]) {}
        }
    }
    out[me] = sum;
}

// Each warp operation is reached from two branches. The volatile stores keep the branches apart.
__global__ void meet_from_two_branches(unsigned* words, int* out) {
    __shared__ int posted[THREADS];
    volatile unsigned* mine = words + threadIdx.x;
    unsigned me = threadIdx.x, members = me < 64 ? ALL : (1u << THREADS % 32) - 1;
    int total;
    if (me % 3) {
        *mine = 1;
        total = __shfl_xor_sync(members, me, 1) + __popc(__ballot_sync(members, true));
        total += __reduce_max_sync(members, me);
        total += __popc(__match_any_sync(members, 1));
        posted[me] = 2 * me;
        __syncwarp(members);
        total += posted[me ^ 1];
    } else {
        total = __shfl_xor_sync(members, me, 1);
        *mine = 2;
        total += __popc(__ballot_sync(members, false));
        total += __reduce_max_sync(members, 0u);
        total += __popc(__match_any_sync(members, 0));
        posted[me] = 2 * me;
        __syncwarp(members);
        total += posted[me ^ 1] + 1000;
    }
    out[me] = total;
}

int met(int me) {
    int first = me / 32 * 32, last = std::min(first + 32, THREADS) - 1, others = 0;
    for (int lane = first; lane <= last; lane++) others += lane % 3 != 0;
    int alike = me % 3 ? others : last + 1 - first - others;
    return 3 * (me ^ 1) + others + (last % 3 ? last : last - 1) + alike + (me % 3 ? 0 : 1000);
}

// Threads arrive at one barrier from different instructions and different rounds of a loop.
__global__ void barrier_in_ragged_loops(unsigned*, int* out) {
    __shared__ volatile int posted[THREADS];
    int me = threadIdx.x;
    for (int round = 0; round <= me % 4; round++) {
        posted[me] = 10 * me + round;
        if (me % 4 && round == me % 4) __barrier_sync(0);
    }
    if (me % 4 == 0) __barrier_sync(0);
    out[me] = posted[THREADS - 1 - me];
}

// One thread asks for its block, which stays inside for a while.
__global__ void semaphore_for_blocks(int* users, int* passed) {
    __shared__ int found;
    while (true) {
        if (threadIdx.x == 0) found = atomicAdd(users, 1);
        __syncthreads();
        if (found < 2) break;
        if (threadIdx.x == 0) atomicSub(users, 1), __nanosleep(1'000'000);
        __syncthreads();
    }
    for (long long start = clock64(); clock64() - start < 100'000;) {}
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(passed, 1), atomicSub(users, 1);
}

template <class Wanted>
void expect(const char* name, void (*kernel)(unsigned*, int*), Wanted wanted_of) {
    puts(name);
    fflush(stdout);
    Buffer<unsigned> words(THREADS);
    Buffer<int> out(THREADS);
    kernel<<<1, THREADS>>>(words, out);
    std::vector<int> wanted;
    for (int me = 0; me < THREADS; me++) wanted.push_back(wanted_of(me));
    EXPECT_EQUAL(out.read(), wanted);
}
#define EXPECT_OF(kernel, wanted) expect(#kernel, kernel, [](int me) { return wanted; })

int main() {
    constexpr int SUM = THREADS * (THREADS - 1) / 2;
    EXPECT_OF(locked_sum<BY_EXCHANGE>, SUM);
    EXPECT_OF(locked_sum<BY_BIT>, SUM);
    EXPECT_OF(locked_sum<AFTER_LOOKING>, SUM);
    EXPECT_OF(locked_sum<WITH_BACKOFF>, SUM);
    EXPECT_OF(queue_lock, SUM);
    EXPECT_OF(relay<VOLATILE>, 1 + SUM - me * (me + 1) / 2);
    EXPECT_OF(relay<ADDING_ZERO>, 1 + SUM - me * (me + 1) / 2);
    EXPECT_OF(relay<IN_A_CALL>, 1 + SUM - me * (me + 1) / 2);
    EXPECT_OF(relay<THROUGH_MEMORY>, 1 + SUM - me * (me + 1) / 2);
    EXPECT_OF(semaphore, 1);
    EXPECT_OF(ping_pong, me % 2 * 55 * me);
    EXPECT_OF(meet_from_two_branches, met(me));
    EXPECT_OF(barrier_in_ragged_loops, 10 * (THREADS - 1 - me) + (THREADS - 1 - me) % 4);
    EXPECT_OF(locked_sum<BY_SUM>, SUM);
    EXPECT_OF(locked_sum<BY_INCREMENT>, SUM);
    EXPECT_OF(relay_by_fences, 5 * (THREADS / 32 - me / 32));

    Buffer<int> counts(2);
    semaphore_for_blocks<<<200, 256>>>(counts, counts + 1);
    EXPECT_EQUAL(counts.read(), (std::vector<int>{0, 200}));
}
