"""The form that brings a labelled table."""

from pathlib import Path
from typing import Annotated, Any

from apiflask.fields import UploadFile
from flask import request
from pydantic import BaseModel, BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from rarefit.errors import InvalidInput
from rarefit.tables.dataset import Roles
from rarefit_services.web.incoming import uploaded_path


def _every_drop(_first: Any) -> list[str]:
    # APIFlask hands over only the first value of a repeated field.
    return [name for name in request.form.getlist("drop") if name]


class TableUpload(BaseModel):
    file: UploadFile | SkipJsonSchema[None] = Field(
        None, description="The table, in any supported format."
    )
    openml: int | None = Field(None, ge=1, description="An OpenML id, in place of a file.")
    target: str
    positive: str | None = Field(None, description="The label to find; the rarest by default.")
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Annotated[list[str], BeforeValidator(_every_drop)] = []

    def table(self) -> tuple[str | Path, Roles, str]:
        """Its source, roles and name, as use cases take them."""
        given = {
            role: getattr(self, role) or None for role in ("positive", "group", "time", "weight")
        }
        roles = Roles(self.target, drop=tuple(self.drop), **given)
        if self.file is not None and self.openml is None:
            return uploaded_path(self.file), roles, self.file.filename or "upload"
        if self.file is None and self.openml is not None:
            return f"openml:{self.openml}", roles, f"openml:{self.openml}"
        raise InvalidInput("Send the table as multipart/form-data, in a field named `file`.")


class DatasetUpload(TableUpload):
    test_only: bool = Field(False, description="Only to score on: one row of a class is enough.")
