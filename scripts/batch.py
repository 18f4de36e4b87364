"""Usage: batch.py OUTPUT SOURCE...

Joins C++ sources into one translation unit, so that the headers and templates that they share are
compiled or analysed once. Their includes come first, and then each source in a namespace of its
own, so their names cannot clash.
"""

import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'^#include ([<"](.+?)[>"])', re.M)

# What would change its meaning in a namespace, or with the includes moved to the top.
NEEDS_GLOBAL_SCOPE = re.compile(
    r'^#define|^#if[\s\S]*^#include|^extern "C"|^namespace (std|fmt|weft|weft_test|Catch)\b'
    r"|^(struct|inline constexpr bool) (std|fmt|weft|Catch)::|^\S.*operator new"
    r"|^// Needs the global scope",
    re.M,
)


def needs_global_scope(source: Path) -> bool:
    return NEEDS_GLOBAL_SCOPE.search(source.read_text()) is not None


def include(path: Path) -> str:
    return f'#include "{path.resolve()}"  // NOLINT(bugprone-suspicious-include)\n'


def includes_of(source: Path) -> str:
    return "".join(
        include(source.parent / name) if (source.parent / name).is_file() else f"#include {word}\n"
        for word, name in INCLUDE.findall(source.read_text())
    )


def joined(sources: list[Path]) -> str:
    """Any source that needs the global scope has it, after all the others."""
    last = [source for source in sources if needs_global_scope(source)]
    wrapped = [source for source in sources if source not in last]
    return "".join([
        *map(includes_of, wrapped),
        *(f"namespace file_{n} {{\n{include(source)}}}\n" for n, source in enumerate(wrapped)),
        *map(include, last),
    ])


if __name__ == "__main__":
    output, *inputs = map(Path, sys.argv[1:])
    output.write_text(joined(inputs))
