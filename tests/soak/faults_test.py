"""Usage: faults_test.py SOAK

Shows that the soak can fail: it must notice each fault that it is told to plant.
"""

import os
import subprocess
import sys
import unittest

SOAK = sys.argv.pop(1)
COMPLAINTS = {
    "lost-message": "a message was lost",
    "repeated-message": "a message was repeated",
    "lost-byte": "a byte was lost",
    "repeated-byte": "a byte was lost or repeated",
    "memory-leak": "the heap grows",
    "descriptor-leak": "the number of descriptors grows",
}


class Soak(unittest.TestCase):
    def check(self, arguments, status, complaint, **environment):
        ended = subprocess.run([SOAK, *arguments], env=os.environ | environment, text=True,
                               capture_output=True, timeout=200, check=False)
        self.assertEqual(ended.returncode, status, ended.stdout + ended.stderr)
        self.assertRegex(ended.stderr, complaint)

    def test_each_planted_fault_is_named(self):
        for fault, complaint in COMPLAINTS.items():
            with self.subTest(fault):
                self.check(["0.2", "--plant", fault], 1, complaint)

    def test_a_hang_ends_with_a_dump(self):
        self.check(["0.2", "--plant", "hang"], 1, r"(?s)a hang\n.*\.hpp:\d+", WEFT_TEST_TIMEOUT="1")

    def test_bad_arguments_get_the_usage(self):
        for arguments in ["0"], ["-1"], ["nan"], ["1m"], ["1", "2"], ["1", "--plant", "tree"]:
            self.check(arguments, 2, "Usage")


if __name__ == "__main__":
    unittest.main()
