#!/usr/bin/env python3
"""Rewrites src/generated/ and tests/layouts/recorded.rs from the CUDA headers.

    pip install pycparser nvidia-cuda-runtime==13.5.76
    regenerate.py SITE_PACKAGES/nvidia/cu13/include

Only names, types and numbers are taken. Each number is written as `@{C expression}` first, and
the C compiler then says what it is.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator  # type: ignore[import-untyped,import-not-found,unused-ignore]

CRATE = Path(__file__).parent
BANNER = "// Written by regenerate.py.\n"
TABLE_DOC = """/// Hands every function of the API to the macro `$then`, in rows of the form
/// `symbol(argument: Type, ..) "name" version;`, sorted by name. `cuGetProcAddress` knows the symbol
/// by that name from that version on. A variant for per-thread default streams ends in
/// `per_thread plain_symbol`."""
HEADERS = ["cuda", "cudaGL", "cudaEGL", "cudaVDPAU", "cudaProfiler"]

# The graphics interfaces only lend a few types to functions that we declare and refuse.
STAND_INS = {
    "GL/gl.h": "#pragma once\ntypedef unsigned GLuint, GLenum;",
    "EGL/egl.h": "#pragma once\ntypedef int EGLint;",
    "EGL/eglext.h": "#pragma once\ntypedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;",
    "vdpau/vdpau.h": "#pragma once\ntypedef unsigned VdpDevice, VdpVideoSurface, VdpOutputSurface;"
    "typedef void VdpGetProcAddress;",
    "cudaProfiler.h": "typedef unsigned CUoutput_mode;"
    "CUresult cuProfilerInitialize(const char *config, const char *output, CUoutput_mode mode);"
    "CUresult cuProfilerStart(void); CUresult cuProfilerStop(void);",
    "stdlib.h": "#pragma once\ntypedef __SIZE_TYPE__ size_t;",
    "stdint.h": "#pragma once\ntypedef __UINT8_TYPE__ uint8_t; typedef __UINT16_TYPE__ uint16_t;"
    "typedef __UINT32_TYPE__ uint32_t; typedef __UINT64_TYPE__ uint64_t;",
}
SCALARS = {
    "void": "c_void", "char": "c_char", "unsigned char": "u8", "short": "i16", "int": "i32",
    "unsigned short": "u16", "unsigned": "u32", "unsigned int": "u32", "long long": "i64",
    "unsigned long long": "u64", "float": "f32", "double": "f64", "size_t": "usize",
    "uint8_t": "u8", "uint16_t": "u16", "uint32_t": "u32", "uint64_t": "u64",
    "cuuint32_t": "u32", "cuuint64_t": "u64",
}  # fmt: skip


def rust_name(name: str) -> str:
    return f"r#{name}" if name in ("type", "fn", "in", "ref", "match", "loop", "mod") else name


