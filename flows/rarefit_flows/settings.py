"""When and where the flows run, read from `RAREFIT_*` environment variables."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Json
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    flow: str
    cron: str
    timezone: str = "UTC"
    parameters: dict[str, Any] = {}


class FlowSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RAREFIT_", env_ignore_empty=True, frozen=True, title="Settings"
    )

    dask_address: str | None = None  # a rebuild learns in its own process when unset
    rebuild_cron: str = "0 3 * * *"
    monitoring_cron: str = "30 */6 * * *"
    # More, for any flow. Left for pydantic to parse, so that bad JSON is an error like the others.
    schedules: Annotated[Json[list[Schedule]] | None, NoDecode] = None

    def schedules_of(self, flow: str) -> list[Schedule]:
        standing = {
            "rebuild-knowledge-base": self.rebuild_cron,
            "check-models": self.monitoring_cron,
        }
        cron = standing.get(flow, "off")
        own = [] if cron == "off" else [Schedule(flow=flow, cron=cron)]
        return own + [each for each in self.schedules or () if each.flow == flow]
