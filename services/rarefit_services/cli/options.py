"""Arguments and options that several commands share."""

from typing import Annotated

import typer
from typer import Argument, Option


def group(description: str) -> typer.Typer:
    # Plain help, because importing Rich would double the time that it takes.
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


Server = Annotated[
    str | None,
    Option(
        envvar="RAREFIT_URL",
        metavar="URL",
        help="Run against this deployment, with the key in RAREFIT_API_KEY.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the HTTP API's body.")]
Limit = Annotated[int, Option(min=1, max=1000, metavar="N", help="How many to list.")]
Offset = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="How many to skip.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]
Cores = Annotated[int | None, Option("--jobs", metavar="N", help="Cores to use; all by default.")]

TableFile = Annotated[str, Argument(metavar="FILE", help="A table, or openml:ID.")]
Target = Annotated[str, Option(metavar="COL", help="The column of labels.")]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="The label to find; the rarest by default.")
]
Group = Annotated[
    str | None, Option(metavar="COL", help="Rows that share its value stay in one fold.")
]
Time = Annotated[
    str | None, Option(metavar="COL", help="Its order keeps training from seeing the future.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")]

ModelName = Annotated[str, Argument(metavar="NAME")]
Reference = Annotated[str, Argument(metavar="NAME[@ALIAS|@VERSION]")]
NewAlias = Annotated[
    str | None,
    Option("--alias", metavar="ALIAS", help="For the new version; `production` skips the gate."),
]
OBJECTIVES = (
    "composite, f1, f2, balanced_accuracy, g_mean, kappa, mcc, cost:FALSE_ALARM,MISS, "
    "precision:0.9, recall:0.8, alert_rate:0.02 or threshold:0.3."
)
