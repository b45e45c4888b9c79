#!/usr/bin/env python3
"""Rewrites src/generated.rs from Level Zero's headers.

    scripts/install-tools intel-gpu
    regenerate_level_zero.py ~/.cache/anywarp-tools/intel-gpu/usr/include/level_zero

Only the names, types and numbers that the functions below need are taken.
"""

import re
import sys
from pathlib import Path

# By the driver table that holds them.
FUNCTIONS = {
    "Global": "Init",
    "Driver": "Get GetProperties GetExtensionProperties",
    "Device": """Get GetProperties GetComputeProperties GetModuleProperties GetMemoryProperties
        GetCommandQueueGroupProperties GetP2PProperties GetStatus GetGlobalTimestamps
        GetMemoryAccessProperties""",
    "Context": "Create Destroy MakeMemoryResident",
    "Mem": """AllocDevice AllocHost AllocShared Free GetIpcHandle PutIpcHandle OpenIpcHandle
        CloseIpcHandle""",
    "VirtualMem": "Reserve Free Map Unmap",
    "PhysicalMem": "Create Destroy GetProperties",
    "CommandList": """CreateImmediate Destroy HostSynchronize AppendMemoryCopy AppendMemoryFill
        AppendBarrier AppendWaitOnEvents AppendWriteGlobalTimestamp AppendLaunchKernel
        AppendLaunchCooperativeKernel AppendMemoryCopyRegion""",
    "EventPool": "Create Destroy",
    "Event": "Create Destroy HostSynchronize HostReset",
    "Module": "Create Destroy GetNativeBinary",
    "ModuleBuildLog": "Destroy GetString",
    "Kernel": """Create Destroy GetProperties SetGroupSize SetArgumentValue SetIndirectAccess
        SuggestMaxCooperativeGroupCount""",
}
# Reached only through `pNext`.
EXTENSIONS = [
    "ze_relaxed_allocation_limits_exp_desc_t",
    "ze_device_ip_version_ext_t",
    "ze_eu_count_ext_t",
    "ze_external_memmap_sysmem_ext_desc_t",
    "ze_device_usablemem_size_ext_properties_t",
    "ze_external_memory_export_desc_t",
    "ze_external_memory_export_fd_t",
    "ze_external_memory_import_fd_t",
]
SCALARS = {
    "void": "c_void",
    "char": "c_char",
    "int": "i32",
    "size_t": "usize",
    "ze_bool_t": "u8",
    **{f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
}


class Header:
    """Translates declarations as they are asked for, with all that they mention."""

    def __init__(self, folder: Path) -> None:
        text = (folder / "ze_api.h").read_text() + (folder / "ze_ddi.h").read_text()
        self.text = re.sub(r"//.*", "", text)
        self.sections: dict[str, dict[str, str]] = {
            name: {} for name in ("handles", "flags", "enumerations", "structures")
        }

    def find(self, pattern: str) -> str | None:
        match = re.search(pattern, self.text)
        return match and match[1]

    def body(self, kind: str, name: str) -> str | None:
        return self.find(rf"typedef {kind} _{name}\s*{{([^}}]*)}}")

    def enumerators(self, name: str) -> str:
        rows = []
        for key, value in re.findall(r"(\w+) = (.+),", self.body("enum", name) or ""):
            value = re.sub(r"ZE_BIT\((\d+)\)", lambda bit: hex(1 << int(bit[1])), value)
            if re.fullmatch(r"[0-9a-fA-Fx]+", value):
                rows.append(f"        {key} = {value.lower()},\n")
        return "".join(rows)

    def declare(self, name: str) -> None:
        if name.endswith("_handle_t") and not self.body("struct", name):
            self.sections["handles"][name] = f"    {name}\n"
        elif name.endswith("_flags_t"):
            rows = self.enumerators(name.replace("_flags_t", "_flag_t"))
            self.sections["flags"][name] = f"    {name} {{\n{rows}    }}\n"
        elif self.body("enum", name):
            self.sections["enumerations"][name] = f"    {name} {{\n{self.enumerators(name)}    }}\n"
        else:
            fields = (self.body("struct", name) or sys.exit(f"no type {name}")).split(";")[:-1]
            rows = "".join(f"        {self.declarator(field)},\n" for field in fields)
            tag = f" = ZE_STRUCTURE_TYPE_{name[3:-2].upper()}" if "stype:" in rows else ""
            self.sections["structures"][name] = f"    {name}{tag} {{\n{rows}    }}\n"

    def declarator(self, c: str) -> str:
        match = re.fullmatch(r"\s*(const )?(\w+)(\**) (\w+)(?:\[(\w+)\])?\s*", c)
        const, base, stars, name, length = (match or sys.exit(f"cannot read {c}")).groups()
        if base not in SCALARS:
            self.declare(base)
        rust = SCALARS.get(base, base)
        for depth in range(len(stars)):
            rust = f"*{'const' if const and depth == 0 else 'mut'} {rust}"
        if length:
            count = self.find(rf"#define {length}\s+(\d+)")
            rust = f"[{rust}; {count}]"
        return f"{'r#type' if name == 'type' else name}: {rust}"

    def table(self, table: str) -> str:
        snake = re.sub(r"(?<=.)(?=[A-Z])", "_", table).lower()
        slots = re.findall(r" pfn(\w+);", self.body("struct", f"ze_{snake}_dditable_t") or "")
        rows = []
        for entry in FUNCTIONS[table].split():
            name = "ze" + table.removeprefix("Global") + entry
            parameters = (self.find(rf"\n{name}\(([^)]*)\)") or "").split(",")
            listed = ", ".join(self.declarator(parameter) for parameter in parameters)
            rows.append(f"                {slots.index(entry)} {name}({listed});\n")
        return f"            zeGet{table}ProcAddrTable {{\n{''.join(rows)}            }}\n"


def main() -> None:
    header = Header(Path(sys.argv[1]))
    tables = "".join(header.table(table) for table in FUNCTIONS)
    for name in ["ze_result_t", *EXTENSIONS]:
        header.declare(name)
    types = "".join(
        f"{macro}! {{\n{''.join(items.values())}}}\n\n" for macro, items in header.sections.items()
    )
    used = {
        *re.findall(r"= (ZE_STRUCTURE_TYPE_\w+)", types),
        "ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2",
    }
    types = re.sub(
        r" +(ZE_STRUCTURE_TYPE_\w+) = .*\n", lambda row: row[0] * (row[1] in used), types
    )
    (
        Path(__file__).parent / "src/generated.rs"
    ).write_text(f"""// Written by regenerate_level_zero.py.

use std::ffi::{{c_char, c_void}};

{types}/// Hands every function to the macro `$then`, as `getter {{ slot name(argument: Type, ..); .. }}`.
/// A driver exports the getter, which fills a table of functions at those slots.
#[macro_export]
macro_rules! functions {{
    ($then:ident) => {{
        $then! {{
{tables}        }}
    }};
}}
""")


if __name__ == "__main__":
    main()
