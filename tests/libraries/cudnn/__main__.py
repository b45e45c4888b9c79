"""Usage: python -m cudnn INCLUDE_FOLDER [PATTERN | computed]

Calls cuDNN in every case, or in those that match, and prints what each did.
"""

from harness.client import Client, report

from . import convolution, graphs, layers, losses, normalisation, recurrent

CASES = [
    case
    for module in (convolution, graphs, layers, losses, normalisation, recurrent)
    for case in module.cases()
]


def prepare(dnn):
    assert dnn.SetStream(dnn.handle, dnn.stream) == 0
    return dnn


if __name__ == "__main__":
    report(prepare(Client("libcudnn.so.9", "cudnn")), CASES)
