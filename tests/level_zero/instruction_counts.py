#!/usr/bin/env python3
"""Prints what Intel's GPU compiler makes of each benchmark kernel and of its OpenCL C twin.

    instruction_counts.py ANYWARP DEVICE [BENCHMARK...]

Both sides get exact division, the block size that the twin requires, and large registers where
that spills less. These are static counts and not timings.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(os.environ["ANYWARP_TOOLS"])
KERNELS = Path(__file__).parent.parent / "bench/kernels"
COMMON = "-ze-opt-greater-than-4GB-buffer-required -ze-fp64-gen-emu"
# Where they are emulated, OpenCL C has no doubles unless it is told so.
DOUBLES = "-cl-ext=+cl_khr_fp64,+__opencl_c_fp64"
OPTIONS = {
    ".spv": f"{COMMON} -ze-fp32-correctly-rounded-divide-sqrt"
    " -igc_opts 'EmulationFunctionControl=1'",
    ".cl": f"{COMMON} -cl-fp32-correctly-rounded-divide-sqrt -cl-std=CL3.0",
}
TWIN_KERNEL = re.compile(r"reqd_work_group_size\(([\d, ]+)\)\)\)\s*kernel void (\w+)")


@dataclass
class Code:
    instructions: int
    spill_bytes: int
    width: int

    def __str__(self) -> str:
        return f"{self.instructions:>7} {self.spill_bytes:>6} {self.width:>5}"


def run(*command: str | Path, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def blocks_and_kernels(twin: Path) -> list[tuple[str, str]]:
    found = TWIN_KERNEL.findall(run("cpp", "-P", "-x", "c", twin, folder=twin.parent))
    return found or sys.exit(f"{twin} has no kernel with a required work-group size")


def compile_with(options: str, source: Path, kernel: str, device: str, folder: Path) -> Code:
    ocloc, target = TOOLS / "intel-gpu/bin/ocloc", ["-device", device]
    kind = ["-spirv_input"] if source.suffix == ".spv" else ["-internal_options", DOUBLES]
    output = ["-output", "code", "-output_no_suffix"]
    run(
        ocloc,
        "compile",
        *kind,
        *target,
        *output,
        "-options",
        options,
        "-file",
        source,
        folder=folder,
    )
    run(ocloc, "disasm", "-file", "code.bin", *target, "-dump", "dump", folder=folder)
    listing = (folder / f"dump/.text.{kernel}.asm").read_text().splitlines()
    facts = (folder / "dump/.ze_info").read_text()
    facts = re.split(rf"- name: +{kernel}\n", facts)[1].split("- name:")[0]
    numbers = dict(re.findall(r"(spill_size|simd_size): +(\d+)", facts))
    # The listing ends in padding.
    count = sum(not re.fullmatch(r"\s*(L\d+:|illegal\b.*|//.*|)", line) for line in listing)
    return Code(count, int(numbers.get("spill_size", 0)), int(numbers["simd_size"]))


def compile_best(source: Path, kernel: str, device: str, folder: Path) -> Code:
    options = OPTIONS[source.suffix]
    code = compile_with(options, source, kernel, device, folder)
    if code.spill_bytes:
        larger = compile_with(
            f"{options} -ze-opt-large-register-file", source, kernel, device, folder
        )
        return larger if larger.spill_bytes < code.spill_bytes else code
    return code


def compare(twin: Path, anywarp: Path, device: str) -> list[tuple[str, Code, Code]]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(
            TOOLS / "cuda13/bin/nvcc",
            "-ptx",
            twin.with_suffix(".cu"),
            "-o",
            "ours.ptx",
            folder=folder,
        )
        for block, kernel in blocks_and_kernels(twin):
            run(
                anywarp,
                "compile",
                "ours.ptx",
                "-t",
                "spirv",
                "--device",
                device,
                "--block",
                block,
                "-o",
                ".",
                folder=folder,
            )
            ours = compile_best(folder / f"{kernel}.spv", f"ptx_{kernel}", device, folder)
            rows.append(
                (f"{twin.stem}: {kernel}", ours, compile_best(twin, kernel, device, folder))
            )
    return rows


def main() -> None:
    anywarp, device, *names = sys.argv[1:]
    twins = [KERNELS.resolve() / f"{name}.cl" for name in names] or sorted(
        KERNELS.resolve().glob("*.cl")
    )
    print(f"{device:<36}{'from PTX':>20}  {'from OpenCL C':>20}")
    print(f"{'':<36} instrs spills width   instrs spills width  ratio")
    ratios = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for rows in pool.map(lambda twin: compare(twin, Path(anywarp).resolve(), device), twins):
            for name, ours, theirs in rows:
                ratios.append(ours.instructions / theirs.instructions)
                print(f"{name:<36}{ours}  {theirs} {ratios[-1]:>6.2f}")
    print(f"{'geometric mean':<78} {statistics.geometric_mean(ratios):>6.2f}")


if __name__ == "__main__":
    main()
