"""One morning's work, in an order that a kill can interrupt anywhere.

The morning is recorded in one transaction. The hand-over and the site are made from the database afterwards, so the
next run finishes whatever this one left.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from wattfit.data.dates import When, instant
from wattfit.errors import DataError, Finding, refuse_warnings
from wattfit.operations import handover
from wattfit.operations.briefing import Briefings, brief
from wattfit.operations.connection import VERSIONS
from wattfit.operations.database import Database, Run
from wattfit.operations.issuing import MORNING, STORED_PERCENTS, MorningRequest, finding_fields, request_like
from wattfit.operations.locking import locked, sweep
from wattfit.operations.project import DEFAULT_FILE, Project, downloader
from wattfit.operations.recording import Recorder, record_run
from wattfit.operations.rescoring import rescore
from wattfit.operations.workplace import Workplace
from wattfit.writing import PathLike

Progress = Callable[[int, int], None]
_MOST_FAILURES = 50  # that a run's findings name


@dataclass(frozen=True, eq=False)
class Morning:
    """What `run` did. `briefings` are about the newest issue, which this one is unless it filled in a past morning."""

    issued: pd.Timestamp
    new_issues: int  # series and totals; none if this morning was recorded already
    refitted: int
    failed: Sequence[str]  # series with no issue
    outputs: Sequence[Path]
    site: Path | None
    briefings: Briefings
    findings: Sequence[Finding]

    def summary(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("issued", "new_issues", "refitted", "failed", "outputs", "site")}
        return own | self.briefings.pages[0].summary() | {"issued": self.issued, "findings": self.findings}

    def __repr__(self) -> str:
        return f"<Morning of {self.issued}: {self.new_issues:,} new issues>"


def now() -> datetime:
    return datetime.now(UTC)


def run_morning(
    project: Workplace | Project | PathLike = DEFAULT_FILE,
    issued: When | None = None,
    refit: bool = False,
    publish: Callable[[Briefings, Path], None] | None = None,
    progress: Progress | None = None,
    cores: int = 1,
) -> Morning:
    """`publish` writes the site into a folder."""
    project = project if isinstance(project, Workplace | Project) else Project.load(project)
    workplace = project if isinstance(project, Workplace) else Workplace(project, cores)
    project = workplace.project
    site = project.job.site if publish and isinstance(project.job.site, Path) else None
    with locked(project.state):
        findings = [*dict.fromkeys([*project.database.findings, *project.query_database.findings])]
        sweep(each["path"].parent for each in project.downloads.values())
        findings += _download(project)
        handover.check(workplace)
        if project.job.strict:
            refuse_warnings(findings)
        run, new_issues, said = issue(workplace, issued or project.request.issued, refit, progress)
        with workplace.database() as database:
            outputs, skipped = handover.write(workplace, database, run.issued)
            briefings = brief(workplace, database, [*findings, *said, *skipped], in_full=site is not None)
            made = database.issues_at(run.issued)
        if publish and site:
            publish(briefings, site)
    refitted = sum(each.fitted == run.issued for each in made.values()) if new_issues else 0
    failed = [name for name in workplace.fleet.names if name not in made]
    own = briefings.findings if briefings.issued == run.issued else [*findings, *said, *skipped, *run.findings]
    return Morning(run.issued, new_issues, refitted, failed, outputs, site and site / "index.html", briefings, own)


def issue(
    workplace: Workplace, when: When | None, refit: bool = False, progress: Progress | None = None, score: bool = True
) -> tuple[Run, int, list[Finding]]:
    """Forecast and record, unless that is done: the run, how many issues it gained, and what to know. Hold the lock.

    Without `score`, the caller sees to the scores that this morning's readings change.
    """
    project, inputs = workplace.project, workplace.inputs_digest
    issued = _settled(when, workplace.timezone)
    with workplace.database(create=True) as database:
        earlier, known = _recorded(database, issued, inputs, when is None and not refit), database.series()
    if earlier and earlier.inputs == inputs:
        return earlier, 0, []

    request = request_like(
        MorningRequest,
        project.request,
        issued=issued,
        quantiles=[*project.request.percents, *STORED_PERCENTS],
        shelf=workplace.shelf,
        settings=workplace.fit_digest,
        is_live=when is None,
        refit=refit,
        has_totals=workplace.is_fleet,
        backtest_days=project.job.backtest_days,
        known={each.name: each for each in known},
    )
    fleet = workplace.fleet
    fleet.progress = progress
    with tempfile.TemporaryFile(dir=project.state) as spool:

        def receive(name: str, content: bytes) -> None:
            spool.write(b"[%s,%s]\n" % (json.dumps(name).encode(), content))

        def contents() -> Iterator[Any]:
            spool.seek(0)
            return map(json.loads, spool)

        result = fleet.run(MORNING, request, keep_table=False, strict=project.job.strict, receive=receive)
        failures = [_failed(each.name, each.finding) for each in result.failures[:_MOST_FAILURES]]
        run = Run(issued, inputs, [*failures, *result.main_findings] if workplace.is_fleet else [])
        with workplace.database() as database:
            # The lock of the folder doesn't reach a run on another machine. This one does, until the commit.
            database.connection.execute(sa.update(VERSIONS).values(version_num=VERSIONS.c.version_num))
            earlier = _recorded(database, issued, inputs, when is None and not refit)
            if earlier and earlier.inputs == inputs:
                return earlier, 0, []
            recorder = Recorder(database, issued)
            recorder.record(contents())
            if score:
                rescore(database, recorder.touched)
            if earlier is None:
                settings, findings = json.dumps(project.settings), json.dumps(finding_fields(run.findings))
                record_run(
                    database, issued, inputs=inputs, version=version("wattfit"), settings=settings, findings=findings
                )
            database.connection.commit()
    cause = f"A forecast was issued at {issued:%Y-%m-%d %H:%M} already, and stands, though its inputs have changed"
    kept = Finding("issue-kept", cause, "For a new one, give a later `issued`. Scores use the readings as they are now")
    return earlier or run, recorder.new_issues, [kept] if recorder.kept_issues else []


def _settled(when: When | None, timezone: str) -> pd.Timestamp:
    seconds = int(instant(now() if when is None else when, timezone, "`issued`").timestamp())
    return pd.Timestamp(seconds, unit="s", tz=timezone)


def _recorded(database: Database, issued: pd.Timestamp, inputs: str, by_clock: bool) -> Run | None:
    """The run at this very time or, going by the clock, today's last if it had these inputs."""
    last = database.run_by(issued)
    if last and (last.issued == issued or (by_clock and (last.issued.date(), last.inputs) == (issued.date(), inputs))):
        return last
    return None


def _download(project: Project) -> list[Finding]:
    """A bid is due whether or not a service answers, so a file that can't be brought up to date is used as it is."""
    findings: list[Finding] = []
    for service, keywords in project.downloads.items():
        try:
            findings += downloader(service)(**keywords).findings
        except DataError as error:
            if not keywords["path"].exists():
                raise
            cause = f"This file is as the last download left it. {error.finding.cause}"
            findings.append(Finding("download-failed", cause, error.finding.fix, str(keywords["path"])))
    return findings


def _failed(name: str, finding: Finding) -> Finding:
    return replace(finding, cause=f"{name!r} has no forecast: {finding.cause}", severity="warning")
