"""cuBLAS's functions, less their prefix, with handles to call them on."""

import ctypes

from harness.device import Device, made


class Library(Device):
    def __init__(self, soname, functions, is_nvidias):
        super().__init__()
        self.is_nvidias = is_nvidias
        self.library, self.functions = ctypes.CDLL(soname), functions
        self.handle, self.xt_handle = made(self.Create_v2), made(self.XtCreate)
        assert self.SetStream_v2(self.handle, self.stream) == 0
        self.XtDeviceSelect(self.xt_handle, 1, ctypes.byref(ctypes.c_int(0)))
        self.Init()
        self.SetKernelStream(self.stream)

    def __getattr__(self, name):
        setattr(self, name, self.functions["cublas" + name].bind(self.library))
        return getattr(self, name)