class Declarations:
    """The headers' declarations, as lines of Rust."""

    def __init__(self, tree: Any) -> None:
        self.enums: list[str] = []
        self.records: list[str] = []
        self.aliases: list[str] = []
        self.layouts: list[str] = []
        self.signatures: dict[str, str] = {}
        self.versions: dict[tuple[str, bool], set[int]] = defaultdict(set)
        self.tags: dict[str, str] = {}
        self.seen = set(SCALARS)
        for item in tree.ext:
            if isinstance(item, c_ast.Typedef):
                self.typedef(item.name, item.type)
            elif isinstance(getattr(item, "type", None), c_ast.FuncDecl):
                self.signatures[item.name] = self.parameters(item.type)

    def typedef(self, name: str, node: Any) -> None:
        if pointer := re.fullmatch(r"PFN_(\w+?)_v(\d{4,5})(_ptds|_ptsz)?", name):
            self.versions[pointer[1], bool(pointer[3])].add(int(pointer[2]))
        elif name not in self.seen:
            self.seen.add(name)
            if isinstance(node, c_ast.PtrDecl) and self.is_opaque(node.type):
                self.aliases.append(f"handle!({name});")
            elif (target := self.type(node, name, name, "")) != name:
                self.aliases.append(f"pub type {name} = {target};")

    def is_opaque(self, node: Any) -> bool:
        inner = node.type
        return isinstance(inner, c_ast.Struct) and not inner.decls and inner.name not in self.tags

    def type(self, node: Any, name: str = "", root: str = "", path: str = "") -> str:
        """Translates a type. One that is defined in place gets `name`, and is `path` in `root`."""
        if isinstance(node, c_ast.TypeDecl):
            return self.type(node.type, name, root, path)
        if isinstance(node, c_ast.IdentifierType):
            return SCALARS.get(" ".join(node.names), node.names[0])
        if isinstance(node, c_ast.ArrayDecl):
            length = c_generator.CGenerator().visit(node.dim)
            return f"[{self.type(node.type, name, root, path + '[0]')}; @{{{length}}}]"
        if isinstance(node, c_ast.PtrDecl) and isinstance(node.type, c_ast.FuncDecl):
            result = self.type(node.type.type)
            arrow = "" if result == "c_void" else f" -> {result}"
            return f'Option<unsafe extern "C" fn({self.parameters(node.type)}){arrow}>'
        if isinstance(node, c_ast.PtrDecl):
            return f"*{'const' if 'const' in node.type.quals else 'mut'} {self.type(node.type)}"
        members = node.values if isinstance(node, c_ast.Enum) else node.decls
        if members is None:
            return self.tags.get(node.name, "c_void")
        self.tags[node.name] = name
        if isinstance(node, c_ast.Enum):
            values = [f"    {e.name} = @{{{e.name}}}," for e in members.enumerators]
            self.enums += [f"enumeration!({name} {{", *values, "});"]
        else:
            self.record(node, name, root, path)
        return name

    def record(self, node: Any, name: str, root: str, path: str) -> None:
        fields = []
        for number, member in enumerate(node.decls):
            field = member.name or f"anonymous{number}"
            inner = f"{path}.{member.name}" if member.name else path
            fields.append(
                f"    {rust_name(field)}: {self.type(member.type, f'{name}_{field}', root, inner)},"
            )
        keyword = "union" if isinstance(node, c_ast.Union) else "struct"
        align = " align(@{_Alignof(CUtensorMap)})" if name == "CUtensorMap" else ""
        self.records += [f"record!({keyword} {name}{align} {{", *fields, "});"]
        if name == root:
            offsets = (
                f"{rust_name(m.name)} @{{__builtin_offsetof({name}, {m.name})}}"
                for m in node.decls
                if m.name
            )
            self.layouts.append(
                f"    {name}, @{{sizeof({name})}}, @{{_Alignof({name})}}: {', '.join(offsets)};"
            )

    def parameters(self, function: Any) -> str:
        declared = function.args.params if function.args else []
        types = [(p.name or f"argument{n}", self.type(p.type)) for n, p in enumerate(declared)]
        return ", ".join(f"{rust_name(name)}: {ty}" for name, ty in types if ty != "c_void")

    def functions(self) -> list[str]:
        """Pairs the symbols of each name, oldest first, with the versions that introduced them."""
        families: dict[tuple[str, bool], list[tuple[int, str, str]]] = defaultdict(list)
        for symbol in self.signatures:
            parts = re.fullmatch(r"((\w+?)(?:_v(\d))?)(_ptds|_ptsz)?", symbol)
            assert parts
            families[parts[2], bool(parts[4])].append((int(parts[3] or 1), symbol, parts[1]))
        rows = []
        for (name, per_thread), symbols in sorted(families.items()):
            versions = sorted(self.versions[name, per_thread])
            for version, (_, symbol, plain) in zip(versions, sorted(symbols), strict=True):
                variant = f" per_thread {plain}" if per_thread else ""
                rows.append(f'    {symbol}({self.signatures[symbol]}) "{name}" {version}{variant};')
        return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in STAND_INS.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text + "\n")
        source = "".join(f"#include <{h}.h>\n#include <{h}Typedefs.h>\n" for h in HEADERS)
        source = source.replace(
            "#include <cudaVDPAU.h>", "#include <vdpau/vdpau.h>\n#include <cudaVDPAU.h>"
        )

        def compile_c(text: str, *flags: str) -> str:
            command = [
                "cc",
                "-w",
                "-xc",
                "-",
                f"-I{folder}",
                f"-I{sys.argv[1]}",
                "-D__CUDA_API_VERSION_INTERNAL",
            ]
            return subprocess.check_output([*command, *flags], input=text, text=True)

        preprocessed = compile_c(source, "-E", "-P", "-U__GNUC__", "-D_Alignas(x)=")
        found = Declarations(CParser().parse(preprocessed))
        macros = re.findall(
            r"^#define (CU\w+) (?:0x\w+|\d+)u?U?$",
            compile_c(source, "-E", "-dM"),
            re.MULTILINE,
        )
        constants = [f"pub const {name}: u32 = @{{{name}}};" for name in sorted(macros)]
        prelude = ["use crate::*;", ""]
        table = [
            TABLE_DOC,
            "#[macro_export]",
            "macro_rules! for_each_function { ($then:ident) => { $then! {",
        ]
        files = {
            "src/generated/enums.rs": [*found.enums, *constants],
            "src/generated/types.rs": [*prelude, *found.aliases, *found.records],
            "src/generated/functions.rs": [*table, *found.functions(), "} }; }"],
            "tests/layouts/recorded.rs": ["layouts! {", *found.layouts, "}"],
        }
        texts = {path: "\n".join([BANNER, *lines, ""]) for path, lines in files.items()}

        placeholder = re.compile(r"@\{(.*?)\}")
        expressions = sorted({e for text in texts.values() for e in placeholder.findall(text)})
        prints = "".join(f'__builtin_printf("%u\\n", (unsigned)({e}));' for e in expressions)
        compile_c(f"{source}int main() {{ {prints} }}", "-o", str(folder / "probe"))
        numbers = dict(
            zip(
                expressions,
                subprocess.check_output([folder / "probe"], text=True).split(),
                strict=True,
            )
        )
        for path, text in texts.items():
            (CRATE / path).write_text(placeholder.sub(lambda match: numbers[match[1]], text))


if __name__ == "__main__":
    main()
