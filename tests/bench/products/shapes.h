// The products that are timed. A name such as `f32:NT:64x32x16x100` says the type, the two
// transpositions, m, n and k, and perhaps the number of batches. With one transposition, as in
// `f32:T:64x32`, it is a GEMV with a matrix of that size.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

enum Type { F32, F64, F16, BF16, I8, C32, C64 };
inline const char* const TYPE_NAMES[] = {"f32", "f64", "f16", "bf16", "i8", "c32", "c64"};

struct Shape {
    std::string name;
    Type type;
    bool is_gemv, turns_a, turns_b;
    int m, n, k, batches;

    int lda() const { return turns_a ? k : m; }
    int ldb() const { return turns_b ? n : k; }
    long a_count() const { return long(m) * k; }
    long b_count() const { return long(k) * n; }
    long c_count() const { return long(m) * n; }
    double operations() const { return (type >= C32 ? 8.0 : 2.0) * m * n * k * batches; }

    static std::optional<Shape> named(const std::string& name) {
        char type[5], turns[3];
        int m, n, k, batches = 1;
        int fields = sscanf(name.c_str(), "%4[^:]:%2[NT]:%dx%dx%dx%d", type, turns, &m, &n, &k, &batches);
        if (fields < 4 || (fields == 4) != (turns[1] == 0)) return {};
        bool turns_a = turns[0] == 'T';
        for (int index = F32; index <= C64; index++) {
            if (TYPE_NAMES[index] != std::string(type)) continue;
            if (fields == 4)
                return Shape{name, Type(index), true, turns_a, false, turns_a ? n : m, 1, turns_a ? m : n, 1};
            return Shape{name, Type(index), false, turns_a, turns[1] == 'T', m, n, k, batches};
        }
        return {};
    }
};

struct Family {
    const char* name;
    std::vector<const char*> sizes;
};

inline const Family FAMILIES[] = {
    {"tiny", {"NN:8x8x8", "NN:16x16x16", "NN:32x32x32", "TN:16x16x16", "N:8x8", "T:8x8", "N:64x64", "T:64x64"}},
    {"square",
     {"NN:64x64x64", "NN:100x100x100", "NN:128x128x128", "NN:256x256x256", "NN:512x512x512", "NN:1000x1000x1000",
      "NN:2048x2048x2048", "NN:4096x4096x4096"}},
    {"transposed",
     {"TN:64x64x64", "NT:64x64x64", "TN:256x256x256", "NT:256x256x256", "TT:256x256x256", "TN:1024x1024x1024",
      "NT:1024x1024x1024", "TT:1024x1024x1024"}},
    {"skinny",
     {"NN:4096x8x4096", "TN:4096x8x4096", "NN:8x4096x4096", "NT:8x4096x4096", "NN:4096x4096x8", "TN:1536x16x576",
      "NN:1024x32x1024", "TN:2048x64x2048", "NN:32x1024x1024", "TN:64x64x4096", "NN:3136x64x576", "NT:576x64x3136"}},
    {"batched",
     {"NN:8x8x8x1000", "TN:8x8x8x1000", "NN:16x16x16x500", "NN:32x32x32x200", "NT:64x64x64x64", "TN:128x128x64x24",
      "NN:64x128x128x24", "TN:512x1x64x32", "NN:256x256x256x8"}},
    {"gemv",
     {"N:256x256", "T:256x256", "N:1024x1024", "T:1024x1024", "N:4096x4096", "T:4096x4096", "N:64x4096", "T:64x4096"}},
};
