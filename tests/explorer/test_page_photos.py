"""A photo's details, and the galleries of a cluster and of the photos that a pick represents."""

import pytest

from photogist import open_lake
from photogist.tables import DUPLICATES
from tests.explorer.api_support import append_rows
from tests.explorer.fixtures import run_server
from tools.harness.lake_factory import write_small_lake

PHOTO_IDS = [f"p{index:03}" for index in range(630)]  # In six clusters, the last of which gets none of the five picks.
MANY_TAGS = [f"tag{index:02}" for index in range(45)]
SOURCE_URL = 'https://photos.example/a b?id=1&size="o"#top'


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    topics = {"large": PHOTO_IDS, "small": PHOTO_IDS[:4], "_all": PHOTO_IDS[:20]}
    tags = {"p000": ["Rare Tag", *MANY_TAGS], "p600": ["raretag"]}
    lake_path = write_small_lake(tmp_path_factory.mktemp("photos") / "lake", topics, tags=tags)
    copies = [{"photo_id": photo_id, "duplicate_of": "p002", "similarity": 1} for photo_id in ("p008", "p014")]
    append_rows(lake_path, DUPLICATES, copies)
    return open_lake(lake_path)


def read_candidate_ids(lake, **filters):
    return sorted(row["photo_id"] for row in lake.rows("candidates", topic_id="large", **filters))


def test_all_photos_that_pick_represents_can_be_seen_and_stepped_through(open_page, url, lake):
    explorer, expected_ids = open_page(f"{url}#topic=large&photo=p001"), read_candidate_ids(lake, shown_by=2)
    assert f"It represents {len(expected_ids) - 1} other photos" in explorer.text
    assert set(explorer.get_linked_photo_ids(".represented a")) < set(expected_ids)
    explorer.click_element("text=See all")
    explorer.click_element("text=Show more")
    photo_ids = explorer.get_linked_photo_ids(".gallery a")
    assert (photo_ids[0], sorted(photo_ids)) == ("p001", expected_ids)
    explorer.click_element(".gallery .tile >> nth=-2")
    explorer.press_key("ArrowRight")
    assert explorer.route["photo"] == photo_ids[-1]


def test_cluster_link_of_non_pick_opens_its_own_cluster(open_page, url, lake):
    explorer = open_page(f"{url}#topic=large&photo=p011")
    explorer.click_element("text=Its cluster")
    explorer.click_element("text=Show more")
    assert sorted(explorer.get_linked_photo_ids(".gallery a")) == read_candidate_ids(lake, cluster_id=5)


def test_cluster_without_picks_is_shown_by_samples(open_page, url, lake):
    explorer = open_page(f"{url}#topic=large&view=cluster")
    sample_ids = explorer.get_linked_photo_ids(
        ".gallery section:has-text('Cluster 6 · 105 photos · 17% · no picks') .tile"
    )
    assert len(sample_ids) == 6 and set(sample_ids) < set(read_candidate_ids(lake, cluster_id=5))


def test_export_says_how_many_represented_photos_it_has(open_page, serve_export, lake):
    explorer = open_page(f"{serve_export(lake.uri)}#topic=large&view=rank")
    explorer.click_element(".gallery .tile")
    explorer.click_element("#panel >> text=See all")
    exported_count, total_count = len(explorer.get_linked_photo_ids(".gallery a")), lake.picks("large")[0]["stands_for"]
    assert f"Only {exported_count - 1} of these {total_count - 1} photos" in explorer.text
    explorer.click_element(".gallery .tile >> nth=-1")
    assert explorer.heading == "Not in the summary"


def test_tags_of_photo_expand_and_link_to_tagged_photos(open_page, url):
    explorer = open_page(f"{url}#topic=large&photo=p000")
    explorer.click_button("and 6 more")
    assert explorer.page.locator(".chip-list a").all_text_contents() == ["Rare Tag", *MANY_TAGS]
    explorer.click_element("text=Rare Tag")
    assert sorted(explorer.get_linked_photo_ids(".gallery a")) == ["p000", "p600"]
    explorer.navigate_to(tag="Rare Tag", photo="p600")
    assert explorer.page.locator(".chip-list a").all_text_contents() == ["raretag"]


def test_duplicates_link_to_each_other_in_topic_that_holds_them(open_page, url):
    explorer = open_page(f"{url}#topic=small&photo=p002")
    assert "2 duplicates" in explorer.text
    explorer.click_element(".duplicates a")
    assert explorer.route == {"topic": "_all", "photo": "p008"}
    assert explorer.get_linked_photo_ids(".duplicates a") == ["p002", "p014"]


def test_topic_of_only_picks_is_not_called_summarized(open_page, url):
    text = open_page(f"{url}#topic=small").text
    assert "shown in full" in text and "summarized" not in text


@pytest.mark.parametrize(
    ("id_format", "is_id_shown"),
    [("/home/secret/été {}.jpg", False), ("s3://secret/{}.jpg", False), ("2024/a & b/100% #{}+.jpg", True)],
)
def test_photo_whose_id_is_a_path_opens_with_its_source_link(open_page, tmp_path, id_format, is_id_shown):
    topics = {"cat": [id_format.format(index) for index in range(20)]}
    lake_path = write_small_lake(tmp_path / "lake", topics, credit={"source_url": SOURCE_URL})
    with run_server(lake_path) as url:
        explorer = open_page(f"{url}#topic=cat&view=rank")
        explorer.click_element(".gallery .tile")
        explorer.click_button("Next pick")
        explorer.reload_page()
        assert explorer.heading == "Pick 2 of 5"
        assert explorer.page.locator(".photo-id").all_text_contents() == [id_format.format(1)] * is_id_shown
        explorer.click_element(".non-picks a")
    assert explorer.page.locator("figure img").evaluate("image => image.naturalWidth") == 96
    assert "secret" not in explorer.page.content() + explorer.url
    link = explorer.page.get_by_role("link", name="Original")
    assert [link.get_attribute(name) for name in ("href", "rel")] == [SOURCE_URL, "noopener noreferrer"]
