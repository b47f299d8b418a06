"""The `.index` file of a TensorFlow checkpoint, or the whole of a single-file one: a sorted table in LevelDB's layout.

It is blocks of keys and values, then a block that says where those are, then a footer that says where that is.
"""

from collections.abc import Iterator, Mapping

from ...base import extras
from ..crc32c import masked_crc32c

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_SIZE = 48
_PLAIN, _SNAPPY = 0, 1  # the last byte of a block
_SNAPPY_RATIO_LIMIT = 22  # its densest code spells 64 bytes in 3
_KEY_LIMIT = 4096  # keys share prefixes, so without a limit a small file could spell out gigabytes of them


class Malformed(Exception):
    """The bytes are not what the format says. The caller knows which file they came from."""


class Cursor:
    """Reads bytes in order, and never past their end."""

    def __init__(self, content: bytes, position: int = 0) -> None:
        self.content, self.position = content, position

    @property
    def remaining(self) -> int:
        return len(self.content) - self.position

    def take(self, size: int) -> bytes:
        if size > self.remaining:
            raise Malformed(f"it claims {size} bytes where {max(self.remaining, 0)} remain")
        self.position += size
        return self.content[self.position - size : self.position]

    def uint32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def varint(self) -> int:
        number = 0
        for shift in range(0, 64, 7):
            (byte,) = self.take(1)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise Malformed("a number has more than 64 bits")


def read_table(content: bytes) -> dict[bytes, bytes]:
    if len(content) < _FOOTER_SIZE or not content.endswith(MAGIC):
        raise Malformed("it is truncated, or is not a TensorFlow checkpoint or the index of one")
    footer = Cursor(content[-_FOOTER_SIZE:])
    _block(content, footer)  # the metadata, which checkpoints leave empty
    table: dict[bytes, bytes] = {}
    for _, handle in _items(_block(content, footer)):
        for key, value in _items(_block(content, Cursor(handle))):
            if key in table:
                raise Malformed(f"it has the key {key!r} twice")
            table[key] = value
    return table


def _block(content: bytes, handle: Cursor) -> bytes:
    cursor = Cursor(content, handle.varint())
    block = cursor.take(handle.varint() + 1)
    if masked_crc32c(block) != cursor.uint32():
        raise Malformed("it is damaged: the checksum of a block does not match")
    if block[-1] not in (_PLAIN, _SNAPPY):
        raise Malformed("a block is compressed in an unknown way")
    return _decompressed(block[:-1]) if block[-1] == _SNAPPY else block[:-1]


def _decompressed(block: bytes) -> bytes:
    cramjam = extras.require("cramjam", "files", "Reading a compressed checkpoint")
    if Cursor(block).varint() > _SNAPPY_RATIO_LIMIT * len(block):
        raise Malformed("a compressed block claims more bytes than it can hold")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise Malformed(f"a compressed block is damaged ({error})") from None


def _items(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """A block ends in a list of places to seek to, which reading it all has no use for."""
    seek_list_size = 4 * int.from_bytes(block[-4:], "little") + 4
    if seek_list_size > len(block):
        raise Malformed("a block claims more bytes than it has")
    cursor, key = Cursor(block[:-seek_list_size]), b""
    while cursor.remaining:
        shared, fresh, value_size = cursor.varint(), cursor.varint(), cursor.varint()
        if shared > len(key) or shared + fresh > _KEY_LIMIT:
            raise Malformed("a key claims an impossible length")
        key = key[:shared] + cursor.take(fresh)
        yield key, cursor.take(value_size)


# Writing


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def write_table(table: Mapping[bytes, bytes]) -> bytes:
    content = bytearray()

    def add_block(items: Mapping[bytes, bytes]) -> bytes:
        """Gives the block's handle. No key shares a prefix, so a reader may seek to any."""
        block, starts = bytearray(), []
        for key, value in sorted(items.items()):
            starts.append(len(block))
            block += varint(0) + varint(len(key)) + varint(len(value)) + key + value
        for number in [*(starts or [0]), len(starts) or 1]:
            block += number.to_bytes(4, "little")
        handle = varint(len(content)) + varint(len(block))
        block.append(_PLAIN)
        content.extend(block + masked_crc32c(bytes(block)).to_bytes(4, "little"))
        return handle

    data = add_block(table)
    handles = add_block({}) + add_block({max(table): data})
    return bytes(content) + handles.ljust(_FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC
