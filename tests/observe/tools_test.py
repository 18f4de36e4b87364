"""What other programs make of Weft's outputs. Usage: tools_test.py DIAGNOSE CORE_SUBJECT"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIAGNOSE, CORE_SUBJECT = sys.argv[1:3]


def run(*command, **environment):
    return subprocess.run(
        command, env={**os.environ, **environment}, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, text=True, timeout=120, check=False,
    )


def guilty_line(mode):
    lines = (ROOT / "samples/diagnose.cpp").read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if f'The fault of "{mode}"' in line]
    return f"diagnose.cpp:{number} "


class Sample(unittest.TestCase):
    def test_each_mode_names_its_guilty_line(self):
        symptoms = {
            "leak": '1000 tasks "backend", waiting: send on channel',
            "cycle": "a cycle of mutexes",
            "blocking": 'stall: task "settings"',
            "poll": 'task "poller"',
        }
        for mode, symptom in symptoms.items():
            with self.subTest(mode):
                result = run(DIAGNOSE, mode)
                self.assertEqual(result.returncode, 0, result.stdout)
                self.assertIn(symptom, result.stdout)
                self.assertIn(guilty_line(mode), result.stdout)
                self.assertIn(guilty_line(mode), (ROOT / "docs/diagnosing.md").read_text())

    def trace_of(self, mode):
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(run(DIAGNOSE, mode, WEFT_TRACE=folder + "/trace").returncode, 0)
            events = json.loads(Path(folder, "trace").read_text())["traceEvents"]
        return lambda phase: [event for event in events if event["ph"] == phase]

    def test_a_trace_has_a_track_for_each_worker_and_arrows_between_slices(self):
        events = self.trace_of("cycle")
        self.assertLessEqual({"worker 0", "worker 1"}, {e["args"]["name"] for e in events("M")})
        self.assertEqual({e["name"] for e in events("X")}, {"save", "withdraw"})
        self.assertTrue(events("s"))
        self.assertEqual([e["id"] for e in events("s")], [e["id"] for e in events("f")])
        for end in events("s") + events("f"):
            self.assertTrue(any(
                e["tid"] == end["tid"] and e["ts"] <= end["ts"] <= e["ts"] + e["dur"] + 1e-3
                for e in events("X")
            ), end)

    def test_the_slices_of_a_track_do_not_overlap(self):
        slices = self.trace_of("leak")("X")
        self.assertGreater(len(slices), 2000)
        ends = {}
        for each in slices:
            self.assertGreaterEqual(each["dur"], 0)
            self.assertGreaterEqual(each["ts"] + 1e-3, ends.get(each["tid"], 0))
            ends[each["tid"]] = each["ts"] + each["dur"]


@unittest.skipUnless(shutil.which("gdb") and "WEFT_NO_CORE" not in os.environ, "needs a core file")
class Debugger(unittest.TestCase):
    def test_a_core_file_gives_the_same_awaits_and_waits_as_the_dump(self):
        with tempfile.TemporaryDirectory() as folder:
            core = folder + "/core"
            gdb = ["gdb", "-nx", "-batch"]
            live = run(*gdb, "-ex", "run", "-ex", "gcore " + core, CORE_SUBJECT).stdout
            if "ptrace" in live and not os.path.exists(core):
                self.skipTest("ptrace is not allowed")
            script = str(ROOT / "lib/weft-gdb.py")
            dead = run(*gdb, "-x", script, "-ex", "weft-dump", CORE_SUBJECT, core).stdout
        facts = r"core_subject.cpp:\d+ in [a-z_ ]*[a-z]|(?:recv on channel|lock mutex) 0x\w+"
        self.assertEqual(len(set(re.findall(facts, live))), 8, live)
        self.assertEqual(set(re.findall(facts, dead)), set(re.findall(facts, live)), dead)
        for heading in '103 tasks on 2', '50 tasks "client"', 'task "locker" in group "batch"':
            self.assertIn(heading, dead)


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    passed = result.testsRun - failed - len(result.skipped)
    print(f"cases: {passed} passed, {failed} failed", file=sys.stderr)
    sys.exit(failed > 0)
