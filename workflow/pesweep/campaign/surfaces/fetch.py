"""Bring a data file into a campaign, from its address or a local copy, and check its hash."""

import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from pesweep.campaign.surfaces.systems import Archive
from pesweep.errors import PesweepError
from pesweep.files import atomic
from pesweep.fingerprint import file_sha256

TIMEOUT_SECONDS = 60


def fetch(name: str, system: Archive, target: Path) -> None:
    """Put the archive of the system `name` at `target`, if it has the right hash."""
    key = f"surfaces.systems.{name}"
    origin = system.local_copy or system.url
    with atomic(target) as temporary:
        try:
            if system.local_copy:
                shutil.copyfile(Path(system.local_copy).expanduser(), temporary)
            else:
                with urlopen(system.url, timeout=TIMEOUT_SECONDS) as response:
                    temporary.write_bytes(response.read())  # this read notices a short body
        except (OSError, HTTPException) as error:
            raise PesweepError(
                f"Cannot fetch {origin}: {error}. Download {system.url} where there is a "
                f"network, and give its path as {key}.local_copy."
            ) from error
        if (found := file_sha256(temporary)) != system.sha256:
            raise PesweepError(
                f"{origin} has sha256 {found}, but {key}.sha256 is {system.sha256}. "
                "It is damaged, or another file."
            )
