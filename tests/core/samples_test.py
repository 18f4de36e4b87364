"""Usage: samples_test.py CHECKSUM CALLBACK

Runs the two samples, and compares the first with find and cksum.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ODD_NAMES = [b"two words", b"-dash", b"new\nline", b"back\\slash", b"{}", b"\xff\xfe", b"n" * 255]
NOBODY = 65534


def run(*command, **options):
    return subprocess.run(command, stderr=subprocess.PIPE, timeout=120, check=False,
                          **{"stdout": subprocess.PIPE, **options})


class Checksum(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.home = Path(directory.name)
        self.home.chmod(0o755)
        self.program = shutil.copy(CHECKSUM, self.home / "checksum")
        self.tree = self.home / "tree"
        self.tree.mkdir()

    def compare(self, *roots, **options):
        ours = run(self.program, *roots, cwd=self.home, **options)
        theirs = run("find", *roots, "-type", "f", "-exec", "cksum", "{}", "+", cwd=self.home,
                     **options)
        self.assertEqual(sorted(ours.stdout.split(b"\n")), sorted(theirs.stdout.split(b"\n")))
        self.assertEqual(ours.returncode, theirs.returncode, ours.stderr)
        return ours

    def test_it_matches_cksum_on_odd_names_sizes_and_kinds_of_file(self):
        chance = random.Random(1)
        deep = self.tree.joinpath(*["deeper"] * 40)
        deep.mkdir(parents=True)
        for name in ODD_NAMES:
            (deep / os.fsdecode(name)).write_bytes(name)
        for size in [0, 1, 255, 256, 65535, 65536, 65537, 1_000_000]:
            (self.tree / f"size {size}").write_bytes(chance.randbytes(size))
        for number in range(700):
            (self.tree / str(number)).write_bytes(chance.randbytes(number))
        (self.tree / "empty").mkdir()
        (self.tree / "loop").symlink_to(".")
        (self.tree / "dangling").symlink_to("nowhere")
        os.mkfifo(self.tree / "fifo")
        self.assertGreater(self.compare("tree").stdout.count(b"\n"), 700)
        self.compare("tree/", "tree/size 0", "tree/empty")

    def test_what_cannot_be_read_is_named_and_the_rest_is_summed(self):
        (self.tree / "open").write_text("open")
        (self.tree / "secret").touch(mode=0)
        (self.tree / "locked").mkdir(mode=0)
        unprivileged = {"user": NOBODY} if os.geteuid() == 0 else {}
        ours = self.compare("tree", "missing", **unprivileged)
        self.assertEqual(ours.returncode, 1)
        for name in [b"tree/secret", b"tree/locked", b"missing"]:
            self.assertIn(name, ours.stderr)

    def test_output_that_cannot_be_written_is_an_error(self):
        with open("/dev/full", "wb") as full:
            self.assertEqual(run(self.program, self.program, stdout=full).returncode, 1)


class Callback(unittest.TestCase):
    def test_it_gives_a_value_an_error_and_a_timeout(self):
        ours = run(CALLBACK, text=True)
        self.assertEqual(ours.returncode, 0, ours.stderr)
        self.assertEqual(ours.stdout.splitlines(), [
            '"bread": 125 cents', '"": Invalid argument', '"truffle": deadline passed'])


if __name__ == "__main__":
    CHECKSUM, CALLBACK = sys.argv[1:3]
    os.umask(0o022)
    unittest.main(argv=sys.argv[:1])
