"""Bring a data file into a campaign, from its address or a local copy, and check its hash."""

import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from pesweep.campaign.surfaces.systems import System
from pesweep.errors import PesweepError
from pesweep.files import atomic
from pesweep.fingerprint import file_sha256

TIMEOUT_SECONDS = 60


def fetch(name: str, system: System, target: Path) -> None:
    """Put the download of the system `name` that `target` names there, if its hash is right."""
    key = f"surfaces.systems.{name}"
    download = system.downloads()[target.name]
    origin = download.local_copy or download.url
    with atomic(target) as temporary:
        try:
            if download.local_copy:
                shutil.copyfile(Path(download.local_copy).expanduser(), temporary)
            else:
                with urlopen(download.url, timeout=TIMEOUT_SECONDS) as response:
                    temporary.write_bytes(response.read())  # this read notices a short body
        except (OSError, HTTPException) as error:
            raise PesweepError(
                f"Cannot fetch {origin}: {error}. Download {download.url} where there is a "
                f"network, and say where it is with {key}.local_copy."
            ) from error
        if (found := file_sha256(temporary)) != download.sha256:
            pinned = f"{key}.sha256" if "sha256" in type(system).model_fields else "the pinned one"
            raise PesweepError(
                f"{origin} has sha256 {found}, but {pinned} is {download.sha256}. "
                "It is damaged, or another file."
            )
