// Samples textures of every kind at seeded coordinates, and prints one line for each sample:
// the case, the sample's number, and the bits of the four results.
//
// `answers.txt.zst` is what this prints on NVIDIA's hardware: see docs/instruction-tests.md.
#include <cuda_fp16.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "../programs/check.cuh"

enum Geometry { LINEAR, PITCHED, ONE, TWO, THREE, ONE_LAYERED, TWO_LAYERED, CUBE, CUBE_LAYERED };
enum Lookup { BASE, LEVEL, GRADIENT, GATHER, WHOLE, OFFSET, HALVES, DEPTH, QUERY, SURFACE_QUERY };

struct Case {
    std::string name;
    Geometry geometry;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
    cudaTextureDesc texture = {};
    Lookup lookup = BASE;
    int levels = 0;
    size_t width = 0;
    // Some coordinates and texels are infinite, huge, subnormal or not numbers.
    bool odd_coordinates = false, odd_texels = false;
    // Texels have either sign and many sizes, or gradients do.
    bool wide_texels = false, stretched = false;
    // Each channel is one at a corner of the footprint, so that the results are the weights.
    bool shows_weights = false;

    Case(std::string name, Geometry geometry) : name(name), geometry(geometry) {
        address(cudaAddressModeClamp);
        for (int i = 0; i < 4; i++) texture.borderColor[i] = 0.25f * (i + 1);
        texture.borderColor[0] = 0.3f;
    }
    Case& address(int mode) {
        std::fill_n(texture.addressMode, 3, cudaTextureAddressMode(mode));
        return *this;
    }
    template <class T> Case& of() { return format = cudaCreateChannelDesc<T>(), *this; }
    Case& of_halves() { return format = cudaCreateChannelDescHalf2(), *this; }
    Case& by(Lookup how) { return lookup = how, *this; }
    Case& weights() { return shows_weights = true, *this; }
    Case& with_odd_coordinates() { return odd_coordinates = true, *this; }
    Case& with_odd_texels() { return odd_texels = true, *this; }
    Case& with_wide_texels() { return wide_texels = true, *this; }
    Case& with_long_gradients() { return stretched = true, by(GRADIENT); }
    Case& seamless() { return texture.seamlessCubemap = 1, *this; }
    Case& anisotropic(int most) { return texture.maxAnisotropy = most, *this; }
    Case& unoptimized() { return texture.disableTrilinearOptimization = 1, *this; }
    Case& normalized(bool is = true) { return texture.normalizedCoords = is, *this; }
    Case& unit() { return texture.readMode = cudaReadModeNormalizedFloat, *this; }
    Case& srgb() { return texture.sRGB = 1, *this; }
    Case& wide(size_t texels) { return width = texels, *this; }
    Case& linear(bool is = true) { return texture.filterMode = cudaTextureFilterMode(is), *this; }
    Case& mipmapped(bool blends, float bias = 0, float low = 0, float high = 9) {
        levels = 4;
        texture.mipmapFilterMode = cudaTextureFilterMode(blends);
        texture.mipmapLevelBias = bias;
        texture.minMipmapLevelClamp = low;
        texture.maxMipmapLevelClamp = high;
        return normalized().by(LEVEL);
    }
};

struct Sample {
    float x, y, z, level;
    int layer;
    float4 dx, dy;
};

