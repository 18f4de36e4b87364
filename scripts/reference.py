"""Usage: reference.py DIRECTORY

Builds the reference of the public interface in DIRECTORY, from the root of the project.

Doxygen can only hide `weft::detail` whole, yet streams and channels get most of their members from
bases in it. So it reads a copy of the headers in which `detail` holds those bases alone.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DETAIL = re.compile(r"(?ms)^(namespace ((?:weft::)?detail) \{\n)(.*?)^\}  // namespace \2\n")
CLASS = re.compile(
    r"^(?:(?:///|template|  requires).*\n)*(?:class|struct) (\w+)([^;{]*)\{\n(?s:.*?)^\};\n", re.M
)
EXPOSURE = re.compile(r"^(?:class|struct|using) \w+[^;{]*?(?:public|=) (detail::[^;{]*)", re.M)
# Friend classes, specialisations for other libraries, and members of `detail` defined outside it.
PLUMBING = re.compile(
    r"^ +friend [\w:<>, ]+;\n|^template .*\nstruct (?:std|fmt)::(?:.*|.*\{\n(?s:.*?)^)\};\n"
    r"|^template .*\nauto fmt::(?s:.*?)^\}\n|^extern template [^;]*;\n"
    r"|^WEFT_HOT .* detail::\S+::\w+\(.*\}\n",
    re.M,
)


def exposed_classes(text: str) -> set[str]:
    """The names that public classes and aliases stand on, and the bases of those."""
    bases = {found[1]: found[2] for found in CLASS.finditer(text)}
    pending = re.findall(r"\w+", " ".join(EXPOSURE.findall(DETAIL.sub("", text))))
    exposed = set()
    while pending:
        name = pending.pop()
        if name in bases and name not in exposed:
            exposed.add(name)
            pending += re.findall(r"\w+", bases[name])
    return exposed


def public_part(text: str, exposed: set[str]) -> str:
    def thinned(namespace: re.Match[str]) -> str:
        kept = (found[0] for found in CLASS.finditer(namespace[3]) if found[1] in exposed)
        return namespace[1] + "".join(kept) + "}\n"

    return PLUMBING.sub("", DETAIL.sub(thinned, text))


def main() -> int:
    output = Path(sys.argv[1])
    headers = {
        path.relative_to("include"): path.read_text()
        for path in Path("include").rglob("*.hpp") if "detail" not in path.parts
    }
    exposed = exposed_classes("".join(headers.values()))
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as copy:
        for name, text in headers.items():
            Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, name).write_text(public_part(text, exposed))
        places = {"WEFT_HEADERS": copy, "WEFT_REFERENCE": str(output)}
        status = subprocess.run(["doxygen", "docs/Doxyfile"], env=os.environ | places).returncode
    if status == 0:
        print(f"The reference is in {output}/index.html")
    return status


if __name__ == "__main__":
    sys.exit(main())
