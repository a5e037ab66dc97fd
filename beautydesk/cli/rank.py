"""The `rank` command."""

import sys
from pathlib import Path

import click

from beautydesk.actions.rank import rank_photos
from beautydesk.cli.arguments import EXISTING_PATH, open_profile_for_scoring
from beautydesk.cli.terminal import (
    escape_unprintable,
    print_message,
    profile_option,
    report_skipped,
    show_progress,
)
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.exchange import results
from beautydesk.exchange.copies import CopyReport
from beautydesk.exchange.sidecars import SidecarReport, write_sidecars
from beautydesk.ranking.best import (
    ExportSelection,
    select_for_export,
)
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.skip_reasons import SkipReason


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("--all-faces", is_flag=True, help="One row per face, not per photo.")
@click.option("--stacks", is_flag=True, help="One row per stack of takes: its best photo.")
@click.option("--by", type=click.Choice(["score", "moment"]), help="The order. [default: score]")
@click.option(
    "--per-person", type=click.IntRange(min=1), metavar="N", help="Each one's best N photos."
)
@click.option("--everything", is_flag=True, help="Add the photos that are not judged, last.")
@click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), default="table"
)
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the best N.")
@click.option("--copy-to", type=click.Path(file_okay=False, path_type=Path), help="Copy them here.")
@click.option("--xmp", is_flag=True, help="Write stars and flags into sidecars and copies.")
@profile_option
def rank(
    paths: tuple[Path, ...],
    all_faces: bool,
    stacks: bool,
    by: str | None,
    per_person: int | None,
    everything: bool,
    output_format: str,
    top: int | None,
    copy_to: Path | None,
    xmp: bool,
    profile: str | None,
) -> None:
    """Rank the photos in files and folders, best first."""
    workspace, snapshot = open_profile_for_scoring(profile)
    with show_progress() as progress:
        ranking = rank_photos(
            workspace,
            snapshot,
            paths,
            all_faces,
            progress,
            by_moment=by == "moment",
            include_others=bool(per_person),
        )
        ranked, skipped, unscored = ranking.results, ranking.skipped, ranking.unscored
        if everything:
            ranked += unscored
            skipped = [item for item in skipped if item.reason is not SkipReason.NO_FACE]
        selection = ExportSelection(
            top, per_person, drops_rejects=bool(copy_to), one_per_stack=stacks, destination=copy_to
        )
        ranked = select_for_export(ranked, selection, () if everything else unscored)
        sidecar_report = write_sidecars(ranked, progress) if xmp else SidecarReport()
        copy_report = CopyReport()
        if copy_to:
            from beautydesk.actions.export_photos import Exporter, ExportOptions, lock_export

            exporter = Exporter(ranking.state)
            options = ExportOptions(copy_to, is_per_person=bool(per_person), write_stars=xmp)
            with lock_export(options, progress):
                plan = exporter.build_plan(ranked, options, progress)
                copy_report = exporter.run_plan(plan, progress)
            ranked = plan.renumber_persons(ranked)
    report_skipped(
        [
            *skipped,
            *sidecar_report.user_rated,
            *sidecar_report.malformed,
            *sidecar_report.failed,
            *copy_report.failed,
        ]
    )
    if copy_to:
        print_message(f"{copy_to}: {copy_report}.")
    for path, note in copy_report.notes:
        print_message(f"{path}: {note}")
    if clip_count := sum(item.reason is SkipReason.CLIP for item in skipped):
        print_message(
            f"{format_count(clip_count, 'video')} skipped."
            " `beautydesk stills` saves their best frames."
        )
    _report_exclusions(ranking.exclusions)
    if not ranked:
        print_message("No faces to rank were found.")
    if output_format == "csv":
        results.write_csv(ranked, sys.stdout)
    elif output_format == "json":
        results.write_json(ranked, sys.stdout)
    elif ranked:
        _print_table(ranked)
    if copy_report.failed:
        raise UserError(
            f"{len(copy_report.failed)} of the photos could not be copied to {copy_to}."
        )
    if sidecar_report.is_failure:
        count = len(sidecar_report.failed) + len(sidecar_report.malformed)
        raise UserError(f"Stars could not be written beside {count} of the photos.")


def _report_exclusions(exclusions: list[Exclusion]) -> None:
    for exclusion in exclusions:
        print_message(
            f"Left out face {exclusion.face.number} of {exclusion.face.path}: {exclusion.message}"
        )
    if exclusions:
        count = format_count(len(exclusions), "face")
        print_message(f"{count} left out. An adult can be marked as one on the window's Rank page.")


def _print_table(ranked: list[results.RankedFace]) -> None:
    rows = [
        ("rank", "score", "face", "path", "taste", "flaws", "stack", "flag", "moment", "person")
    ]
    rows += [
        (
            str(position),
            _format_score_cell(result, result.score),
            str(result.face.number),
            escape_unprintable(result.face.path),
            _format_score_cell(result, result.taste),
            " ".join(result.flaws),
            str(result.stack),
            result.flag or "",
            _format_score_cell(result, result.moment),
            str(result.person) if result.face.is_detected else "",
        )
        for position, result in enumerate(ranked, start=1)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    row_format = "{:>5}  {:>5}  {:>4}  {:{w[3]}}  {:>5}  {:{w[5]}}  {:>5}  {:{w[7]}}  {:>6}  {:>6}"
    for row in rows:
        print(row_format.format(*row, w=widths).rstrip())


def _format_score_cell(result: results.RankedFace, score: float) -> str:
    return f"{score:.2f}" if result.face.is_detected else ""
