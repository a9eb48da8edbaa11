"""Installs the JavaScript linter: VERSION FOLDER. It comes from conda-forge, as Java does, so Node is never needed."""

import asyncio
import sys

from rattler import Gateway, VirtualPackage, install, solve


async def fetch(version: str, folder: str) -> None:
    records = await solve(["conda-forge"], [f"biome=={version}"], Gateway(), virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


asyncio.run(fetch(*sys.argv[1:]))
