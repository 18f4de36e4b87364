"""The GDB command weft-dump, which prints a program's tasks from a core file or a live process.

Usage: gdb -ex 'source weft-gdb.py' -ex weft-dump PROGRAM CORE

The program must have been built with -g. Nothing is called in it: this reads memory only.
"""

from __future__ import annotations

import re
import struct
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import gdb

# What the waits that users meet most are called. Any other is shown by its class.
WAIT_NAMES = {
    "all_of": "its child tasks",
    "all_of_range": "its child tasks",
    "nested": "its child tasks",
    "scope_operation": "its scope",
    "task_end": "joining a task",
    "lock_operation": "lock mutex",
    "send_operation": "send on channel",
    "send_copy_operation": "send on channel",
    "receive_operation": "recv on channel",
    "blocking_operation": "a blocking call",
}
MOST_AWAITS = 1024
MOST_EXAMPLES = 4
DEEPEST_INDENT = 24

Key = tuple[str, int, tuple[int, ...]]  # A state, a group and awaits, outermost first.


class Struct:
    """Where the members of one of the library's types are."""

    def __init__(self, name: str) -> None:
        self.type = gdb.lookup_type("weft::detail::" + name)

    def __getitem__(self, member: str) -> int:
        for each in self.type.fields():
            inner = each.type.strip_typedefs()
            anonymous = not each.name and inner.code == gdb.TYPE_CODE_UNION
            if member in [one.name for one in (inner.fields() if anonymous else [each])]:
                return int(each.bitpos) // 8
        raise gdb.GdbError(f"weft-dump does not fit this version of Weft: there is no {member}")

    def offsets(self, members: str) -> dict[str, int]:
        return {member: self[member] for member in members.split()}


def read(address: int, form: str = "P") -> int:
    data = gdb.selected_inferior().read_memory(address, struct.calcsize(form))
    return int(struct.unpack(form, bytes(data))[0])


def text_at(address: int) -> str:
    pointer = gdb.Value(address).cast(gdb.lookup_type("char").pointer())
    return str(pointer.string(errors="replace"))


def enumerator(enum: str, name: str) -> int:
    [found] = [each for each in Struct(enum).type.fields() if str(each.name).endswith("::" + name)]
    return int(found.enumval)


def without_templates(name: str) -> str:
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name


def describe_place(location: int) -> str:
    """A std::source_location points to the file, the function and the line."""
    signature = text_at(read(location + 8))
    signature = re.sub(r"(\{anonymous\}|\(anonymous namespace\))::", "", signature)
    function = without_templates(signature).split("(")[0].split(" ")[-1]
    if "<lambda" in signature or ")::operator()" in signature:
        function = "a lambda" + (f" of {function}" if function[-1:] not in ("", ":") else "")
    return f"{text_at(read(location))}:{read(location + 16, 'I')} in {function}"


@dataclass
class Stack:
    """Tasks with the same state, group and awaits, whose parents are alike too."""

    count: int = 0
    names: Counter[str] = field(default_factory=Counter)
    # Each is a text, and the task that holds what is waited for, or 0.
    details: Counter[tuple[str, int]] = field(default_factory=Counter)
    children: dict[Key, Stack] = field(default_factory=dict)


