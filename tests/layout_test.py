"""The rules of the source tree: headers keep to their layers, and every source file is built."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = ROOT / "include/weft"

# A file includes only from its own layer and those before it. The last is the top-level headers.
LAYERS = [
    "detail/base", "detail/os", "detail/reactor", "detail/sched",
    "core", "time", "sync", "io", "net", "observe", "sim", "",
]


def layer(path):
    """The index in LAYERS of a path under include/weft/, or None if it is in no layer."""
    if "/" not in path:
        return LAYERS.index("")
    return next((i for i, name in enumerate(LAYERS) if path.startswith(name + "/")), None)


def library_files(pattern="*.[hi]pp"):
    return sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob(pattern))


def includes(path):
    """The files of the library that a file includes, relative to include/weft/."""
    for quote, name in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', path.read_text(), re.M):
        if name.startswith("weft/"):
            yield os.path.normpath(name.removeprefix("weft/"))
        elif quote == '"':
            yield os.path.relpath(path.parent / name, LIBRARY)


class Layout(unittest.TestCase):
    maxDiff = None

    def test_every_header_is_in_a_layer(self):
        self.assertTrue(library_files())
        self.assertEqual([name for name in library_files() if layer(name) is None], [])

    def test_no_header_includes_a_later_layer(self):
        upward = [
            f"{name} includes {included}"
            for name in library_files() if layer(name) is not None
            for included in includes(LIBRARY / name)
            if layer(included) is None or layer(included) > layer(name)
        ]
        self.assertEqual(upward, [])

    def test_the_compiled_form_holds_every_ipp_file(self):
        missing = set(library_files("*.ipp")) - set(includes(ROOT / "lib/weft.cpp"))
        self.assertEqual(sorted(missing), [], "run: scripts/lib-source > lib/weft.cpp")

    def test_no_class_of_an_optional_feature_has_a_key_function(self):
        declaration = r"^ +(?!WEFT_INLINE|WEFT_COLD WEFT_INLINE)\w[^{}\n]*\).* (?:override|final);$"
        unmarked = [
            f"{name}: {line.strip()}"
            for name in library_files("*.hpp")
            if name.startswith(("core/", "time/", "sync/", "io/", "net/")) and "tls" not in name
            for line in re.findall(declaration, (LIBRARY / name).read_text(), re.M)
        ]
        self.assertEqual(unmarked, [], "declare each WEFT_INLINE, or GCC compiles it in every file")

    def test_every_test_and_sample_is_named_in_a_meson_file(self):
        def is_named(path):
            lists = (folder / "meson.build" for folder in path.parents if ROOT in folder.parents)
            text = next(file for file in lists if file.exists()).read_text()
            return re.search(rf"['/]{re.escape(path.stem)}(\.cpp)?'", text)

        sources = [*ROOT.glob("tests/**/*_test.cpp"), *ROOT.glob("samples/*.cpp")]
        self.assertEqual([str(p.relative_to(ROOT)) for p in sources if not is_named(p)], [])

    def test_every_header_with_an_atomic_is_known_to_the_model_checks(self):
        known = re.findall(r"^\[(.+)\]$", (ROOT / "tests/model/mutations.txt").read_text(), re.M)
        unknown = [
            name for name in library_files()
            if re.search(r"\batomic(<|_)|__atomic_", (LIBRARY / name).read_text())
            and name not in known
        ]
        self.assertEqual(unknown, [], "give each a section in tests/model/mutations.txt")


if __name__ == "__main__":
    unittest.main()
