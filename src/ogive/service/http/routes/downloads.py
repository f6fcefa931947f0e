"""Files: results, answers, stored designs, and tables that only the caller holds."""

from typing import Annotated, Literal, Self

from fastapi import FastAPI, Query, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import Field, StrictFloat, model_validator

from ogive.io.banks.writing import bank_table
from ogive.io.designs import design_text
from ogive.io.output import csv_bytes
from ogive.service.http.dependencies import ANY_ROLE, READERS, Logged
from ogive.service.http.messages import HASH, ColumnName, Label, RequestBody, Version
from ogive.service.programme.downloads import Download
from ogive.service.programme.exports import SessionExport, TableName
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import State

FileKind = Literal["csv", "xlsx"]

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Csv(StreamingResponse):
    media_type = "text/csv"


class NewSpreadsheet(RequestBody):
    columns: list[ColumnName] = Field(min_length=1, max_length=200)
    rows: list[list[Annotated[str, Field(max_length=2000)] | StrictFloat | None]]

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if {len(self.columns), *map(len, self.rows)} != {len(set(self.columns))}:
            raise ValueError("the columns must differ, and each row must have a cell for each.")
        return self


def _file(table: Download, name: str, kind: FileKind) -> Response:
    saving = {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    if kind == "csv":
        return Csv(table.as_csv(), headers=saving)
    return Response(table.as_workbook(), headers=saving, media_type=_WORKBOOK)


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog = manager.catalog

    @app.get("/v1/exports/{table}.{kind}", response_class=Csv, openapi_extra=READERS)
    def export(
        table: TableName,
        kind: FileKind,
        operation: Logged,
        design: Label | None = None,
        state: State | None = None,
        version: Annotated[str | None, Query(pattern=HASH, description="As taken.")] = None,
        original: Annotated[bool, Query(description="As before any rescore.")] = False,
    ) -> Response:
        """One row per session (results, wide), answer (responses) or rescore."""
        name = catalog.known(design)
        operation.log_now("download", name, f"{table}.{kind}")
        selection = Selection(design=name, state=state, version=version)
        return _file(SessionExport(manager, name, selection, original).table(table), table, kind)

    @app.post("/v1/spreadsheet.{kind}", response_class=Csv, openapi_extra=ANY_ROLE)
    def write_spreadsheet(kind: FileKind, body: NewSpreadsheet, operation: Logged) -> Response:
        """Your own table as a file, such as new links, which the server does not keep."""
        operation.log_now("download", None, f"a table of {len(body.rows):,} rows")
        rows = (dict(zip(body.columns, row, strict=True)) for row in body.rows)
        return _file(Download(body.columns, rows), "table", kind)

    @app.get("/v1/versions/{version}/design.toml", response_class=PlainTextResponse)
    def download_design(version: Version, operation: Logged) -> str:
        """A stored design, to be saved beside its bank.csv."""
        text = design_text(catalog[version])
        operation.log_now("download", None, f"design.toml of {version[:12]}")
        return text

    @app.get("/v1/versions/{version}/bank.csv", response_class=Csv)
    def download_bank(version: Version, operation: Logged) -> Csv:
        content = csv_bytes(bank_table(catalog[version].bank))
        operation.log_now("download", None, f"bank.csv of {version[:12]}")
        return Csv([content])
