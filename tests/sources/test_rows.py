import msgspec

from photogist.sources.rows import ROW_SCHEMA, PhotoRow


def test_photo_row_has_field_for_every_schema_column():
    assert set(ROW_SCHEMA.names) <= {field.name for field in msgspec.structs.fields(PhotoRow)}
