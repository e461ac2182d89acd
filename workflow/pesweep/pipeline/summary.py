"""A finished campaign's main results, in a few lines."""

from collections.abc import Iterator

from pesweep.pipeline.campaign import Campaign
from pesweep.studies.h2plus import summary as h2plus
from pesweep.studies.schnet import summary as surfaces


def summary_lines(campaign: Campaign) -> Iterator[str]:
    """What `pesweep summary` prints."""
    yield f"\nCampaign {campaign.config.name}"
    if not campaign.report_path.is_file():
        yield "It is not finished; `pesweep status` says what is left."
        return
    if campaign.config.h2plus:
        yield from h2plus.summary_lines(campaign.h2plus)
    if campaign.config.surfaces:
        yield from surfaces.summary_lines(campaign.surfaces)
    yield f"Report: {campaign.report_path}"
    for plan in campaign.studies.values():
        yield f"Tables and figures: {plan.folder / 'tables'}, {plan.folder / 'figures'}"
