import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photogist.images.formats import ImageError
from photogist.images.xmp import parse_xmp
from tests.images.samples import create_xmp

PACKET = create_xmp(["boat"], 'xap:Rating="-1"')
REGION_NAMESPACE = 'xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"'


def create_rdf_bag(name, *items, namespace=""):
    return f"<{name} {namespace}><rdf:Bag>{''.join(f'<rdf:li>{item}</rdf:li>' for item in items)}</rdf:Bag></{name}>"


def test_parse_xmp_reads_rating_from_attribute_or_element():
    assert parse_xmp(create_xmp(attributes='xap:Rating="4"')).rating == "4"
    assert parse_xmp(create_xmp(elements="<xap:Rating>-1</xap:Rating>")).rating == "-1"


def test_parse_xmp_ignores_rating_in_other_namespace():
    assert parse_xmp(create_xmp(attributes='lr:Rating="4"')).rating is None


def test_parse_xmp_converts_windows_rating_to_stars():
    assert parse_xmp(create_xmp(attributes='xmlns:m="http://ns.microsoft.com/photo/1.0/" m:Rating="99"')).rating == 5


def test_parse_xmp_ignores_nested_descriptions():
    region = '<rdf:Description xap:Rating="-1"><dc:creator>Someone</dc:creator></rdf:Description>'
    block = parse_xmp(create_xmp(elements=f"<lr:Regions>{region}</lr:Regions>"))
    assert (block.rating, block.owner) == (None, None)


@pytest.mark.parametrize("packet", [PACKET + b"\0\0", b"\xef\xbb\xbf\n" + PACKET, PACKET.decode().encode("utf-16")])
def test_parse_xmp_accepts_padding_and_byte_order_marks(packet):
    assert parse_xmp(packet).rating == "-1"


@pytest.mark.parametrize("packet", [create_xmp(["R & D"]), b"<html></html>", b"\0" * 9, create_xmp() + PACKET])
def test_parse_xmp_raises_for_malformed_packet(packet):
    with pytest.raises(ImageError, match="Invalid XMP"):
        parse_xmp(packet)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, PACKET.index(b"</x:xmpmeta>")))
def test_parse_xmp_raises_for_every_truncation(length):
    with pytest.raises(ImageError, match="Invalid XMP"):
        parse_xmp(PACKET[:length])


@pytest.mark.parametrize(
    "attributes",
    [
        'exif:GPSLatitude="34,30.0S" exif:GPSLongitude="58,15,0W"',
        'exif:GPSLatitude="34.5" exif:GPSLatitudeRef="S" exif:GPSLongitude="58.25" exif:GPSLongitudeRef="W"',
        'exif:GPSLatitude="-34.5" exif:GPSLatitudeRef="S" exif:GPSLongitude="-58.25"',
    ],
)
def test_parse_xmp_keeps_sign_of_coordinates(attributes):
    block = parse_xmp(create_xmp(attributes=attributes))
    assert (block.latitude, block.longitude) == (-34.5, -58.25)


def test_parse_xmp_reads_people_from_face_regions_only():
    regions = [
        '<rdf:Description r:Name="Ann" r:Type="Face"/>',
        "<rdf:Description><r:Name>Bo</r:Name></rdf:Description>",
        '<rdf:Description r:Name="Rex" r:Type="Pet"/>',
    ]
    elements = f"<r:Regions {REGION_NAMESPACE}>{create_rdf_bag('r:RegionList', *regions)}</r:Regions>"
    assert parse_xmp(create_xmp(elements=elements)).people == ["Ann", "Bo"]
