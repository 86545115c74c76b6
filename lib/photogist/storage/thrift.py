"""A decoder of Thrift's compact protocol, for the parts of Parquet's metadata that PyArrow does not expose."""

from typing import Any

# Type codes. Parquet's metadata has no maps, sets or UUIDs.
_TRUE, _FALSE, _BYTE, _INT16, _INT32, _INT64, _DOUBLE, _BINARY, _LIST, _STRUCT = *range(1, 10), 12
_LONG_LIST_MARKER = 15


class ThriftReader:
    """Reads values from `data`, starting at `position`."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data, self.position = data, position

    def read_struct(self) -> dict[int, Any]:
        """Return the fields of a struct by field id. Bytes and doubles are returned undecoded."""
        fields, field_id = {}, 0
        while header := self._read_byte():
            id_delta, type_code = divmod(header, 16)
            field_id = field_id + id_delta if id_delta else self.read_integer()
            fields[field_id] = type_code == _TRUE if type_code <= _FALSE else self._read_value(type_code)
        return fields

    def read_list_header(self) -> tuple[int, int]:
        """Return the length of a list and the type code of its elements."""
        length, type_code = divmod(self._read_byte(), 16)
        return self._read_varint() if length == _LONG_LIST_MARKER else length, type_code

    def read_integer(self) -> int:
        zigzag = self._read_varint()
        return (zigzag >> 1) ^ -(zigzag & 1)

    def _read_value(self, type_code: int) -> Any:
        if _INT16 <= type_code <= _INT64:
            return self.read_integer()
        if type_code == _STRUCT:
            return self.read_struct()
        if type_code == _LIST:
            length, element_type_code = self.read_list_header()
            return [self._read_value(element_type_code) for _ in range(length)]
        if type_code > _BINARY:
            raise ValueError(f"Unsupported Thrift type code {type_code} at byte {self.position}.")
        byte_count = self._read_varint() if type_code == _BINARY else 8 if type_code == _DOUBLE else 1
        self.position += byte_count
        return self._data[self.position - byte_count : self.position]

    def _read_varint(self) -> int:
        value = shift = 0
        while (byte := self._read_byte()) >= 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def _read_byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]
