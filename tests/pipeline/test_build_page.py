"""The explorer's build page after real builds, a rollback and a `forget`."""

from tests.explorer.fixtures import browser, open_page, start_server
from tests.pipeline.scenario import OWNER, PHOTO, PRIVATE_PHOTO, TAG

__all__ = ["browser", "open_page", "start_server"]


def read_cards(explorer):
    """Return the count and the change of each card, by its label."""
    cards = explorer.page.locator(".stat-cards div").evaluate_all(
        "cards => cards.map(card => [...card.children].map(child => child.textContent))"
    )
    return {label: [count, *change] for count, label, *change in cards}


def read_rejections(explorer):
    return explorer.page.locator("section:has(> h2:text('Rejected photos')) .bar").all_text_contents()


def test_page_shows_second_build(open_page, start_server, two_builds):
    explorer = open_page(f"{start_server(two_builds.lake)}#page=build")
    cards = read_cards(explorer)
    assert (cards["photos read"], cards["kept"], cards["rejected"]) == (["69", "+1"], ["68", "+1"], ["1", "no change"])
    assert read_rejections(explorer) == ["private1"] and PRIVATE_PHOTO not in explorer.page.content()
    assert explorer.page.locator("section:has(> h2:text('New topics')) >> text=lighthouse").is_visible()


def test_page_shows_rollback(open_page, start_server, rolled_back):
    explorer = open_page(f"{start_server(rolled_back.lake)}#page=build")
    assert "created by rollback" in explorer.text
    assert read_cards(explorer)["kept"] == ["67", "−1"]
    assert explorer.page.locator("section:has(> h2:text('Removed topics')) >> text=lighthouse").is_visible()


def test_page_shows_forget_without_naming_what_it_erased(open_page, start_server, erasure):
    explorer = open_page(f"{start_server(erasure.scenario.lake)}#page=build")
    assert "created by forget" in explorer.text and "no earlier build" in explorer.text
    assert (read_cards(explorer)["rejected"], read_rejections(explorer)) == (["8"], ["forgotten8"])
    assert not any(name in explorer.page.content() for name in (OWNER, PHOTO, TAG))
    explorer.navigate_to(topic="_all", photo=PHOTO)
    assert explorer.heading == "Not found"