template <Lookup lookup, Geometry geometry>
__device__ float4 look_up(cudaTextureObject_t t, const Sample& s) {
    using V = float4;
    float2 dx = {s.dx.x, s.dx.y}, dy = {s.dy.x, s.dy.y};
    V r = {};
    if (lookup == BASE) switch (geometry) {
        case LINEAR: return tex1Dfetch<V>(t, int(s.x));
        case ONE: return tex1D<V>(t, s.x);
        case TWO: return tex2D<V>(t, s.x, s.y);
        case THREE: return tex3D<V>(t, s.x, s.y, s.z);
        case ONE_LAYERED: return tex1DLayered<V>(t, s.x, s.layer);
        case TWO_LAYERED: return tex2DLayered<V>(t, s.x, s.y, s.layer);
        case CUBE: return texCubemap<V>(t, s.x, s.y, s.z);
        default: return texCubemapLayered<V>(t, s.x, s.y, s.z, s.layer);
    }
    if (lookup == LEVEL) switch (geometry) {
        case ONE: return tex1DLod<V>(t, s.x, s.level);
        case TWO: return tex2DLod<V>(t, s.x, s.y, s.level);
        case THREE: return tex3DLod<V>(t, s.x, s.y, s.z, s.level);
        case TWO_LAYERED: return tex2DLayeredLod<V>(t, s.x, s.y, s.layer, s.level);
        default: return texCubemapLod<V>(t, s.x, s.y, s.z, s.level);
    }
    if (lookup == GRADIENT) switch (geometry) {
        case ONE: return tex1DGrad<V>(t, s.x, dx.x, dy.x);
        case TWO: return tex2DGrad<V>(t, s.x, s.y, dx, dy);
        case THREE: return tex3DGrad<V>(t, s.x, s.y, s.z, s.dx, s.dy);
        default: return texCubemapGrad<V>(t, s.x, s.y, s.z, s.dx, s.dy);
    }
    if (lookup == GATHER && geometry == TWO) return tex2Dgather<V>(t, s.x, s.y, 1);
    if (lookup == GATHER && geometry == TWO_LAYERED)
        asm("tld4.b.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], {1, -2};"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w) : "l"(t), "r"(s.layer), "f"(s.x), "f"(s.y));
    if (lookup == GATHER && geometry == CUBE)
        asm("tld4.a.cube.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w) : "l"(t), "f"(s.x), "f"(s.y), "f"(s.z));
    if (lookup == WHOLE)
        asm("tex.2d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w) : "l"(t), "r"(int(s.x)), "r"(int(s.y)));
    if (lookup == OFFSET)
        asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], {-3, 2};"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w) : "l"(t), "f"(s.x), "f"(s.y));
    if (lookup == HALVES)
        asm("{ .reg .b32 a, b; tex.2d.v2.f16x2.f32 {a, b}, [%2, {%3, %4}]; mov.b32 %0, a; mov.b32 %1, b; }"
            : "=f"(r.x), "=f"(r.y) : "l"(t), "f"(s.x), "f"(s.y));
    if (lookup == DEPTH)
        asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], {1, 0}, %7;"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w) : "l"(t), "f"(s.x), "f"(s.y), "f"(s.level / 4));
    if (lookup == QUERY) {
        asm("txq.width.b32 %0, [%3]; txq.height.b32 %1, [%3]; txq.depth.b32 %2, [%3];"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z) : "l"(t));
        if (s.layer >= 0)
            asm("txq.level.width.b32 %0, [%3], %4; txq.level.height.b32 %1, [%3], %4; txq.level.depth.b32 %2, [%3], %4;"
                : "=f"(r.x), "=f"(r.y), "=f"(r.z) : "l"(t), "r"(2 * s.layer));
    }
    if (lookup == SURFACE_QUERY) {
        asm("suq.width.b32 %0, [%3]; suq.height.b32 %1, [%3]; suq.depth.b32 %2, [%3];"
            : "=f"(r.x), "=f"(r.y), "=f"(r.z) : "l"(t));
    }
    return r;
}

template <Lookup lookup, Geometry geometry>
__global__ void sample(cudaTextureObject_t texture, const Sample* samples, float4* results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = look_up<lookup, geometry>(texture, samples[i]);
}

