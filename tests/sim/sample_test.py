"""Usage: sample_test.py RETRY_BUG

The retry-bug sample finds its bug, replays it, and passes once it is mended.
"""

import os
import re
import subprocess
import sys
import unittest


def run(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "WEFT_SEED"}
    return subprocess.run([PROGRAM, *arguments], env={**inherited, **variables}, text=True,
                          capture_output=True, timeout=300, check=False)


class RetryBug(unittest.TestCase):
    def test_the_bug_is_found_and_its_seed_replays_it(self):
        found = run()
        self.assertEqual(found.returncode, 1)
        self.assertIn("3 deposits were credited as", found.stderr)
        seed = re.search(r"WEFT_SEED=(\d+)", found.stderr).group(1)
        self.assertEqual(run(WEFT_SEED=seed).stderr, found.stderr)
        self.assertEqual(run("--mended", WEFT_SEED=seed).returncode, 0)

    def test_the_mended_bank_passes(self):
        mended = run("--mended")
        self.assertEqual((mended.returncode, mended.stderr), (0, ""))

    def test_bad_input_is_explained(self):
        self.assertEqual(run("--mend").returncode, 2)
        self.assertIn('WEFT_SEED is "many"', run(WEFT_SEED="many").stderr)


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
