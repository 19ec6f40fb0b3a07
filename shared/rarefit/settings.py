"""Settings, read from `RAREFIT_*` environment variables."""

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Limits(BaseSettings):
    """Sizes past which input is refused before the work or the memory is spent."""

    model_config = SettingsConfigDict(env_prefix="RAREFIT_", frozen=True)

    max_upload_bytes: PositiveInt = 2 * 2**30
    max_unpacked_bytes: PositiveInt = 8 * 2**30
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 10_000
    max_classes: PositiveInt = 100
    max_request_rows: PositiveInt = 100_000
    max_request_bytes: PositiveInt = 64 * 2**20
    max_json_depth: PositiveInt = 20
    max_queued_jobs: PositiveInt = 1_000