auto kernel_for(Lookup lookup, Geometry geometry) {
    if (geometry == PITCHED || lookup >= QUERY) geometry = TWO;
#define KERNEL(L, G) if (lookup == L && geometry == G) return sample<L, G>
    KERNEL(BASE, LINEAR); KERNEL(BASE, ONE); KERNEL(BASE, TWO); KERNEL(BASE, THREE);
    KERNEL(BASE, ONE_LAYERED); KERNEL(BASE, TWO_LAYERED); KERNEL(BASE, CUBE); KERNEL(BASE, CUBE_LAYERED);
    KERNEL(LEVEL, ONE); KERNEL(LEVEL, TWO); KERNEL(LEVEL, THREE); KERNEL(LEVEL, TWO_LAYERED);
    KERNEL(LEVEL, CUBE); KERNEL(GRADIENT, ONE); KERNEL(GRADIENT, TWO); KERNEL(GRADIENT, THREE);
    KERNEL(GRADIENT, CUBE); KERNEL(GATHER, TWO); KERNEL(WHOLE, TWO); KERNEL(OFFSET, TWO);
    KERNEL(HALVES, TWO); KERNEL(GATHER, TWO_LAYERED); KERNEL(GATHER, CUBE); KERNEL(DEPTH, TWO);
    KERNEL(SURFACE_QUERY, TWO);
    return sample<QUERY, TWO>;
}

uint32_t mix(uint32_t n) {
    n = (n ^ n >> 15) * 0x2c1b3c6du + 1;
    n = (n ^ n >> 12) * 0x297a2d39u;
    return n ^ n >> 15;
}

float odd_number(uint32_t choice) {
    const float numbers[] = {NAN, INFINITY, -INFINITY, 3e38f, -1e10f, 5e6f, 1e-40f, -1e-40f, -0.0f};
    return numbers[choice % std::size(numbers)];
}

size_t texel_bytes(const cudaChannelFormatDesc& f) { return (f.x + f.y + f.z + f.w) / 8; }

std::vector<char> texels(const Case& c, cudaExtent size, int level) {
    size_t width = size.width, height = std::max<size_t>(size.height, 1), bytes = c.format.x / 8;
    size_t channels = texel_bytes(c.format) / bytes;
    std::vector<char> data(width * height * std::max<size_t>(size.depth, 1) * channels * bytes);
    for (size_t i = 0; i < data.size() / bytes; i++) {
        size_t x = i / channels % width, y = i / channels / width % height, z = i / channels / width / height;
        uint32_t bits = mix(i + 100000 * level);
        float value = (bits >> 8) / 16777216.0f;
        if (c.shows_weights) value = i % 4 == (c.levels ? level : x % 2 + 2 * (y % 2)) && (c.levels || z % 2 == 0);
        if (c.wide_texels) value = ldexpf(value - 0.5f, int(mix(bits) % 20) - 10);
        if (c.odd_texels && bits % 4 == 0) value = odd_number(bits / 4);
        if (c.format.f == cudaChannelFormatKindFloat)
            bits = bytes == 2 ? __half_raw(__half(value)).x : reinterpret_cast<uint32_t&>(value);
        memcpy(&data[i * bytes], &bits, bytes);
    }
    return data;
}

void upload(const Case& c, cudaArray_t array, int level) {
    cudaExtent size;
    CHECK(cudaArrayGetInfo(nullptr, &size, nullptr, array));
    std::vector<char> data = texels(c, size, level);
    cudaMemcpy3DParms copy = {};
    copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
    copy.srcPtr = {data.data(), size.width * texel_bytes(c.format), size.width, copy.extent.height};
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
}

cudaResourceDesc make_resource(const Case& c, cudaExtent size) {
    cudaResourceDesc resource = {};
    unsigned flags = c.lookup == GATHER && c.geometry == TWO ? cudaArrayTextureGather : 0;
    if (c.lookup == SURFACE_QUERY) flags |= cudaArraySurfaceLoadStore;
    if (c.geometry >= CUBE) flags |= cudaArrayCubemap;
    if (c.geometry >= ONE_LAYERED && c.geometry != CUBE) flags |= cudaArrayLayered;
    if (c.geometry <= PITCHED) {
        std::vector<char> data = texels(c, size, 0);
        size_t row = size.width * texel_bytes(c.format), pitch;
        void* memory;
        CHECK(cudaMallocPitch(&memory, &pitch, row, data.size() / row));
        CHECK(cudaMemcpy2D(memory, pitch, data.data(), row, row, data.size() / row, cudaMemcpyHostToDevice));
        resource.resType = c.geometry == LINEAR ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
        if (c.geometry == LINEAR) resource.res.linear = {memory, c.format, row};
        else resource.res.pitch2D = {memory, c.format, size.width, size.height, pitch};
    } else if (c.levels) {
        resource.resType = cudaResourceTypeMipmappedArray;
        CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &c.format, size, c.levels, flags));
        for (int level = 0; level < c.levels; level++) {
            cudaArray_t array;
            CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
            upload(c, array, level);
        }
    } else {
        CHECK(cudaMalloc3DArray(&resource.res.array.array, &c.format, size, flags));
        upload(c, resource.res.array.array, 0);
    }
    return resource;
}

