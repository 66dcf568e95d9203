"""/lib/modules, in the formats that libkmod reads."""

import struct
import zlib
from collections.abc import Iterable, Mapping

from .modules import MODULES, Module, PEER_API, describe
from .state import NEW_KERNEL, State
from .tree import Tree


def elf_module(module: Module, release: str, arch: str, stale: bool) -> bytes:
    """A relocatable ELF file with module information, symbols and symbol versions, but no code."""

    def strings(items: Iterable[str]) -> bytes:
        return b"".join(item.encode() + b"\0" for item in items)

    def crc(symbol: str) -> int:
        return zlib.crc32(symbol.encode()) ^ (stale and symbol == PEER_API)

    info = {"version": module.version, "license": module.license, "srcversion": module.srcversion}
    info |= {"intree": "Y" * module.in_tree, "name": module.name, "vermagic": f"{release} SMP mod_unload modversions "}
    modinfo = [f"{key}={value}" for key, value in info.items() if value] + [f"depends={','.join(module.needs)}"]
    symbols = [(name, 0, 0) for name in module.imports] + [(f"__crc_{n}", 0xFFF1, crc(n)) for n in module.exports]
    names, table = b"\0", bytes(24)
    for name, section, value in symbols:
        table += struct.pack("<IBxHQ8x", len(names), 0x10, section, value)
        names += strings([name])
    # Name -> type, contents, and for the symbol table its link, info and entry size.
    sections = {
        ".modinfo": (1, strings(modinfo), 0, 0, 0),
        "__versions": (1, b"".join(struct.pack("<Q56s", crc(n), n.encode()) for n in module.imports), 0, 0, 0),
        "__ksymtab_strings": (1, strings(module.exports), 0, 0, 0),
        ".symtab": (2, table, 5, 1, 24),
        ".strtab": (3, names, 0, 0, 0),
    }
    titles = strings(["", *sections, ".shstrtab"])
    sections[".shstrtab"] = (3, titles, 0, 0, 0)
    body, headers = b"", bytes(64)
    for title, (kind, data, link, first, entry) in sections.items():
        at = titles.index(strings(["", title])) + 1
        headers += struct.pack("<II16xQQIIQQ", at, kind, 64 + len(body), len(data), link, first, 8, entry)
        body += data + bytes(-len(data) % 8)
    cpu, count = {"x86_64": 62, "aarch64": 183, "ppc64le": 21}[arch], len(sections)
    head = struct.pack("<16sHHI16xQ4xH4xHHH", b"\x7fELF\2\1\1", 1, cpu, 1, 64 + len(body), 64, 64, count + 1, count)
    return head + body + headers


def kmod_index(entries: Mapping[str, str]) -> bytes:
    """The trie that depmod writes into its .bin files. Flags in a node's offset say what it holds."""
    out = bytearray(12)

    def add(prefix: str, keys: list[str]) -> int:
        node, flags = b"", 0
        if branches := sorted({ord(key[len(prefix)]) for key in keys if key != prefix}):
            node, flags = bytes([branches[0], branches[-1]]), 0x20000000
            for code in range(branches[0], branches[-1] + 1):
                below = [key for key in keys if key.startswith(prefix + chr(code))]
                node += struct.pack(">I", add(prefix + chr(code), below) if below else 0)
        if prefix in entries:
            node, flags = node + struct.pack(">II", 1, 0) + entries[prefix].encode() + b"\0", flags | 0x40000000
        out.extend(node)
        return len(out) - len(node) | flags

    struct.pack_into(">III", out, 0, 0xB007F457, 0x00020001, add("", list(entries)))
    return bytes(out)


def write_module_files(tree: Tree, state: State, states: dict[str, str], arch: str, release: str) -> None:
    root = f"lib/modules/{release}"
    names = [name for name in MODULES if states[name] in ("loaded", "installed")]
    lacking_now = release == state.kernel and state.disk_driver in ("none", "other-kernel")
    lacking_next = release == NEW_KERNEL and state.new_kernel == "without-driver"
    if lacking_now or lacking_next:
        names = [name for name in names if "nvidia" not in (name, MODULES[name][1])]
    modules = {name: describe(name, state, on_disk=True) for name in names}
    exporters = {symbol: name for name, module in modules.items() for symbol in module.exports}
    needs: dict[str, set[str]] = {}
    for name, module in modules.items():
        stale = name == "nvidia_peermem" and state.peermem_build == "foreign"
        tree[f"{root}/{module.path}"] = elf_module(module, release, arch, stale)
        direct = {exporters[symbol] for symbol in module.imports if symbol in exporters}
        needs[name] = direct.union(*(needs[other] for other in direct))
    lines = {
        name: " ".join([f"{module.path}:", *(modules[other].path for other in reversed(names) if other in needs[name])])
        for name, module in modules.items()
    }
    builtin = {name: describe(name, state, on_disk=True).path for name in MODULES if states[name] == "builtin"}
    listings = {
        "dep": lines.values(),
        "builtin": builtin.values(),
        "symbols": [f"alias symbol:{symbol} {name}" for symbol, name in exporters.items()],
        "order": [module.path for module in modules.values() if module.in_tree],
        "alias": [],
        "softdep": [],
    }
    indexes = {"dep": lines, "builtin": dict.fromkeys(builtin, ""), "alias": {}, "builtin.alias": {}}
    indexes["symbols"] = {f"symbol:{symbol}": name for symbol, name in exporters.items()}
    tree.update({f"{root}/modules.{name}": "".join(f"{row}\n" for row in rows) for name, rows in listings.items()})
    tree.update({f"{root}/modules.{name}.bin": kmod_index(entries) for name, entries in indexes.items()})
    tree[f"{root}/modules.builtin.modinfo"] = "".join(f"{name}.license=Dual BSD/GPL\0" for name in builtin).encode()
