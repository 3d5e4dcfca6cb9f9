# A gdb printer for stamps.mach. A variable with the stamp N has a type named `__stamp_N`.

import gdb

# A real front end would write this table beside the program.
TYPES = {101: "int", 102: "int", 103: "int", 104: ["Sunny", "Cloudy", "Rainy"]}


class Word:
    def __init__(self, value, source_type):
        self.value, self.source_type = value, source_type

    def to_string(self):
        number = int(self.value) >> 1
        return str(number) if self.source_type == "int" else self.source_type[number]


def find_printer(value):
    prefix, _, stamp = (value.type.name or "").rpartition("_")
    if prefix == "__stamp" and not value.is_optimized_out:
        return Word(value, TYPES[int(stamp)])


gdb.pretty_printers.append(find_printer)
