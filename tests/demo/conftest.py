from tests.explorer.fixtures import browser, open_page, start_server

__all__ = ["browser", "open_page", "start_server"]
