"""The models service's routes, put together."""

from rarefit_services.models import jobs, keys, registry
from rarefit_services.web.service import Service

service = Service(
    (jobs.routes, registry.routes, keys.routes),
    preload=("rarefit.scoring.archive", "rarefit.training.deciding"),
    start=jobs.report_the_queue,
)