void run(const Case& c, int count) {
    const cudaExtent sizes[] = {{13, 0, 0}, {13, 10, 0}, {13, 0, 0}, {13, 10, 0}, {13, 10, 9},
                                {13, 0, 3}, {13, 10, 3}, {10, 10, 6}, {10, 10, 18}};
    cudaExtent size = sizes[c.geometry];
    if (c.width) size.width = c.width;
    cudaResourceDesc resource = make_resource(c, size);
    cudaTextureObject_t texture;
    if (c.lookup == SURFACE_QUERY) CHECK(cudaCreateSurfaceObject(&texture, &resource));
    else CHECK(cudaCreateTextureObject(&texture, &resource, &c.texture, nullptr));

    std::vector<Sample> samples(count);
    for (int i = 0; i < count; i++) {
        auto between = [&, n = 16 * i](float low, float high) mutable {
            return float(low + (high - low) * (mix(n++) / 4294967296.0));
        };
        // Mostly inside the texture, and a quarter of them exactly on or between texels.
        auto coordinate = [&](size_t extent) {
            if (c.geometry >= CUBE) return i % 4 ? between(-2, 2) : roundf(between(-4, 4)) + 0.5f;
            float texel = (i % 3 ? between(0, 1) : between(-1.5f, 2.5f)) * std::max<size_t>(extent, 1);
            if (i % 4 == 0) texel = roundf(2 * texel) / 2;
            return c.texture.normalizedCoords ? texel / std::max<size_t>(extent, 1) : texel;
        };
        auto slope = [&] {
            float most = c.stretched ? ldexpf(3, -int(between(0, 6))) : .3f;
            return float4{between(-most, most), between(-most, most), between(-most, most)};
        };
        samples[i] = {coordinate(size.width), coordinate(size.height), coordinate(size.depth),
                      between(-1, 4.5f), i % 5 - 1, slope(), slope()};
        if (c.odd_coordinates) (c.levels ? samples[i].level : samples[i].x) = odd_number(i);
    }
    Buffer<Sample> inputs(samples);
    Buffer<float4> outputs(count);
    kernel_for(c.lookup, c.geometry)<<<count / 32, 32>>>(texture, inputs, outputs);
    std::vector<float4> results = outputs.read();
    for (int i = 0; i < (c.lookup == QUERY ? 5 : c.lookup == SURFACE_QUERY ? 1 : count); i++) {
        uint32_t bits[4];
        memcpy(bits, &results[i], sizeof bits);
        printf("%s %d %x %x %x %x\n", c.name.c_str(), i, bits[0], bits[1], bits[2], bits[3]);
    }
    CHECK(c.lookup == SURFACE_QUERY ? cudaDestroySurfaceObject(texture) : cudaDestroyTextureObject(texture));
}

