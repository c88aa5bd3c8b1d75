"""Tests on a real Open WebUI. Being a package ends Chromium with the last of them."""
