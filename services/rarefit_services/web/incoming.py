"""Request bodies, read within their limits."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, cast

import flask
import orjson
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge
from werkzeug.utils import cached_property

from rarefit.errors import InvalidInput
from rarefit.settings import Limits
from rarefit.tables.limits import past_limit
from rarefit_services.web.operations import system

_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class Request(flask.Request):
    """Flask's request, with our limits on JSON and on uploads, and uploads in named files."""

    def get_json(self, force: bool = False, silent: bool = False, cache: bool = True) -> Any:
        limits = system().settings
        value = parse_json(read_body(self.environ, limits), limits)
        if not isinstance(value, dict | None):
            raise InvalidInput("The body must be a JSON object, in braces.")
        return value

    def close(self) -> None:
        super().close()
        if "_uploads" in vars(self):
            self._uploads.close()

    @cached_property
    def _uploads(self) -> ExitStack:
        return ExitStack()

    def _get_file_stream(self, *arguments: Any, **named: Any) -> IO[bytes]:
        return self._uploads.enter_context(NamedTemporaryFile(prefix="rarefit-upload-"))

    def _load_form_data(self) -> None:
        limits = system().settings
        # Only a multipart form goes to disk; any other is read into memory.
        is_upload = self.mimetype == "multipart/form-data"
        setting = "max_upload_bytes" if is_upload else "max_request_bytes"
        most = getattr(limits, setting)
        self.max_content_length = min(most, self.max_content_length or most)
        try:
            super()._load_form_data()
        except RequestEntityTooLarge:
            if self.content_length and self.content_length <= most:
                raise  # a form with too many fields, or too long a one
            raise past_limit("The request has too many bytes", setting, limits) from None


def uploaded_path(upload: FileStorage) -> Path:
    """Where an upload lies until the request ends."""
    upload.stream.flush()
    return Path(upload.stream.name)


def read_body(environ: dict[str, Any], limits: Limits) -> bytes:
    """A body that is not a form. It can be read once."""
    most, length = limits.max_request_bytes, environ.get("CONTENT_LENGTH") or ""
    if length.isdecimal():
        size = int(length)
    else:  # sent in chunks, or absent
        size = most + 1 if environ.get("wsgi.input_terminated") else 0
    is_declared_too_long = length.isdecimal() and size > most
    try:
        body = b"" if is_declared_too_long else cast(bytes, environ["wsgi.input"].read(size))
    except OSError as error:
        raise BadRequest("The body broke off, or its chunks are malformed.") from error
    if is_declared_too_long or len(body) > most:
        raise past_limit("The request has too many bytes", "max_request_bytes", limits)
    if length.isdecimal() and len(body) < size:
        raise BadRequest("The body is shorter than its Content-Length.")
    return body


def parse_json(body: bytes, limits: Limits) -> Any:
    """None for an empty body."""
    if _nests_deeper(body, limits.max_json_depth):
        raise past_limit("The JSON is nested too deeply", "max_json_depth", limits)
    try:
        return orjson.loads(body) if body else None
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"The body is not valid JSON: {error}.") from None


def _nests_deeper(body: bytes, depth: int) -> bool:
    """Works on whole byte strings: walking the parsed value would cost more than parsing it."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(_SQUARE, _NOT_STRUCTURE)
    if marks.count(b"[") <= depth:
        return False
    marks = marks.replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(depth):
        brackets = brackets.replace(b"[]", b"")  # peels off the innermost level
    return b"[]" in brackets
