"""`mfhodg cache`"""

from pathlib import Path

import click

from mfhodg.cli._options import Command, cache_option


@click.command("cache", cls=Command)
@cache_option
@click.option("--clear", is_flag=True, help="Remove everything in it.")
@click.option("--cache-gb", type=click.FloatRange(0), help="Give it this size limit from now on.")
def main(cache: Path | None, clear: bool, cache_gb: float | None) -> None:
    """Show where the cache is and how large, limit it or clear it."""
    from mfhodg.runtime._cache import Cache

    store = Cache(cache)
    if clear:
        store.clear()
    if cache_gb is not None:
        store.set_limit(cache_gb)
        store.trim()
    click.echo(f"{store.entries.parent}: {store.size() / 1e9:.2f} GB of {store.limit_gb:g}")