int main(int argc, char** argv) {
    std::vector<Case> cases;
    auto add = [&](std::string name, Geometry geometry) -> Case& { return cases.emplace_back(name, geometry); };
    const std::string geometries[] = {"linear", "pitched", "1d", "2d", "3d", "a1d", "a2d", "cube", "acube"};
    const std::string modes[] = {"wrap", "clamp", "mirror", "border"};
    for (int filters : {0, 1}) {
        std::string filter = filters ? ".linear" : ".point";
        for (int g = filters; g <= CUBE_LAYERED; g++)
            add(geometries[g] + filter, Geometry(g)).linear(filters).normalized(g >= CUBE);
        for (int mode = 0; mode < 4; mode++) {
            add("2d." + modes[mode] + filter, TWO).address(mode).linear(filters);
            add("2d.normalized." + modes[mode] + filter, TWO).address(mode).normalized().linear(filters);
            add("3d.normalized." + modes[mode] + filter, THREE).address(mode).normalized().linear(filters);
        }
        for (int mode = 0; mode < 4; mode++) {
            for (bool normalized : {false, true}) {
                add("odd." + modes[mode] + (normalized ? ".normalized" : "") + filter, TWO)
                    .of<float>().with_odd_coordinates().address(mode).normalized(normalized).linear(filters);
            }
        }
        add("odd.level" + filter, TWO).weights().mipmapped(filters).with_odd_coordinates();
        add("odd.texels" + filter, TWO).with_odd_texels().linear(filters);
        add("odd.halves" + filter, TWO).of_halves().with_odd_texels().linear(filters);
        add("level.unoptimized" + filter, TWO).weights().mipmapped(filters).unoptimized();
        add("gradient.unoptimized" + filter, TWO).weights().mipmapped(filters).by(GRADIENT).unoptimized();
        add("1d.border" + filter, ONE).address(cudaAddressModeBorder).linear(filters);
        add("cube.wrap" + filter, CUBE).address(cudaAddressModeWrap).normalized().linear(filters);
        add("cube.unnormalized" + filter, CUBE).linear(filters);
        add("a1d.border" + filter, ONE_LAYERED).address(cudaAddressModeBorder).linear(filters);
        add("unorm8" + filter, TWO).of<uchar4>().unit().linear(filters);
        add("unorm8.border" + filter, TWO).of<uchar2>().unit().address(cudaAddressModeBorder).linear(filters);
        add("snorm8" + filter, TWO).of<char2>().unit().linear(filters);
        add("unorm16" + filter, TWO).of<ushort4>().unit().linear(filters);
        add("snorm16" + filter, TWO).of<short>().unit().linear(filters);
        add("srgb" + filter, TWO).of<uchar4>().unit().srgb().linear(filters);
        add("half" + filter, TWO).of_halves().linear(filters);
        add("float" + filter, TWO).of<float>().linear(filters);
        add("offset" + filter, TWO).by(OFFSET).linear(filters);
        add("whole" + filter, TWO).by(WHOLE).linear(filters);
        add("gather" + filter, TWO).by(GATHER).linear(filters);
        for (Geometry g : {ONE, TWO, THREE, TWO_LAYERED, CUBE})
            add("level." + geometries[g] + filter, g).linear(filters).mipmapped(filters);
        add("level.weights" + filter, TWO).weights().mipmapped(filters);
        add("level.limits" + filter, TWO).weights().mipmapped(filters, 0.3f, 0.7f, 2.2f);
        add("level.base" + filter, TWO).weights().mipmapped(filters, 1.3f, 0.2f, 2.2f).by(BASE);
        for (Geometry g : {ONE, TWO, THREE, CUBE}) {
            add("gradient." + geometries[g] + filter, g).weights().mipmapped(filters).by(GRADIENT);
            add("anisotropic." + geometries[g] + filter, g)
                .linear(filters).mipmapped(filters).anisotropic(16).with_long_gradients();
        }
        auto anisotropic = [&](std::string name, int most = 16) -> Case& {
            return add("anisotropic." + name + filter, TWO)
                .linear(filters).mipmapped(true, -0.6f).anisotropic(most).with_long_gradients();
        };
        for (int most : {2, 5, 6, 8, 10, 14}) anisotropic(std::to_string(most), most);
        for (int mode = 0; mode < 4; mode++) anisotropic(modes[mode]).address(mode).unoptimized();
        anisotropic("level", 4).by(LEVEL);
        anisotropic("wide").with_wide_texels();
        anisotropic("odd").with_odd_texels();
        anisotropic("half").of_halves().with_wide_texels();
        anisotropic("unorm8").of<uchar4>().unit();
        anisotropic("snorm8").of<char4>().unit();
        anisotropic("srgb").of<uchar4>().unit().srgb();
        add("gradient.wide" + filter, TWO).wide(3001).weights().mipmapped(filters, -7).by(GRADIENT);
        add("level.unnormalized" + filter, TWO).linear(filters).mipmapped(filters).normalized(false).address(0);
        add("wide.3d" + filter, THREE).with_wide_texels().linear(filters).mipmapped(true);
        add("odd.3d" + filter, THREE).with_odd_texels().linear(filters).mipmapped(true);
        add("half.border" + filter, TWO).of_halves().address(cudaAddressModeBorder).linear(filters);
        add("srgb.border" + filter, TWO).of<uchar2>().unit().srgb().address(cudaAddressModeBorder).linear(filters);
        add("whole.snorm8" + filter, TWO).of<char4>().unit().by(WHOLE).linear(filters);
        add("whole.odd" + filter, TWO).with_odd_texels().by(WHOLE).linear(filters);
        add("gather.snorm8" + filter, TWO).of<char4>().unit().by(GATHER).linear(filters);
        add("gather.odd" + filter, TWO).with_odd_texels().by(GATHER).linear(filters);
    }
    for (Geometry g : {ONE, TWO, THREE}) add("weights." + geometries[g], g).weights().linear();
    add("weights.normalized", ONE).weights().linear().normalized().address(cudaAddressModeWrap);
    for (int width : {1000, 5000, 12000, 30000, 100000})
        add("weights.wide." + std::to_string(width), ONE).wide(width).weights().linear().normalized();
    add("level.wide", TWO).wide(30001).linear().mipmapped(true);
    add("level.negative", TWO).weights().mipmapped(true, 1.4f);
    add("level.crossed", TWO).weights().mipmapped(true, 0, 2.2f, 0.7f);
    add("cube.seamless.point", CUBE).normalized().seamless();
    add("level.anisotropic.point", TWO).mipmapped(false).anisotropic(16);
    add("u8", TWO).of<unsigned char>();
    add("s8", TWO).of<char4>();
    add("u16.border", TWO).of<ushort2>().address(cudaAddressModeBorder);
    add("s32.border", TWO).of<int4>().address(cudaAddressModeBorder);
    add("snorm8.border", TWO).of<char4>().unit().address(cudaAddressModeBorder);
    add("s16", TWO).of<short4>();
    add("s32", TWO).of<int2>();
    add("u32", PITCHED).of<uint4>();
    add("linear.unorm8", LINEAR).of<uchar2>().unit();
    add("linear.u32", LINEAR).of<unsigned>();
    add("whole.border", TWO).by(WHOLE).address(cudaAddressModeBorder);
    add("whole.normalized", TWO).by(WHOLE).normalized().address(cudaAddressModeWrap);
    add("gather.unorm8", TWO).of<uchar2>().unit().by(GATHER).address(cudaAddressModeBorder);
    add("gather.a2d", TWO_LAYERED).by(GATHER);
    add("gather.cube", CUBE).normalized().by(GATHER);
    add("depth", TWO).of<float>().by(DEPTH);
    add("halves", TWO).by(HALVES);
    add("s16.anisotropic", TWO).of<short4>().mipmapped(false).anisotropic(16).with_long_gradients();
    add("u32.anisotropic", TWO).of<uint4>().mipmapped(false).anisotropic(16).with_long_gradients();
    for (int g = LINEAR; g <= CUBE_LAYERED; g++) {
        add("query." + geometries[g], Geometry(g)).normalized(g >= CUBE).by(QUERY);
        if (g < ONE) continue;
        add("query.levels." + geometries[g], Geometry(g)).mipmapped(false).by(QUERY);
        add("query.surface." + geometries[g], Geometry(g)).by(SURFACE_QUERY);
    }
    for (const Case& c : cases) run(c, argc > 1 ? atoi(argv[1]) : 64);
}
