"""Usage: priorities_test.py PROGRAM"""

import re

from servers import SampleTest, main, run


class Priorities(SampleTest):
    def test_it_times_three_rounds_and_ends_by_itself(self):
        ended = run(self.program, text=True)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        rounds = re.findall(r"p50 +(\d+) us +p99 +(\d+) us", ended.stdout)
        self.assertEqual(len(rounds), 3, ended.stdout)
        for median, tail in rounds:
            self.assertLessEqual(int(median), int(tail))


if __name__ == "__main__":
    main()
