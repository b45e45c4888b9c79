"""replay.py FILE...: run on an NVIDIA GPU, with the files that run.py left for differing cases.

For each it says whether that GPU differs from the CPU as well, and whether it differs from us.
"""

import sys
import warnings
from pathlib import Path

import torch

warnings.simplefilter("ignore")
print(f"# {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
for path in map(Path, sys.argv[1:]):
    case, ours, cpu = torch.load(path, weights_only=False)
    gpu = case.run("cuda")
    print(f"{path.stem} {case}")
    print(f"    the GPU against the CPU: {case.difference(gpu, cpu) or 'agrees'}")
    print(f"    anywarp against the GPU: {case.difference(ours, gpu) or 'agrees'}")
