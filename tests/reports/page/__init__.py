"""The HTML report, in headless browsers. As a package, its tests can share one Chromium."""
