"""Options that several commands take."""

from typing import Annotated

from cyclopts import Parameter

Force = Annotated[bool, Parameter(alias="-f", negative=(), help="Replace output files that exist.")]