class Reader:
    """Reads one process's pools."""

    def __init__(self) -> None:
        self.task = Struct("task_block").offsets(
            "frame owner waiting location next_sibling inherited state resume cancelled group"
        )
        self.family = Struct("family").offsets("members_ guardian_")
        self.worker = Struct("worker").offsets("current index roots steps")
        self.pool = Struct("pool").offsets("workers guests groups")
        self.site = Struct("call_site").offsets("frame location")
        self.caller = Struct("frame_link")["caller"]
        self.name = Struct("context")["name"]
        self.waiter = Struct("wait")["task"]
        self.wait_size = int(Struct("wait").type.sizeof)
        self.active = enumerator("task_block::phase", "active")
        self.start = enumerator("resumption", "start")
        self.withdraw = enumerator("resumption", "withdraw")
        self.leave = enumerator("resumption", "leave")
        self.classes: dict[int, str] = {}
        self.names: dict[int, int] = {}  # Of every task that has been seen.

    def class_of(self, address: int) -> str:
        """The class of a polymorphic object, or "" if there is none at that address."""
        table = read(address)
        if table not in self.classes:
            symbol = gdb.execute(f"info symbol {table}", to_string=True) or ""
            found = re.match(r"vtable for (?:\w+::|final_arm<)*(\w+)", symbol)
            self.classes[table] = found[1] if found else ""
        return self.classes[table]

    def unwrap(self, wait: int) -> int:
        """A timeout or an attempt starts with the wait that it wraps, which has the same task."""
        inner = wait + self.wait_size
        while self.class_of(inner) and read(inner + self.waiter) == read(wait + self.waiter):
            wait, inner = inner, inner + self.wait_size
        return wait

    def children_of(self, wait: int) -> int | None:
        """A nursery starts with its family, which names it as the guardian."""
        family = wait + self.wait_size
        return family if read(family + self.family["guardian_"]) == wait else None

    def describe_wait(self, wait: int) -> tuple[str, int]:
        name = self.class_of(wait)
        text = WAIT_NAMES.get(name, name.removesuffix("_operation").replace("_", " "))
        if not text.endswith(("mutex", "channel")):
            return text or "something unknown", 0
        state = read(wait + self.wait_size)  # The first member of such a wait.
        holder = read(state + Struct("mutex_state")["holder"]) if name == "lock_operation" else 0
        return f"{text} {state:#x}", holder

    def with_holder(self, text: str, holder: int) -> str:
        if holder not in self.names:
            return text
        name = self.names[holder]
        return f'{text}, held by task "{text_at(name)}"' if name else f"{text}, held by a task"

    def members(self, family: int) -> Iterator[int]:
        seen = set()  # The process may have stopped while it changed the list.
        task = read(family + self.family["members_"])
        while task and task not in seen:
            seen.add(task)
            if self.class_of(task) != "bookmark":
                yield task
            task = read(task + self.task["next_sibling"])

    def awaits(self, task: int, has_frames: bool) -> tuple[int, ...]:
        places = [read(task + self.task["location"])]
        site = read(read(task + self.task["frame"]) + self.caller) if has_frames else 0
        while site and len(places) < MOST_AWAITS:
            places.append(read(site + self.site["location"]))
            site = read(read(site + self.site["frame"]) + self.caller)
        return tuple(place for place in reversed(places) if place)

    def name_of(self, task: int) -> int:
        context = read(task + self.task["inherited"])
        return read(context + self.name) if context else 0

    def add(self, task: int, parent: Stack, parent_name: int) -> tuple[Stack, int | None]:
        """Gives the task's stack, and its family of children if it has one."""
        owner = read(task + self.task["owner"])
        resume = read(task + self.task["resume"], "B")
        current = read(owner + self.worker["current"])
        parked = read(task + self.task["state"], "B") != self.active
        has_frames = parked or (current not in (0, task) and resume != self.start)
        in_wait = parked or (has_frames and resume == self.withdraw)
        wait = self.unwrap(read(task + self.task["waiting"])) if in_wait else 0
        if parked:
            state, detail = "waiting:", self.describe_wait(wait)
        elif current == task:
            state, detail = "running", (f"on worker {read(owner + self.worker['index'], 'I')}", 0)
        else:
            state, detail = "not started" if resume == self.start else "ready to run", ("", 0)
        if read(task + self.task["cancelled"], "B"):
            state = "cancelled, " + state

        key = (state, read(task + self.task["group"], "B"), self.awaits(task, has_frames))
        stack = parent.children.setdefault(key, Stack())
        stack.count += 1
        stack.details[detail] += 1
        name = self.names[task] = self.name_of(task)
        if name not in (0, parent_name):
            stack.names[text_at(name)] += 1
        return stack, self.children_of(wait) if wait else None

    def read_pool(self, pool: int) -> tuple[Stack, int]:
        """Gives the tree of stacks, whose root counts all tasks, and the number of workers."""
        begin, end = read(pool + self.pool["workers"]), read(pool + self.pool["workers"] + 8)
        workers = [read(slot) for slot in range(begin, end, 8)]
        root = Stack()
        roots = [pool + self.pool["guests"]]
        roots += [each + self.worker[kind] for kind in ("roots", "steps") for each in workers]
        families = deque((family, root, 0) for family in roots)
        while families:
            family, parent, parent_name = families.popleft()
            try:
                for task in self.members(family):
                    if read(task + self.task["resume"], "B") == self.leave:
                        continue  # It has ended.
                    stack, children = self.add(task, parent, parent_name)
                    root.count += 1
                    if children is not None:
                        families.append((children, stack, self.name_of(task)))
            except gdb.MemoryError as error:
                print(f"Some tasks are left out: {error}")
        return root, len(workers)

    def group_name(self, pool: int, group: int) -> str:
        records = pool + self.pool["groups"] + Struct("group_table")["records_"]
        return text_at(read(read(records + 8 * group) + Struct("group_record")["name"]))

    def print_pool(self, pool: int) -> None:
        root, workers = self.read_pool(pool)
        print(f"{root.count} tasks on {workers} workers")
        pending = below(root, 0)
        while pending:
            (state, group, awaits), stack, depth = pending.pop()
            heading = "task" if stack.count == 1 else f"{stack.count} tasks"
            heading += examples([f' "{name}"' for name in stack.names], ",")
            if group:
                heading += f' in group "{self.group_name(pool, group)}"'
            places = list(awaits)
            # A timeout, a shield and a scope's body are tasks, but to their author they are calls.
            while len(stack.children) == 1:
                [((inner_state, inner_group, awaits), inner)] = stack.children.items()
                if inner.count != stack.count or inner.names or inner_group != group:
                    break
                state, stack = inner_state, inner
                places += awaits
            indent = "    " * min(depth, DEEPEST_INDENT)
            details = [self.with_holder(*each) for each in stack.details]
            heading += f", {state} " + examples(details, f"\n{indent}  or ")
            print(indent if depth else "\n", heading.rstrip(), sep="")
            for place, run in groupby(places):
                repeats = sum(1 for _ in run)
                print(f"{indent}    {describe_place(place)}" + f", {repeats} deep" * (repeats > 1))
            pending += below(stack, depth + 1)


def below(stack: Stack, depth: int) -> list[tuple[Key, Stack, int]]:
    """The stack's children, the most numerous last."""
    ranked = sorted(stack.children.items(), key=lambda item: item[1].count)
    return [(key, child, depth) for key, child in ranked]


def examples(values: list[str], separator: str) -> str:
    return separator.join(values[:MOST_EXAMPLES]) + (", ..." if values[MOST_EXAMPLES:] else "")


class WeftDump(gdb.Command):
    """Print the task tree of each Weft executor: names, states, waits and await chains."""

    def __init__(self) -> None:
        super().__init__("weft-dump", gdb.COMMAND_STACK)

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        language = gdb.parameter("language")
        gdb.execute("set language c++", to_string=True)
        try:
            reader = Reader()
            entry = Struct("pool_listing")
            listing = read(int(gdb.parse_and_eval("(unsigned long)&weft_pools")))
        except gdb.error as error:
            raise gdb.GdbError(f"weft-dump needs a Weft program built with -g: {error}") from None
        finally:
            gdb.execute(f"set language {language}", to_string=True)
        if not listing:
            print("There is no executor.")
        while listing:
            reader.print_pool(read(listing + entry["pool_"]))
            listing = read(listing + entry["next_"])


WeftDump()
