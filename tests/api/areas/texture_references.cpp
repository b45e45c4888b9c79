// The texture and surface references of programs from before CUDA 12.
#include "../support/arrays.h"

const char PTX[] = R"(
.version 8.0
.target sm_75
.address_size 64
.global .texref image;
.global .surfref canvas;

.visible .entry sample(.param .u64 out, .param .f32 x, .param .f32 y) {
    .reg .f32 %f<6>;
    .reg .b64 %p;
    ld.param.f32 %f4, [x];
    ld.param.f32 %f5, [y];
    tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [image, {%f4, %f5}];
    ld.param.u64 %p, [out];
    st.f32 [%p], %f0;
    ret;
}

.visible .entry fetch(.param .u64 out, .param .u32 index) {
    .reg .f32 %f<4>;
    .reg .b32 %i;
    .reg .b64 %p;
    ld.param.u32 %i, [index];
    tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [image, {%i}];
    ld.param.u64 %p, [out];
    st.f32 [%p], %f0;
    ret;
}

.visible .entry paint(.param .b32 value) {
    .reg .b32 %r<2>;
    ld.param.b32 %r0, [value];
    mov.b32 %r1, 4;
    sust.b.1d.b32.trap [canvas, {%r1}], {%r0};
    ret;
})";

struct Program {
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, PTX));
    CUtexref image = GET(CUtexref, cuModuleGetTexRef(&out, module, "image"));

    template <class... Coordinates>
    float read(const char* kernel, Coordinates... coordinates) {
        CUdeviceptr texel = allocate(4);
        OK(launch(function_in(module, kernel), {}, nullptr, texel, coordinates...));
        return download<float>(texel, 1)[0];
    }
};

TEST(a_reference_to_an_array_follows_its_settings) {
    Program program;
    CUtexref image = program.image;
    CUarray array = fill_counting(new_array(shape_of(4, 2)));
    OK(cuTexRefSetArray(image, array, CU_TRSA_OVERRIDE_FORMAT));
    CHECK(GET(CUarray, cuTexRefGetArray(&out, image)) == array);
    EQUAL(program.read("sample", 1.5f, 1.5f), 5);
    OK(cuTexRefSetFilterMode(image, CU_TR_FILTER_MODE_LINEAR));
    EQUAL(program.read("sample", 2.0f, 1.5f), 5.5);

    float border[4] = {9, 8, 7, 6}, read_back[4];
    OK(cuTexRefSetAddressMode(image, 1, CU_TR_ADDRESS_MODE_BORDER));
    OK(cuTexRefSetBorderColor(image, border));
    OK(cuTexRefSetFlags(image, CU_TRSF_NORMALIZED_COORDINATES));
    EQUAL(program.read("sample", 0.5f, 3.0f), 9);
    EQUAL(GET(CUfilter_mode, cuTexRefGetFilterMode(&out, image)), CU_TR_FILTER_MODE_LINEAR);
    EQUAL(GET(CUaddress_mode, cuTexRefGetAddressMode(&out, image, 1)), CU_TR_ADDRESS_MODE_BORDER);
    EQUAL(GET(unsigned, cuTexRefGetFlags(&out, image)), CU_TRSF_NORMALIZED_COORDINATES);
    OK(cuTexRefGetBorderColor(read_back, image));
    EQUAL(read_back[3], 6);

    CUdeviceptr address;
    REFUSED(INVALID_VALUE, cuTexRefGetAddress(&address, image));
    REFUSED(INVALID_VALUE, cuTexRefSetAddressMode(image, 3, CU_TR_ADDRESS_MODE_WRAP));
    REFUSED(INVALID_VALUE, cuTexRefSetFormat(image, CU_AD_FORMAT_FLOAT, 3));
    REFUSED(NOT_FOUND, cuModuleGetTexRef(&image, program.module, "missing"));
}

