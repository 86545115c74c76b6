import photogist
from tests.images.samples import draw_scene, encode_image
from tests.sources.corpora import create_tar, write_file


def test_only_public_images_are_copied_out_of_an_archive(tmp_path):
    jpeg, private_jpeg = encode_image(), encode_image(draw_scene(200, 100))
    members = {"../a.jpg": jpeg, "../a.json": {"public": True}, "b.jpg": private_jpeg, "b.json": {"public": False}}
    members |= {"c.jpg": "secret", "c.json": {"public": True}}
    settings = photogist.load_settings(None, {"features.set": "classic"})
    summary = photogist.summarize(write_file(tmp_path / "000.tar", create_tar(members)), 3, settings=settings)
    summary.copy_originals(tmp_path / "picks")
    assert [path.read_bytes() for path in (tmp_path / "picks").glob("[!.]*")] == [jpeg]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["000.tar", "picks"]
