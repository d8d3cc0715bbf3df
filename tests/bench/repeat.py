"""Makes a large recording from a real one, by repeating its build."""

import shutil
import sqlite3
from pathlib import Path

# The columns that hold an id, by the table that it is of.
IDS = {"processes": ["process_id"], "execs": ["exec_id"], "steps": ["step_id", "needs_id"],
       "phases": ["span_id", "sequence_id"], "drivers": ["driver_id"]}
TIMES = ["start_ns", "end_ns", "time_ns", "until_ns", "ready_ns"]
TABLES = ["processes", "execs", "phases", "steps", "commands", "memory", "busy", "samples",
          "edges", "step_files", "drivers"]


def shift_varints(blob: bytes, by: int) -> bytes:
    result = bytearray()
    value = bits = 0
    for byte in blob:
        value, bits = value | (byte & 0x7f) << bits, bits + 7
        if byte < 0x80:
            value += by
            while value >= 0x80:
                result.append(value & 0x7f | 0x80)
                value >>= 7
            result.append(value)
            value = bits = 0
    return bytes(result)


def expression(table: str, column: str, strides: dict[str, int], wall: int) -> str:
    owner = table if column in ("id", "parent_id") else next(
        (name for name, columns in IDS.items() if column in columns), "")
    if owner:
        return f"{column} + copy * {strides[owner]}"
    if column in TIMES:
        return f"{column} + copy * {wall}"
    if table == "steps" and column == "name":
        return "copy || '/' || name"
    if table == "steps" and column == "processes":
        return f"shift(processes, copy * {strides['processes']})"
    return column


def repeat(source: Path, target: Path, steps: int, samples: int) -> str:
    """Repeats until there are that many steps, and samples. Returns what it then holds."""
    shutil.copy(source, target)
    database = sqlite3.connect(target)
    database.create_function("shift", 2, shift_varints)

    def value(query: str) -> int:
        return int(database.execute(query).fetchone()[0])

    strides = {table: value(f"SELECT coalesce(max(id), 0) FROM {table}") for table in IDS}
    wall = value("SELECT value FROM counters WHERE name = 'wall_ns'")
    copies = -(-steps // value("SELECT count(*) FROM steps"))
    for table in TABLES:
        count = copies
        if table == "samples":
            count = -(-samples // value("SELECT count(*) FROM samples"))
        columns = [expression(table, row[1], strides, wall)
                   for row in database.execute(f"PRAGMA table_info({table})")]
        database.execute(
            "WITH RECURSIVE copies(copy) AS"
            " (SELECT 1 UNION ALL SELECT copy + 1 FROM copies LIMIT ?)"
            f" INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table}",
            [min(count, copies) - 1])
    database.execute("UPDATE counters SET value = value * ? WHERE name = 'wall_ns'"
                     " OR name = 'total.processes' OR name LIKE 'total.cpu_ns.%'", [copies])
    database.commit()
    held = ", ".join(f"{value(f'SELECT count(*) FROM {table}'):,} {table}"
                     for table in ("steps", "processes", "edges", "phases", "samples", "stacks"))
    database.close()
    return held
