"""Usage: compiler_test.py COMPILER...

What only a compiler can show: the messages for common mistakes, and that the header-only form
works at each level of optimisation.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
COMPILER = sys.argv[1:] or ["g++"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=500, check=False)


def compile_with(*arguments):
    flags = output_of("pkg-config", "--cflags", "fmt", "liburing").stdout.split()
    return output_of(*COMPILER, "-std=c++20", f"-I{TESTS.parent}/include", *flags, *arguments)


class Compiler(unittest.TestCase):
    maxDiff = None

    def test_each_common_mistake_gets_one_error_that_names_the_cause(self):
        source = TESTS / "programs/mistakes.in"
        text = compile_with("-E", "-CC", "-xc++", source).stdout
        expected = re.findall(r"; +// error: (.+)", text)
        self.assertGreaterEqual(len(expected), 7)

        # Clang 22 files a dropped task under the second of these.
        unused = ["-Werror=unused-result", "-Werror=unused-value"]
        report = compile_with("-fsyntax-only", *unused, "-xc++", source).stderr
        errors = re.findall(r":\d+: (?:fatal )?error: (.+)", report)
        for cause in expected:
            named = [error for error in errors if cause in error]
            self.assertTrue(named, f"no error says '{cause}':\n{report}")
            errors.remove(named[0])
        self.assertEqual(errors, [])

    def check_hazards(self, *flags):
        libraries = output_of("pkg-config", "--libs", "fmt", "liburing").stdout.split()
        libraries += shlex.split(os.environ.get("LDFLAGS", ""))
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "hazards"
            built = compile_with(*flags, TESTS / "programs/hazards.cpp", *libraries, "-o", program)
            self.assertEqual(built.returncode, 0, built.stderr)
            ran = output_of(program)
        self.assertEqual((ran.returncode, ran.stdout + ran.stderr), (0, ""))

    def test_hazards_without_optimisation(self):
        self.check_hazards("-O0")

    def test_hazards_with_optimisation(self):
        self.check_hazards("-O2")

    def test_hazards_with_link_time_optimisation(self):
        self.check_hazards("-O2", "-flto")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
