"""Memory as 64-bit cells. Touching one that was not provided is an error."""

from interpreter.ir import UnprovedError


class Memory:
    """None is a value that could be anything. `words` cuts and joins the others."""

    def __init__(self, words):
        self.words, self.cells, self.writable, self.end = words, {}, set(), 1 << 40

    def provide(self, values, writable=True, at=None):
        """Returns their address, which has nothing on either side."""
        if at is None:
            at = self.end
            self.end += (len(values) // 8 + 1024) * 64
        addresses = range(at, at + 8 * len(values), 8)
        self.cells.update(zip(addresses, values, strict=True))
        self.writable.update(addresses if writable else ())
        return at

    def read(self, at, count):
        """Whole cells."""
        cells = self.cells
        try:
            return [cells[address] for address in range(at, at + 8 * count, 8)]
        except KeyError as error:
            raise UnprovedError(f"reads outside its operands, at {error.args[0]:#x}") from None

    def write(self, at, values):
        addresses = range(at, at + 8 * len(values), 8)
        if not self.writable.issuperset(addresses):
            raise UnprovedError(f"writes outside its result, near {at:#x}")
        self.cells.update(zip(addresses, values, strict=True))

    def pieces(self, at, size):
        """For each cell of these bytes: its address, and the first bit and the bits within it."""
        for cell in range(at - at % 8, at + size, 8):
            start = max(at, cell)
            yield cell, 8 * (start - cell), 8 * (min(at + size, cell + 8) - start)

    def load_bytes(self, at, size):
        cut = self.words.extract
        pieces = self.pieces(at, size)
        return self.words.concat([(cut(*self.read(c, 1), bit, n), n) for c, bit, n in pieces])

    def store_bytes(self, at, size, value):
        cut, done = self.words.extract, 0
        for cell, bit, count in self.pieces(at, size):
            old, above = self.cells.get(cell), 64 - bit - count
            new = [(old, 0, bit), (value, done, count), (old, bit + count, above)]
            self.write(cell, [self.words.concat([(cut(x, i, n), n) for x, i, n in new if n])])
            done += count

    def copy(self, target, source, size):
        if target % 8 == source % 8 == size % 8 == 0:
            self.write(target, self.read(source, size // 8))
        else:
            self.store_bytes(target, size, self.load_bytes(source, size))

    def fill(self, at, size, byte):
        if at % 8 == size % 8 == 0:
            self.write(at, [byte * 0x0101010101010101] * (size // 8))
        else:
            self.store_bytes(at, size, int.from_bytes([byte] * size))

    def load(self, at, type_):
        if type_.bits == 64 and at % 8 == 0 and type_.kind != "array":
            values = self.read(at, type_.count)
            return values if type_.kind == "vector" else values[0]
        if type_.kind == "scalar":
            return self.load_bytes(at, type_.size)
        return [self.load(at + i, member) for i, member in map(type_.member, range(type_.count))]

    def store(self, at, type_, value):
        if type_.bits == 64 and at % 8 == 0 and type_.kind != "array":
            self.write(at, value if type_.kind == "vector" else [value])
        elif type_.kind == "scalar":
            self.store_bytes(at, type_.size, value)
        else:
            for index, each in enumerate(value):
                step, member = type_.member(index)
                self.store(at + step, member, each)
