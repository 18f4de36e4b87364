"""Usage: chat_test.py PROGRAM [TEST]...

Drives the chat sample with plain sockets.
"""

import re
import signal
import socket
import struct

from servers import SampleTest, main

LIMIT = 512
FLOOD = 4000  # Lines: more than the room and a client's socket buffers hold together.


class Chat(SampleTest):
    def expect(self, peer, *lines):
        for line in lines:
            self.assertEqual(peer.input.readline(), line + b"\n")

    def arrive(self):
        peer = self.connect()
        self.expect(peer, b"* your nickname?")
        return peer

    def join(self, name, *present):
        peer = self.connect_and_send(name + b"\r\n")
        self.expect(peer, b"* your nickname?")
        for each in (peer, *present):
            self.expect(each, b"* %s joined" % name)
        return peer

    def flood(self, speaker):
        """Says FLOOD numbered lines as ann, who must hear each. Gives the notices among them."""
        notices = []
        for start in range(0, FLOOD, 20):
            lines = [b"%0*d\n" % (LIMIT, number) for number in range(start, start + 20)]
            speaker.send(b"".join(lines))
            for line in lines:
                while (heard := speaker.input.readline()).startswith(b"*"):
                    notices.append(heard)
                self.assertEqual(heard, b"ann: " + line)
        return notices

    def test_everybody_hears_lines_with_either_ending(self):
        self.start()
        ann = self.join(b"ann")
        bob = self.join(b"bob", ann)
        ann.send(b"one\ntwo\r\n\x1b[2Jthr")
        self.expect(bob, b"ann: one", b"ann: two")
        bob.send(b"between\n")
        self.expect(ann, b"ann: one", b"ann: two", b"bob: between")
        ann.send(b"ee\n")
        self.expect(bob, b"bob: between", b"ann: ?[2Jthree")

    def test_a_close_or_a_reset_gives_a_notice_and_frees_the_nickname(self):
        self.start()
        ann = self.join(b"ann")
        for reset in (0, 1):
            bob = self.join(b"bob", ann)
            bob.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
            bob.close()
            self.expect(ann, b"* bob left")
        ann.close()
        self.assertEqual(self.stop(), b"")

    def test_a_bad_or_taken_nickname_is_refused(self):
        self.start()
        self.join(b"ann")
        for name, why in [(b"ann", b"taken"), (b"", b"1 to 16"), (b"a b", b"1 to 16"),
                          (b"n" * 17, b"1 to 16")]:
            peer = self.arrive()
            peer.send(name + b"\n")
            self.assertIn(why, peer.input.read())

    def test_a_line_past_the_limit_ends_only_its_sender(self):
        self.start()
        ann = self.join(b"ann")
        bob = self.join(b"bob", ann)
        bob.send(b"x" * LIMIT + b"\r\n" + b"y" * (LIMIT + 1) + b"\n")
        self.expect(ann, b"bob: " + b"x" * LIMIT, b"* bob left")
        self.assertTrue(bob.input.read().endswith(b"* a line may have 512 bytes\n"))

    def test_a_slow_client_holds_nobody_up_and_is_told_what_it_missed(self):
        self.start("--timeout", 600000)
        ann = self.join(b"ann")
        slow = self.join(b"slow", ann)
        self.assertEqual(self.flood(ann), [])
        heard = missed = 0
        while heard + missed < FLOOD:
            line = slow.input.readline()
            if gap := re.fullmatch(rb"\* you have missed (\d+) lines so far\n", line):
                missed = int(gap[1])
            else:
                self.assertEqual(int(line.removeprefix(b"ann: ")), heard + missed)
                heard += 1
        self.assertGreater(missed, 0)

    def test_a_client_that_never_reads_is_dropped(self):
        self.start("--timeout", 2000)
        ann = self.join(b"ann")
        self.join(b"deaf", ann)
        self.assertEqual(self.flood(ann) or [ann.input.readline()], [b"* deaf left\n"])
        ann.close()
        self.assertIn(b"too slow", self.stop())

    def test_stopping_tells_the_clients_while_one_is_stuck(self):
        self.start("--timeout", 600000, "--grace", 600000)
        ann = self.join(b"ann")
        deaf = self.join(b"deaf", ann)
        nameless = self.arrive()
        self.flood(ann)
        self.server.send_signal(signal.SIGTERM)
        for peer in (ann, nameless):
            self.assertTrue(peer.input.read().endswith(b"* the server is stopping\n"))
            peer.close()
        deaf.close()
        self.assertEqual(self.wait_for_exit(), b"")

    def test_stopping_outlasts_a_stuck_client(self):
        self.start("--timeout", 600000, "--grace", 20)
        ann = self.join(b"ann")
        self.join(b"deaf", ann)
        self.flood(ann)
        self.assertEqual(self.stop(), b"")


if __name__ == "__main__":
    main()
