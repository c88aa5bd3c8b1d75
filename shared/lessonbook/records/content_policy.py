"""What a browser refuses under a Content-Security-Policy header. A header may hold several policies, and all apply."""

from collections.abc import Iterator

# Any of these makes a browser ignore 'unsafe-inline'.
_OVERRIDES_INLINE = ("'nonce-", "'sha256-", "'sha384-", "'sha512-", "'strict-dynamic'")


def _source_lists(header: str, *names: str) -> Iterator[list[str]]:
    """For each policy, the sources of the first of these directives that it has, or else those of default-src."""
    for policy in header.lower().split(","):
        directives = {words[0]: words[1:] for part in reversed(policy.split(";")) if (words := part.split())}
        if name := next((name for name in (*names, "default-src") if name in directives), None):
            yield directives[name]


def refuses_eval(header: str) -> bool:
    return any("'unsafe-eval'" not in sources for sources in _source_lists(header, "script-src"))


def refuses_data_images(header: str) -> bool:
    return any("data:" not in sources for sources in _source_lists(header, "img-src"))


def refuses_inline(header: str, kind: str) -> bool:
    """`kind` is script or style."""
    return any(
        "'unsafe-inline'" not in sources or any(source.startswith(_OVERRIDES_INLINE) for source in sources)
        for sources in _source_lists(header, f"{kind}-src-elem", f"{kind}-src")
    )
