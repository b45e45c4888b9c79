"""SmolLM2's perplexity in three formats, and llama-bench."""

import json
import os
import re
from pathlib import Path

from measure import IS_SMALL, report, run

TOOLS = Path(os.environ["ANYWARP_TOOLS"])
PROGRAMS, MODELS = TOOLS / "llama.cpp/bin", TOOLS / "smollm2"
TEXT = Path(__file__).parents[3] / "LICENSE-APACHE"
OWN_CPU = ("--device", "none")
# Two layers on the device, without the fused attention, which takes the test driver minutes.
SMALL = ("--flash-attn", "off", "--gpu-layers", 3, "--override-tensor", "token_embd=CPU")


def perplexity(model: str, *options: object) -> float:
    command = [PROGRAMS / "llama-perplexity", "-m", MODELS / f"{model}.gguf", "-f", TEXT]
    log = run(*command, "--no-warmup", *options).stderr
    assert ("CUDA0 model buffer" in log) != (OWN_CPU[0] in options), "it chose the other device"
    return float(re.findall(r"Final estimate: PPL = (\S+)", log)[0])


def check_perplexity(model: str, chunks: int, length: int, batches: list[int]) -> None:
    text = ("--chunks", chunks, "--ctx-size", length, "--batch-size", length)
    text += SMALL if IS_SMALL else ()
    expected = perplexity(model, *text, *OWN_CPU)
    for batch in batches:
        actual = perplexity(model, *text, "--ubatch-size", batch)
        check = f"{model}: perplexity of {chunks * length:,} tokens, {batch} at a time"
        report(check, abs(actual / expected - 1), 0.02)


def rates(*options: object) -> list[dict]:
    command = [PROGRAMS / "llama-bench", "-m", MODELS / "Q8_0.gguf", "--output", "json"]
    return json.loads(run(*command, *options).stdout)


def check_bench() -> None:
    for ours, own in zip(rates(), rates(*OWN_CPU, "--repetitions", 1), strict=True):
        assert ours["gpu_info"], "llama-bench saw no device"
        work = f"a prompt of {ours['n_prompt']}" if ours["n_prompt"] else f"{ours['n_gen']} new"
        check = f"Q8_0: llama-bench, {work} tokens, at {ours['avg_ts']:.0f} a second"
        report(check, None, None, own["avg_ts"] / ours["avg_ts"])


if IS_SMALL:
    check_perplexity("F16", 1, 24, [24])
    check_perplexity("Q8_0", 1, 24, [1])
else:
    for model in "F16", "Q8_0", "Q4_K_M":
        # Batches and single tokens have different kernels.
        check_perplexity(model, 4, 512, [512, 1])
    check_bench()