TEST(a_reference_is_bound_to_linear_memory) {
    Program program;
    CUtexref image = program.image;
    Floats values(256);
    values[129] = 7;
    CUdeviceptr memory = upload(values);
    OK(cuTexRefSetFormat(image, CU_AD_FORMAT_FLOAT, 1));
    EQUAL(GET(size_t, cuTexRefSetAddress(&out, image, memory + 8, 1000)), 8);
    EQUAL(GET(CUdeviceptr, cuTexRefGetAddress(&out, image)), memory);
    EQUAL(program.read("fetch", 129), 7);
    int channels;
    EQUAL(GET(CUarray_format, cuTexRefGetFormat(&out, &channels, image)), CU_AD_FORMAT_FLOAT);

    CUDA_ARRAY_DESCRIPTOR shape = {2, 2, CU_AD_FORMAT_FLOAT, 1};
    OK(cuTexRefSetAddress2D(image, &shape, memory, 512));
    EQUAL(program.read("sample", 1.5f, 1.5f), 7);
    CUarray array;
    REFUSED(INVALID_VALUE, cuTexRefGetArray(&array, image));
    REFUSED(INVALID_VALUE, cuTexRefSetAddress2D(image, &shape, memory + 4, 512));
}

TEST(a_reference_keeps_its_settings_for_mipmaps) {
    CUtexref reference = GET(CUtexref, cuTexRefCreate(&out));
    CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(4, 4);
    CUmipmappedArray mipmap = GET(CUmipmappedArray, cuMipmappedArrayCreate(&out, &shape, 3));
    OK(cuTexRefSetMipmappedArray(reference, mipmap, CU_TRSA_OVERRIDE_FORMAT));
    OK(cuTexRefSetMipmapFilterMode(reference, CU_TR_FILTER_MODE_LINEAR));
    OK(cuTexRefSetMipmapLevelBias(reference, 0.5));
    OK(cuTexRefSetMipmapLevelClamp(reference, 1, 2));
    OK(cuTexRefSetMaxAnisotropy(reference, 4));

    float lowest, highest;
    CHECK(GET(CUmipmappedArray, cuTexRefGetMipmappedArray(&out, reference)) == mipmap);
    EQUAL(GET(CUfilter_mode, cuTexRefGetMipmapFilterMode(&out, reference)), CU_TR_FILTER_MODE_LINEAR);
    EQUAL(GET(float, cuTexRefGetMipmapLevelBias(&out, reference)), 0.5);
    OK(cuTexRefGetMipmapLevelClamp(&lowest, &highest, reference));
    CHECK(lowest == 1 && highest == 2);
    EQUAL(GET(int, cuTexRefGetMaxAnisotropy(&out, reference)), 4);
    OK(cuTexRefDestroy(reference));
}

TEST(a_surface_reference_is_written) {
    Program program;
    CUsurfref canvas = GET(CUsurfref, cuModuleGetSurfRef(&out, program.module, "canvas"));
    CUarray array = fill_counting(new_array(shape_of(3, 0, 0, CUDA_ARRAY3D_SURFACE_LDST)));
    OK(cuSurfRefSetArray(canvas, array, 0));
    CHECK(GET(CUarray, cuSurfRefGetArray(&out, canvas)) == array);
    OK(launch(function_in(program.module, "paint"), {}, nullptr, 8.0f));
    Floats texels(3);
    OK(cuMemcpyAtoH(texels.data(), array, 0, 12));
    EQUAL(texels, (Floats{0, 8, 2}));
    REFUSED(INVALID_VALUE, cuSurfRefSetArray(canvas, new_array(shape_of(3)), 0));
    REFUSED(INVALID_VALUE, cuSurfRefSetArray(canvas, array, 1));
}

TEST(a_new_binding_neither_waits_for_earlier_launches_nor_changes_them) {
    Program program;
    CUarray arrays[] = {fill_counting(new_array(shape_of(4, 2))), fill_counting(new_array(shape_of(4, 2)), 100)};
    OK(cuTexRefSetArray(program.image, arrays[1], CU_TRSA_OVERRIDE_FORMAT));
    EQUAL(program.read("sample", 1.5f, 1.5f), 105);
    CUdeviceptr texels = allocate(8);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    Gate gate(stream);
    for (int index = 0; index < 2; index++) {
        OK(cuTexRefSetArray(program.image, arrays[index], CU_TRSA_OVERRIDE_FORMAT));
        OK(launch(function_in(program.module, "sample"), {}, stream, texels + 4 * index, 1.5f, 1.5f));
    }
    gate.open();
    OK(cuStreamSynchronize(stream));
    EQUAL(download<float>(texels, 2), (Floats{5, 105}));
}
