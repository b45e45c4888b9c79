"""Activations, sampling, and operations on whole tensors."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p

from harness.device import made
from harness.elements import F16, F32, F64

from .tensors import CODES, EIGHTHS, Tensor, answer, ints, scalar, unread

KINDS = [
    "Tensor",
    "Filter",
    "Convolution",
    "Activation",
    "SpatialTransformer",
    "CTCLoss",
    "RNN",
    "RNNData",
    "Dropout",
]


def activation(dnn, memory, mode):
    settings = made(dnn.CreateActivationDescriptor)
    dnn.SetActivationDescriptor(settings, mode, 1, c_double(0.75))
    dnn.SetActivationDescriptorSwishBeta(settings, c_double(1.5))
    x, y, dy, dx = (
        Tensor(memory, name, F32, (2, 3, 5, 7), times=3).pair(dnn)
        for name in ("x", "y", "dy", "dx")
    )
    one, zero, half = (scalar(memory, F32, it) for it in (1, 0, 0.5))
    return answer(
        memory,
        (dnn.ActivationForward, dnn.handle, settings, one, *x, zero, *y),
        (dnn.ActivationBackward, dnn.handle, settings, half, *y, *dy, *x, half, *dx),
    )


def whole_tensors(dnn, memory, type_):
    shape, layouts = (2, 3, 5, 37), ("first", "last", "gaps", "gaps", "first")
    names = ("x", "transformed", "scaled", "set", "added")
    x, moved, scaled, set_, added = (
        Tensor(memory, name, type_, shape, layout).pair(dnn)
        for name, layout in zip(names, layouts, strict=True)
    )
    bias, (two, half) = (
        Tensor(memory, "bias", type_, (1, 3, 1, 1)),
        (scalar(memory, type_, it) for it in (2, 0.5)),
    )
    return answer(
        memory,
        (dnn.TransformTensor, dnn.handle, two, *x, half, *moved),
        (dnn.ScaleTensor, dnn.handle, *scaled, half),
        (dnn.SetTensor, dnn.handle, *set_, scalar(memory, type_, 3)),
        (dnn.AddTensor, dnn.handle, two, *bias.pair(dnn), half, *added),
        (dnn.AddTensor, dnn.handle, two, *x, half, *bias.pair(dnn)),
    )


def sampling(dnn, memory, type_, size, blend=(1, 0)):
    settings, shape, times = (
        made(dnn.CreateSpatialTransformerDescriptor),
        (2, 3, *size),
        unread(blend[1]),
    )
    dnn.SetSpatialTransformerNdDescriptor(settings, 0, CODES[type_], 4, ints(shape))
    theta, dtheta = (Tensor(memory, name, type_, (2, 6)).address for name in ("theta", "dtheta"))
    made_grid, dgrid = (
        Tensor(memory, name, type_, (2, *size, 2), times=times).address
        for name in ("made", "dgrid")
    )
    grid = Tensor(memory, "grid", type_, (2, *size, 2), pool=EIGHTHS * 1.25 + 1 / 64).address
    x, dx = (
        Tensor(memory, name, type_, (2, 3, 5, 9), times=it).pair(dnn)
        for name, it in (("x", 1), ("dx", times))
    )
    dy, y = (
        Tensor(memory, name, type_, shape, times=it).pair(dnn)
        for name, it in (("dy", 1), ("y", times))
    )
    start, (alpha, beta) = (dnn.handle, settings), (scalar(memory, type_, it) for it in blend)
    return answer(
        memory,
        (dnn.SpatialTfGridGeneratorForward, *start, theta, made_grid),
        (dnn.SpatialTfGridGeneratorBackward, *start, grid, dtheta),
        (dnn.SpatialTfSamplerForward, *start, alpha, *x, grid, beta, *y),
        (dnn.SpatialTfSamplerBackward, *start, alpha, *x, beta, *dx, alpha, *dy, grid, beta, dgrid),
    )


def descriptors(dnn, _):
    tensor, size, numbers = (
        made(dnn.CreateTensorDescriptor),
        c_size_t(0),
        [c_int(0) for _ in range(9)],
    )
    for format_ in (0, 1):
        yield dnn.SetTensor4dDescriptor(tensor, format_, 2, 2, 3, 4, 5)
        yield from (
            dnn.GetTensor4dDescriptor(tensor, *map(byref, numbers)),
            *(it.value for it in numbers),
        )
    yield from (dnn.GetTensorSizeInBytes(tensor, byref(size)), size.value)
    for type_, shape, strides in (
        (0, (2, 0, 2), (4, 2, 1)),
        (0, (2, 2, 2), (4, 0, 1)),
        (77, (2, 2, 2), (4, 2, 1)),
    ):
        yield dnn.SetTensorNdDescriptor(tensor, type_, 3, ints(shape), ints(strides))
    yield from (
        dnn.SetTensorNdDescriptor(tensor, 0, rank, ints([1] * 9), ints([1] * 9))
        for rank in (0, 1, 2, 9)
    )
    yield from (
        dnn.SetTensor4dDescriptor(None, 0, 0, 1, 1, 1, 1),
        dnn.DestroyTensorDescriptor(None),
    )
    yield from (dnn.SetStream(None, None), dnn.GetProperty(0, byref(numbers[0])), numbers[0].value)
    text = ctypes.CFUNCTYPE(c_char_p, c_int)(("cudnnGetErrorString", dnn.library))
    yield from (
        text(status).decode() for status in (0, 1001, 2000, 2002, 3000, 3001, 4000, 5000, 77)
    )


def shorthands(dnn, _):
    """The other ways to fill in and read descriptors."""
    tensor, filter_ = made(dnn.CreateTensorDescriptor), made(dnn.CreateFilterDescriptor)
    convolution, stream = made(dnn.CreateConvolutionDescriptor), c_void_p()
    numbers, shape, strides = [c_int(0) for _ in range(4)], ints([0] * 4), ints([0] * 4)
    places = list(map(byref, numbers))
    yield dnn.SetTensorNdDescriptorEx(tensor, 1, 9, 4, ints([2, 3, 4, 5]))
    yield from (dnn.GetTensorNdDescriptor(tensor, 4, *places[:2], shape, strides), *shape, *strides)
    yield dnn.SetTensor4dDescriptorEx(tensor, 0, 2, 3, 9, 11, 400, 100, 11, 1)
    yield dnn.SetFilter4dDescriptor(filter_, 0, 1, 5, 3, 2, 4)
    yield from (
        dnn.GetFilterNdDescriptor(filter_, 4, *places[:3], shape),
        *shape,
        *(it.value for it in numbers),
    )
    yield from (
        dnn.SetConvolution2dDescriptor(convolution, 1, 0, 2, stride, 1, 2, 1, 0)
        for stride in (0, 3)
    )
    yield dnn.GetConvolution2dForwardOutputDim(convolution, tensor, filter_, *places)
    yield from (it.value for it in numbers)
    yield from (dnn.GetStream(dnn.handle, byref(stream)), stream.value == dnn.stream.value)
    loss = made(dnn.CreateCTCLossDescriptor)
    yield from (dnn.SetCTCLossDescriptor(loss, 0), dnn.SetCTCLossDescriptorEx(loss, 0, 1, 1))
    yield dnn.SetCTCLossDescriptor_v8(loss, 0, 1, 1, 20)
    for kind in KINDS:
        yield getattr(dnn, f"Destroy{kind}Descriptor")(
            made(getattr(dnn, f"Create{kind}Descriptor"))
        )
    yield from (getattr(dnn, f"{it}VersionCheck")() for it in ("Graph", "Ops", "Cnn", "Adv"))
    yield dnn.Destroy(made(dnn.Create))


def cases():
    yield from ((f"activation {mode}", activation, {"mode": mode}) for mode in range(7))
    for type_ in (F16, F32, F64):
        yield f"whole tensors {type_.name}", whole_tensors, {"type_": type_}
        yield f"sampling {type_.name}", sampling, {"type_": type_, "size": (3, 5)}
    yield "sampling blended", sampling, {"type_": F32, "size": (4, 35), "blend": (2, 0.5)}
    yield "sampling one row", sampling, {"type_": F32, "size": (1, 6)}
    yield from ((it.__name__, it, {}) for it in (descriptors, shorthands))
